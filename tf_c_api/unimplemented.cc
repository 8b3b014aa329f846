// The functions that exist only so that bindings link.
#include "tensorflow/c/c_api_experimental.h"
#include "tf_c_api/graph.h"

namespace {

constexpr char kGradients[] = "tfmini runs inference only, and computes no gradients";
constexpr char kLoops[] = "build the loop in TensorFlow, and import its GraphDef";
constexpr char kPartialRuns[] = "tfmini has no partial runs; use TF_SessionRun";
constexpr char kOldSessions[] = "use TF_NewSession and TF_SessionRun";
constexpr char kLibraries[] = "TensorFlow's libraries cannot be loaded; the text and tree ops are built in";
constexpr char kFunctions[] = "functions come only with an imported graph";
constexpr char kClusters[] = "tfmini runs in one process";
constexpr char kCheckpoints[] = "load the SavedModel, or run the restore op";
constexpr char kChanges[] = "an operation cannot be changed once it is finished";
constexpr char kOthers[] = "tfmini has nothing that this works on";

template <class Result = void>
Result Refuse(TF_Status* status, const char* function, const char* reason) {
  tfmini::c_api::Guard(status,
                       [&] { tfmini::c_api::Fail(TF_UNIMPLEMENTED, "{} is not implemented: {}", function, reason); });
  if constexpr (!std::is_void_v<Result>) return Result{};
}

}  // namespace

// NOLINTBEGIN(readability-named-parameter)
void TF_AddGradients(TF_Graph*, TF_Output*, int, TF_Output*, int, TF_Output*, TF_Status* status, TF_Output*) {
  Refuse(status, "TF_AddGradients", kGradients);
}
void TF_AddGradientsWithPrefix(TF_Graph*, const char*, TF_Output*, int, TF_Output*, int, TF_Output*, TF_Status* status,
                               TF_Output*) {
  Refuse(status, "TF_AddGradientsWithPrefix", kGradients);
}

TF_WhileParams TF_NewWhile(TF_Graph*, TF_Output*, int, TF_Status* status) {
  return Refuse<TF_WhileParams>(status, "TF_NewWhile", kLoops);
}
void TF_FinishWhile(const TF_WhileParams*, TF_Status* status, TF_Output*) { Refuse(status, "TF_FinishWhile", kLoops); }
void TF_AddWhileInputHack(TF_Graph*, TF_Output, TF_Operation*, TF_Status* status) {
  Refuse(status, "TF_AddWhileInputHack", kLoops);
}

void TF_SessionPRunSetup(TF_Session*, const TF_Output*, int, const TF_Output*, int, const TF_Operation* const*, int,
                         const char**, TF_Status* status) {
  Refuse(status, "TF_SessionPRunSetup", kPartialRuns);
}
void TF_SessionPRun(TF_Session*, const char*, const TF_Output*, TF_Tensor* const*, int, const TF_Output*, TF_Tensor**,
                    int, const TF_Operation* const*, int, TF_Status* status) {
  Refuse(status, "TF_SessionPRun", kPartialRuns);
}
void TF_PRunSetup(TF_DeprecatedSession*, const char**, int, const char**, int, const char**, int, const char**,
                  TF_Status* status) {
  Refuse(status, "TF_PRunSetup", kPartialRuns);
}
void TF_PRun(TF_DeprecatedSession*, const char*, const char**, TF_Tensor**, int, const char**, TF_Tensor**, int,
             const char**, int, TF_Status* status) {
  Refuse(status, "TF_PRun", kPartialRuns);
}

TF_DeprecatedSession* TF_NewDeprecatedSession(const TF_SessionOptions*, TF_Status* status) {
  return Refuse<TF_DeprecatedSession*>(status, "TF_NewDeprecatedSession", kOldSessions);
}
void TF_CloseDeprecatedSession(TF_DeprecatedSession*, TF_Status* status) {
  Refuse(status, "TF_CloseDeprecatedSession", kOldSessions);
}
void TF_DeleteDeprecatedSession(TF_DeprecatedSession*, TF_Status* status) {
  Refuse(status, "TF_DeleteDeprecatedSession", kOldSessions);
}
void TF_Reset(const TF_SessionOptions*, const char**, int, TF_Status* status) {
  Refuse(status, "TF_Reset", kOldSessions);
}
void TF_ExtendGraph(TF_DeprecatedSession*, const void*, size_t, TF_Status* status) {
  Refuse(status, "TF_ExtendGraph", kOldSessions);
}
void TF_Run(TF_DeprecatedSession*, const TF_Buffer*, const char**, TF_Tensor**, int, const char**, TF_Tensor**, int,
            const char**, int, TF_Buffer*, TF_Status* status) {
  Refuse(status, "TF_Run", kOldSessions);
}
TF_DeviceList* TF_DeprecatedSessionListDevices(TF_DeprecatedSession*, TF_Status* status) {
  return Refuse<TF_DeviceList*>(status, "TF_DeprecatedSessionListDevices", kOldSessions);
}

