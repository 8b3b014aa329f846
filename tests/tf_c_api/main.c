#define _GNU_SOURCE
#include <dlfcn.h>

#include "testing.h"

__thread TF_Status* status;

void Check(int holds, const char* text, const char* file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: %s does not hold\n", file, line, text);
  _Exit(1);
}

void CheckStatus(TF_Code code, const char* file, int line) {
  if (TF_GetCode(status) == code) return;
  fprintf(stderr, "%s:%d: the status is %d, not %d: %s\n", file, line, TF_GetCode(status), code, TF_Message(status));
  _Exit(1);
}

int Contains(const TF_Buffer* buffer, const char* text) {
  for (size_t at = 0; at + strlen(text) <= buffer->length; ++at) {
    if (memcmp((const char*)buffer->data + at, text, strlen(text)) == 0) return 1;
  }
  return 0;
}

/* The symbol is tfmini::Version. */
int IsTfmini(void) { return dlsym(RTLD_DEFAULT, "_ZN6tfmini7VersionEv") != NULL; }

TF_Tensor* Vector(TF_DataType dtype, const void* values, int count) {
  const int64_t size = count;
  TF_Tensor* tensor = TF_AllocateTensor(dtype, &size, count >= 0, abs(count) * TF_DataTypeSize(dtype));
  memcpy(TF_TensorData(tensor), values, TF_TensorByteSize(tensor));
  return tensor;
}

TF_Tensor* Text(const char* text) {
  TF_Tensor* tensor = TF_AllocateTensor(TF_STRING, NULL, 0, sizeof(TF_TString));
  TF_StringInit(TF_TensorData(tensor));
  TF_StringAssignView(TF_TensorData(tensor), text, strlen(text));
  return tensor;
}

int TakeFloats(TF_Tensor* tensor, const float* values, int count) {
  const int is_equal = TF_TensorType(tensor) == TF_FLOAT && TF_TensorElementCount(tensor) == count &&
                       memcmp(TF_TensorData(tensor), values, count * sizeof(float)) == 0;
  TF_DeleteTensor(tensor);
  return is_equal;
}

TF_Output Finish(TF_OperationDescription* description) {
  TF_Output output = {NULL, 0};
  OK(output.oper = TF_FinishOperation(description, status));
  return output;
}

TF_Output Constant(TF_Graph* graph, const char* name, TF_Tensor* value) {
  TF_OperationDescription* description = TF_NewOperation(graph, "Const", name);
  TF_SetAttrType(description, "dtype", TF_TensorType(value));
  OK(TF_SetAttrTensor(description, "value", value, status));
  TF_DeleteTensor(value);
  return Finish(description);
}

TF_Output Placeholder(TF_Graph* graph, const char* name, TF_DataType dtype) {
  TF_OperationDescription* description = TF_NewOperation(graph, "Placeholder", name);
  TF_SetAttrType(description, "dtype", dtype);
  return Finish(description);
}

TF_OperationDescription* Binary(TF_Graph* graph, const char* op, const char* name, TF_Output a, TF_Output b) {
  TF_OperationDescription* description = TF_NewOperation(graph, op, name);
  TF_AddInput(description, a);
  TF_AddInput(description, b);
  return description;
}

TF_Output Named(TF_Graph* graph, const char* name) {
  const TF_Output output = {TF_GraphOperationByName(graph, name), 0};
  CHECK(output.oper != NULL);
  return output;
}

TF_Session* NewSession(TF_Graph* graph, const char* config, size_t size) {
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_Session* session = NULL;
  OK(TF_SetConfig(options, config, size, status));
  OK(session = TF_NewSession(graph, options, status));
  TF_DeleteSessionOptions(options);
  return session;
}

TF_Tensor* Run(TF_Session* session, TF_Output input, TF_Tensor* value, TF_Output output) {
  TF_Tensor* result = NULL;
  TF_SessionRun(session, NULL, &input, &value, value != NULL, &output, &result, 1, NULL, 0, NULL, status);
  TF_DeleteTensor(value);
  return result;
}

int main(void) {
  status = TF_NewStatus();
  CHECK(strncmp(TF_Version(), "2.19.", 5) == 0);
  TestValues();
  TestGraphs();
  TestSessions();
  TF_DeleteStatus(status);
  puts(IsTfmini() ? "passed on tfmini" : "passed on TensorFlow");
  return 0;
}
