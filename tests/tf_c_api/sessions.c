/* Running graphs: errors, state, threads, limits and SavedModels. */
#include <pthread.h>

#include "testing.h"

#define MODELS TFMINI_SOURCE_DIR "/tests/data/models/"

static const TF_Output kNothing = {NULL, 0};

static TF_Tensor* Scalar(float value) { return Vector(TF_FLOAT, &value, -1); }

static void RunTarget(TF_Session* session, TF_Output input, TF_Tensor* value, TF_Output target) {
  const TF_Operation* operation = target.oper;
  OK(TF_SessionRun(session, NULL, &input, &value, value != NULL, NULL, NULL, 0, &operation, 1, NULL, status));
  TF_DeleteTensor(value);
}

static void End(TF_Session* session, TF_Graph* graph) {
  OK(TF_CloseSession(session, status));
  OK(TF_DeleteSession(session, status));
  TF_DeleteGraph(graph);
}

static void RefusesBadRuns(void) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output x = Placeholder(graph, "x", TF_FLOAT);
  const TF_Output y =
      Finish(Binary(graph, "AddV2", "y", x, Constant(graph, "c", Vector(TF_FLOAT, (float[]){1, 2}, 2))));
  TF_Session* session = NewSession(graph, "", 0);
  EXPECT(TF_INVALID_ARGUMENT, CHECK(Run(session, x, NULL, y) == NULL));
  EXPECT(TF_INVALID_ARGUMENT, Run(session, x, Vector(TF_INT32, (int32_t[]){1}, 1), y));
  EXPECT(TF_INVALID_ARGUMENT, Run(session, x, Vector(TF_FLOAT, (float[]){1, 2, 3}, 3), y));
  if (IsTfmini()) EXPECT(TF_INVALID_ARGUMENT, Run(session, x, Scalar(1), kNothing));
  OK(CHECK(TakeFloats(Run(session, x, Scalar(1), y), (float[]){2, 3}, 2)));
  OK(TF_CloseSession(session, status));
  EXPECT(TF_CANCELLED, Run(session, x, Scalar(1), y));
  End(session, graph);
}

typedef struct {
  TF_Session* session;
  TF_Output x, add, read;
} Counter;

enum { kThreads = 4, kSteps = 200 };

static void* Count(void* data) {
  const Counter* counter = data;
  status = TF_NewStatus();
  for (int step = 1; step <= kSteps; ++step) {
    RunTarget(counter->session, counter->x, Scalar(1), counter->add);
    for (int i = 0; i < step % 7; ++i) {
      TF_Tensor* seen = NULL;
      OK(seen = Run(counter->session, kNothing, NULL, counter->read));
      CHECK(*(float*)TF_TensorData(seen) >= (float)step);
      TF_DeleteTensor(seen);
    }
  }
  TF_DeleteStatus(status);
  return NULL;
}

static TF_Output OnVariable(TF_Graph* graph, const char* op, const TF_Output* value) {
  TF_OperationDescription* description = TF_NewOperation(graph, op, op);
  TF_AddInput(description, Named(graph, "v"));
  if (value != NULL) TF_AddInput(description, *value);
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  return Finish(description);
}

static void SharesVariablesAndGrows(void) {
  TF_Graph* graph = TF_NewGraph();
  Counter counter = {NewSession(graph, "", 0), Placeholder(graph, "x", TF_FLOAT), kNothing, kNothing};
  TF_OperationDescription* description = TF_NewOperation(graph, "VarHandleOp", "v");
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", NULL, 0);
  TF_SetAttrString(description, "shared_name", "v", 1);
  Finish(description);
  counter.read = OnVariable(graph, "ReadVariableOp", NULL);
  EXPECT(TF_FAILED_PRECONDITION, Run(counter.session, kNothing, NULL, counter.read));
  RunTarget(counter.session, counter.x, Scalar(0), OnVariable(graph, "AssignVariableOp", &counter.x));
  counter.add = OnVariable(graph, "AssignAddVariableOp", &counter.x);

  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; ++i) CHECK(pthread_create(&threads[i], NULL, Count, &counter) == 0);
  for (int i = 0; i < kThreads; ++i) pthread_join(threads[i], NULL);
  const TF_Output scaled = Finish(Binary(graph, "Mul", "scaled", counter.read, counter.x));
  CHECK(TakeFloats(Run(counter.session, counter.x, Scalar(2), scaled), (float[]){2 * kThreads * kSteps}, 1));
  End(counter.session, graph);
}

static TF_Output Unary(TF_Graph* graph, const char* op, const char* name, TF_Output input) {
  TF_OperationDescription* description = TF_NewOperation(graph, op, name);
  TF_AddInput(description, input);
  return Finish(description);
}

/* A loop without an end, in the wire format of a GraphDef. */
static void AddNode(char* def, const char* name, const char* op, const char* inputs, const char* attrs) {
  char node[200];
  int size = sprintf(node, "\n%c%s\x12%c%s", (int)strlen(name), name, (int)strlen(op), op);
  for (const char* input = inputs; *input != 0; ++input) {
    size += *input == 'S' ? sprintf(node + size, "\x1a\x03s:1") : sprintf(node + size, "\x1a\x01%c", *input);
  }
  sprintf(def + strlen(def), "\n%c%s%s", size + (int)strlen(attrs), node, attrs);
}