TF_Library* TF_LoadLibrary(const char*, TF_Status* status) {
  return Refuse<TF_Library*>(status, "TF_LoadLibrary", kLibraries);
}
void TF_RegisterFilesystemPlugin(const char*, TF_Status* status) {
  Refuse(status, "TF_RegisterFilesystemPlugin", kLibraries);
}
TF_Library* TF_LoadPluggableDeviceLibrary(const char*, TF_Status* status) {
  return Refuse<TF_Library*>(status, "TF_LoadPluggableDeviceLibrary", kLibraries);
}

void TF_GraphCopyFunction(TF_Graph*, const TF_Function*, const TF_Function*, TF_Status* status) {
  Refuse(status, "TF_GraphCopyFunction", kFunctions);
}
int TF_GraphGetFunctions(TF_Graph*, TF_Function**, int, TF_Status* status) {
  return Refuse<int>(status, "TF_GraphGetFunctions", kFunctions);
}
TF_Function* TF_GraphToFunction(const TF_Graph*, const char*, unsigned char, int, const TF_Operation* const*, int,
                                const TF_Output*, int, const TF_Output*, const char* const*, const TF_FunctionOptions*,
                                const char*, TF_Status* status) {
  return Refuse<TF_Function*>(status, "TF_GraphToFunction", kFunctions);
}
TF_Function* TF_GraphToFunctionWithControlOutputs(const TF_Graph*, const char*, unsigned char, int,
                                                  const TF_Operation* const*, int, const TF_Output*, int,
                                                  const TF_Output*, const char* const*, int, const TF_Operation* const*,
                                                  const char* const*, const TF_FunctionOptions*, const char*,
                                                  TF_Status* status) {
  return Refuse<TF_Function*>(status, "TF_GraphToFunctionWithControlOutputs", kFunctions);
}
void TF_FunctionToFunctionDef(TF_Function*, TF_Buffer*, TF_Status* status) {
  Refuse(status, "TF_FunctionToFunctionDef", kFunctions);
}
TF_Function* TF_FunctionImportFunctionDef(const void*, size_t, TF_Status* status) {
  return Refuse<TF_Function*>(status, "TF_FunctionImportFunctionDef", kFunctions);
}
void TF_FunctionSetAttrValueProto(TF_Function*, const char*, const void*, size_t, TF_Status* status) {
  Refuse(status, "TF_FunctionSetAttrValueProto", kFunctions);
}
void TF_FunctionGetAttrValueProto(TF_Function*, const char*, TF_Buffer*, TF_Status* status) {
  Refuse(status, "TF_FunctionGetAttrValueProto", kFunctions);
}
void TFE_ContextAddFunctionDef(TFE_Context*, const char*, size_t, TF_Status* status) {
  Refuse(status, "TFE_ContextAddFunctionDef", kFunctions);
}
void TFE_ContextAddFunction(TFE_Context*, TF_Function*, TF_Status* status) {
  Refuse(status, "TFE_ContextAddFunction", kFunctions);
}
void TFE_ContextRemoveFunction(TFE_Context*, const char*, TF_Status* status) {
  Refuse(status, "TFE_ContextRemoveFunction", kFunctions);
}
void TF_GraphRemoveFunction(TF_Graph*, const char*, TF_Status* status) {
  Refuse(status, "TF_GraphRemoveFunction", kFunctions);
}

TF_Server* TF_NewServer(const void*, size_t, TF_Status* status) {
  return Refuse<TF_Server*>(status, "TF_NewServer", kClusters);
}
void TF_ServerStart(TF_Server*, TF_Status* status) { Refuse(status, "TF_ServerStart", kClusters); }
void TF_ServerStop(TF_Server*, TF_Status* status) { Refuse(status, "TF_ServerStop", kClusters); }
void TF_ServerJoin(TF_Server*, TF_Status* status) { Refuse(status, "TF_ServerJoin", kClusters); }
void TFE_ContextSetServerDef(TFE_Context*, int, const void*, size_t, TF_Status* status) {
  Refuse(status, "TFE_ContextSetServerDef", kClusters);
}
TF_Tensor* TF_DequeueNamedTensor(TF_Session*, int, TF_Status* status) {
  return Refuse<TF_Tensor*>(status, "TF_DequeueNamedTensor", kClusters);
}
void TF_EnqueueNamedTensor(TF_Session*, int, TF_Tensor*, TF_Status* status) {
  Refuse(status, "TF_EnqueueNamedTensor", kClusters);
}
TF_Buffer* TFE_GetServerDef(const char*, TF_Status* status) {
  return Refuse<TF_Buffer*>(status, "TFE_GetServerDef", kClusters);
}
void TFE_EnableCollectiveOps(TFE_Context*, const void*, size_t, TF_Status* status) {
  Refuse(status, "TFE_EnableCollectiveOps", kClusters);
}
void TFE_AbortCollectiveOps(TFE_Context*, TF_Status* status) { Refuse(status, "TFE_AbortCollectiveOps", kClusters); }
void TFE_CollectiveOpsCheckPeerHealth(TFE_Context*, const char*, int64_t, TF_Status* status) {
  Refuse(status, "TFE_CollectiveOpsCheckPeerHealth", kClusters);
}