static void StopsAtTheTimeout(void) {
#define T_BOOL "\x2a\x07\n\x01T\x12\x02\x30\n"
  char def[600] = "";
  AddNode(def, "x", "Placeholder", "",
          "\x2a\x0b\n\x05"
          "dtype\x12\x02\x30\n");
  AddNode(def, "e", "Enter", "x",
          T_BOOL
          "\x2a\x11\n\nframe_name\x12\x03\x12\x01"
          "f");
  AddNode(def, "m", "Merge", "en", T_BOOL "\x2a\x07\n\x01N\x12\x02\x18\x02");
  AddNode(def, "c", "LoopCond", "m", "");
  AddNode(def, "s", "Switch", "mc", T_BOOL);
  AddNode(def, "n", "NextIteration", "S", T_BOOL);
  AddNode(def, "y", "Exit", "s", T_BOOL);
  TF_Graph* graph = TF_NewGraph();
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  OK(TF_GraphImportGraphDef(graph, &(TF_Buffer){def, strlen(def), NULL}, options, status));
  TF_DeleteImportGraphDefOptions(options);
  /* No GPU, one thread, and 100 ms. */
  const char config[] = "\n\x07\n\x03GPU\x10\x00\x10\x01\x58\x64";
  TF_Session* session = NewSession(graph, config, sizeof config - 1);
  EXPECT(TF_DEADLINE_EXCEEDED, Run(session, Named(graph, "x"), Vector(TF_BOOL, "\1", -1), Named(graph, "y")));
  TF_DeviceList* devices = TF_SessionListDevices(session, status);
  CHECK(TF_DeviceListCount(devices) == 1 && strcmp(TF_DeviceListType(devices, 0, status), "CPU") == 0);
  CHECK(strcmp(TF_DeviceListName(devices, 0, status), "/job:localhost/replica:0/task:0/device:CPU:0") == 0);
  EXPECT(TF_INVALID_ARGUMENT, TF_DeviceListName(devices, 1, status));
  TF_DeleteDeviceList(devices);
  End(session, graph);
}

static void ReadsOnlyTheFilesThatTheProgramNames(void) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output fed = Placeholder(graph, "fed", TF_STRING);
  const TF_Output built = Unary(graph, "ReadFile", "built", Constant(graph, "path", Text(MODELS "frozen.pb")));
  const TF_Output read = Unary(graph, "ReadFile", "read", fed);
  TF_Session* session = NewSession(graph, "", 0);
  OK(TF_DeleteTensor(Run(session, kNothing, NULL, built)));
  OK(TF_DeleteTensor(Run(session, fed, Text(MODELS "ops.pb"), read)));
  EXPECT(TF_NOT_FOUND, Run(session, fed, Text(MODELS "absent.pb"), read));
  TF_Buffer* def = TF_NewBuffer();
  OK(TF_GraphToGraphDef(graph, def, status));
  End(session, graph);

  graph = TF_NewGraph();
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  OK(TF_GraphImportGraphDef(graph, def, options, status));
  session = NewSession(graph, "", 0);
  if (IsTfmini()) EXPECT(TF_NOT_FOUND, Run(session, kNothing, NULL, Named(graph, "built")));
  End(session, graph);
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteBuffer(def);
}

static int32_t CountOnce(TF_Session* session, TF_Graph* graph) {
  TF_Tensor* calls = NULL;
  OK(calls = Run(session, Named(graph, "count_step"), Vector(TF_INT32, (int32_t[]){3}, -1),
                 Named(graph, "StatefulPartitionedCall")));
  const int32_t count = *(int32_t*)TF_TensorData(calls);
  TF_DeleteTensor(calls);
  return count;
}

static void LoadsASavedModel(void) {
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_Graph* graph = TF_NewGraph();
  TF_Buffer* meta = TF_NewBuffer();
  const char* tags[] = {"serve", "other"};
  TF_Session* session = NULL;
  EXPECT(TF_NOT_FOUND, TF_LoadSessionFromSavedModel(options, NULL, MODELS "absent", tags, 1, graph, NULL, status));
  EXPECT(TF_NOT_FOUND, TF_LoadSessionFromSavedModel(options, NULL, MODELS "saved_v2", tags, 2, graph, NULL, status));
  OK(session = TF_LoadSessionFromSavedModel(options, NULL, MODELS "saved_v2", tags, 1, graph, meta, status));
  CHECK(Contains(meta, "tensorflow/serving/predict") && TF_GraphNumFunctions(graph) > 0);
  const TF_Output x = Named(graph, "serving_default_x"), y = Named(graph, "StatefulPartitionedCall_2");
  int64_t dims[2] = {0, 0};
  OK(TF_GraphGetTensorShape(graph, y, dims, 2, status));
  CHECK(dims[0] == -1 && dims[1] == 2);

  const int32_t first = CountOnce(session, graph);
  TF_Tensor* results[2];
  for (int i = 0; i < 2; ++i) {
    TF_Tensor* feed = Vector(TF_FLOAT, (float[]){1, 2, 3}, 3);
    TF_SetShape(feed, (int64_t[]){1, 3}, 2);
    OK(results[i] = Run(session, x, feed, i == 0 ? y : Unary(graph, "Neg", "negated", y)));
  }
  const float* plain = TF_TensorData(results[0]);
  CHECK(plain[0] != 0 && TakeFloats(results[1], (float[]){-plain[0], -plain[1]}, 2));
  TF_DeleteTensor(results[0]);
  CHECK(CountOnce(session, graph) == first + 3);
  End(session, graph);
  TF_DeleteBuffer(meta);
  TF_DeleteSessionOptions(options);
}

void TestSessions(void) {
  RefusesBadRuns();
  SharesVariablesAndGrows();
  StopsAtTheTimeout();
  ReadsOnlyTheFilesThatTheProgramNames();
  LoadsASavedModel();
}