TF_CheckpointReader* TF_NewCheckpointReader(const char*, TF_Status* status) {
  return Refuse<TF_CheckpointReader*>(status, "TF_NewCheckpointReader", kCheckpoints);
}
void TF_CheckpointReaderGetVariableShape(TF_CheckpointReader*, const char*, int64_t*, int, TF_Status* status) {
  Refuse(status, "TF_CheckpointReaderGetVariableShape", kCheckpoints);
}
TF_Tensor* TF_CheckpointReaderGetTensor(TF_CheckpointReader*, const char*, TF_Status* status) {
  return Refuse<TF_Tensor*>(status, "TF_CheckpointReaderGetTensor", kCheckpoints);
}

void TF_UpdateEdge(TF_Graph*, TF_Output, TF_Input, TF_Status* status) { Refuse(status, "TF_UpdateEdge", kChanges); }
void TF_SetAttr(TF_Graph*, TF_Operation*, const char*, TF_Buffer*, TF_Status* status) {
  Refuse(status, "TF_SetAttr", kChanges);
}
void TF_ClearAttr(TF_Graph*, TF_Operation*, const char*, TF_Status* status) {
  Refuse(status, "TF_ClearAttr", kChanges);
}
void TF_SetHandleShapeAndType(TF_Graph*, TF_Output, const void*, size_t, TF_Status* status) {
  Refuse(status, "TF_SetHandleShapeAndType", kChanges);
}

TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResultsNoSerialization(TF_Graph*, const TF_Buffer*,
                                                                           const TF_ImportGraphDefOptions*,
                                                                           TF_Status* status) {
  return Refuse<TF_ImportGraphDefResults*>(status, "TF_GraphImportGraphDefWithResultsNoSerialization", kOthers);
}
unsigned char TF_TryEvaluateConstant(TF_Graph*, TF_Output, TF_Tensor**, TF_Status* status) {
  return Refuse<unsigned char>(status, "TF_TryEvaluateConstant", kOthers);
}
TF_ApiDefMap* TF_NewApiDefMap(TF_Buffer*, TF_Status* status) {
  return Refuse<TF_ApiDefMap*>(status, "TF_NewApiDefMap", kOthers);
}
void TF_ApiDefMapPut(TF_ApiDefMap*, const char*, size_t, TF_Status* status) {
  Refuse(status, "TF_ApiDefMapPut", kOthers);
}
TF_Buffer* TF_ApiDefMapGet(TF_ApiDefMap*, const char*, size_t, TF_Status* status) {
  return Refuse<TF_Buffer*>(status, "TF_ApiDefMapGet", kOthers);
}
TF_Buffer* TF_GetAllRegisteredKernels(TF_Status* status) {
  return Refuse<TF_Buffer*>(status, "TF_GetAllRegisteredKernels", kOthers);
}
TF_Buffer* TF_GetRegisteredKernelsForOp(const char*, TF_Status* status) {
  return Refuse<TF_Buffer*>(status, "TF_GetRegisteredKernelsForOp", kOthers);
}
void TFE_ContextExportRunMetadata(TFE_Context*, TF_Buffer*, TF_Status* status) {
  Refuse(status, "TFE_ContextExportRunMetadata", kOthers);
}
void TF_AttrBuilderCheckCanRunOnDevice(TF_AttrBuilder*, const char*, TF_Status* status) {
  Refuse(status, "TF_AttrBuilderCheckCanRunOnDevice", kOthers);
}
const char* TF_GetNumberAttrForOpListInput(const char*, int, TF_Status* status) {
  return Refuse<const char*>(status, "TF_GetNumberAttrForOpListInput", kOthers);
}
void TFE_InferShapes(TFE_Op*, TF_ShapeAndTypeList*, TF_Tensor**, TF_ShapeAndTypeList*, TF_ShapeAndTypeList**,
                     TF_ShapeAndTypeList**, TF_ShapeAndTypeList***, TF_Status* status) {
  Refuse(status, "TFE_InferShapes", kOthers);
}

// These have no status, so the runs of the graph fail.
void TF_AddOperationControlInput(TF_Graph* graph, TF_Operation*, TF_Operation*) {
  graph->refused_change = "TF_AddOperationControlInput";
}
void TF_RemoveAllControlInputs(TF_Graph* graph, TF_Operation*) { graph->refused_change = "TF_RemoveAllControlInputs"; }

// Hints, and the functions of objects that cannot be made.
void TF_AbortWhile(const TF_WhileParams*) {}
const char* TF_FunctionName(TF_Function*) { return {}; }
void TF_DeleteFunction(TF_Function*) {}
void TF_DeletePRunHandle(const char*) {}
TF_Buffer TF_GetOpList(TF_Library*) { return {}; }
void TF_DeleteLibraryHandle(TF_Library*) {}
void TF_DeleteApiDefMap(TF_ApiDefMap*) {}
const char* TF_ServerTarget(TF_Server*) { return {}; }
void TF_DeleteServer(TF_Server*) {}
void TF_RegisterLogListener(void (*)(const char*)) {}
void TF_SetFullType(TF_Graph*, TF_Operation*, const TF_Buffer*) {}
void TF_SetRequestedDevice(TF_Graph*, TF_Operation*, const char*) {}
void TF_SetRequireShapeInferenceFns(TF_Graph*, bool) {}
TF_Buffer* TF_GetHandleShapeAndType(TF_Graph*, TF_Output) { return {}; }
void TFE_ContextOptionsSetAsync(TFE_ContextOptions*, unsigned char) {}
unsigned char TFE_ContextHasFunction(TFE_Context*, const char*) { return {}; }
void TFE_ContextEnableRunMetadata(TFE_Context*) {}
void TFE_ContextDisableRunMetadata(TFE_Context*) {}
void TFE_ContextStartStep(TFE_Context*) {}
void TFE_ContextEndStep(TFE_Context*) {}
void TF_EnableXLACompilation(TF_SessionOptions*, unsigned char) {}
unsigned char TF_SetXlaEnableLazyCompilation(unsigned char) { return {}; }
unsigned char TF_SetTfXlaCpuGlobalJit(unsigned char) { return {}; }
void TF_SetXlaAutoJitMode(const char*) {}
unsigned char TF_GetXlaAutoJitEnabled() { return {}; }
void TF_SetXlaMinClusterSize(int) {}
unsigned char TF_GetXlaConstantFoldingDisabled() { return {}; }
void TF_SetXlaConstantFoldingDisabled(unsigned char) {}
const char* TF_GraphDebugString(TF_Graph*, size_t*) { return {}; }
char* TF_FunctionDebugString(TF_Function*, size_t*) { return {}; }
void TF_DeleteCheckpointReader(TF_CheckpointReader*) {}
int TF_CheckpointReaderHasTensor(TF_CheckpointReader*, const char*) { return {}; }
const char* TF_CheckpointReaderGetVariable(TF_CheckpointReader*, int) { return {}; }
int TF_CheckpointReaderSize(TF_CheckpointReader*) { return {}; }
TF_DataType TF_CheckpointReaderGetVariableDataType(TF_CheckpointReader*, const char*) { return {}; }
int TF_CheckpointReaderGetVariableNumDims(TF_CheckpointReader*, const char*) { return {}; }
TF_AttrBuilder* TF_NewAttrBuilder(const char*) { return {}; }
void TF_DeleteAttrBuilder(TF_AttrBuilder*) {}
void TF_AttrBuilderSetType(TF_AttrBuilder*, const char*, TF_DataType) {}
void TF_AttrBuilderSetTypeList(TF_AttrBuilder*, const char*, const TF_DataType*, int) {}
void TF_InitMain(const char*, int*, char***) {}
int TF_PickUnusedPortOrDie() { return {}; }
TF_ShapeAndTypeList* TF_NewShapeAndTypeList(int) { return {}; }
void TF_ShapeAndTypeListSetShape(TF_ShapeAndTypeList*, int, const int64_t*, int) {}
void TF_ShapeAndTypeListSetUnknownShape(TF_ShapeAndTypeList*, int) {}
void TF_ShapeAndTypeListSetDtype(TF_ShapeAndTypeList*, int, TF_DataType) {}
void TF_DeleteShapeAndTypeList(TF_ShapeAndTypeList*) {}
void TF_DeleteShapeAndTypeListArray(TF_ShapeAndTypeList**, int) {}
void TF_ImportGraphDefOptionsSetValidateColocationConstraints(TF_ImportGraphDefOptions*, unsigned char) {}
void TF_DeletePluggableDeviceLibraryHandle(TF_Library*) {}
// NOLINTEND(readability-named-parameter)
