/* Statuses, buffers, tensors, strings and single ops. */
#include <errno.h>
#include <tensorflow/c/eager/c_api.h>

#include "testing.h"

static void CountCall(void* data, size_t length, void* count) {
  CHECK(data != NULL && length > 0);
  ++*(int*)count;
}

static void StatusesAndBuffers(void) {
  TF_Buffer* buffer = TF_NewBufferFromString("a\0b", 3);
  CHECK(TF_GetBuffer(buffer).length == 3 && memcmp(buffer->data, "a\0b", 3) == 0);
  TF_DeleteBuffer(buffer);
  EXPECT(TF_ABORTED, TF_SetStatus(status, TF_ABORTED, "why"));
  CHECK(strcmp(TF_Message(status), "why") == 0);
  EXPECT(TF_NOT_FOUND, TF_SetStatusFromIOError(status, ENOENT, "file"));
}

static void Tensors(void) {
  static float values[6] __attribute__((aligned(64))) = {1, 2, 3, 4, 5, 6};
  const int64_t dims[] = {2, 3}, flat = 24;
  int freed = 0;
  TF_Tensor* tensor = TF_NewTensor(TF_FLOAT, dims, 2, values, sizeof values, CountCall, &freed);
  TF_Tensor* bytes = Vector(TF_UINT8, "", 0);
  CHECK(TF_TensorData(tensor) == values && TF_NumDims(tensor) == 2 && TF_Dim(tensor, 1) == 3);
  EXPECT(TF_INVALID_ARGUMENT, TF_TensorBitcastFrom(tensor, TF_UINT8, bytes, dims, 2, status));
  OK(TF_TensorBitcastFrom(tensor, TF_UINT8, bytes, &flat, 1, status));
  TF_DeleteTensor(tensor);
  CHECK(freed == 0 && TF_TensorData(bytes) == values);
  TF_DeleteTensor(bytes);
  CHECK(freed == 1);
  CHECK(TF_NewTensor(TF_FLOAT, dims, 2, values, 20, CountCall, &freed) == NULL && freed == 2);
}

/* The inline functions here, and the library's own, must agree on the layout. */
static void Strings(void) {
  const char* longer = "more than twenty-two bytes long";
  TF_TString text;
  TF_StringInit(&text);
  TF_StringCopy(&text, "short", 5);
  CHECK(TF_TString_GetType(&text) == TF_TSTR_SMALL && strcmp(TF_TString_GetDataPointer(&text), "short") == 0);
  for (int i = 0; i < 3; ++i) TF_TString_Append(&text, &text);
  CHECK(TF_StringGetType(&text) == TF_TSTR_LARGE && TF_StringGetSize(&text) == 40);
  CHECK(strcmp(TF_StringGetDataPointer(&text) + 30, "shortshort") == 0);
  TF_StringAssignView(&text, longer, strlen(longer));
  CHECK(TF_TString_GetDataPointer(&text) == longer && TF_TString_GetSize(&text) == strlen(longer));
  TF_TString_GetMutableDataPointer(&text)[0] = 'M';
  CHECK(strncmp(TF_StringGetDataPointer(&text), "More than", 9) == 0 && longer[0] == 'm');
  TF_StringDealloc(&text);
}

static TFE_TensorHandle* Handle(TF_Tensor* tensor) {
  TFE_TensorHandle* handle = NULL;
  OK(handle = TFE_NewTensorHandle(tensor, status));
  TF_DeleteTensor(tensor);
  return handle;
}

static TFE_Op* NewOp(TFE_Context* context, const char* name, TFE_TensorHandle* a, TFE_TensorHandle* b) {
  TFE_Op* op = NULL;
  OK(op = TFE_NewOp(context, name, status));
  if (a != NULL) OK(TFE_OpAddInput(op, a, status));
  if (b != NULL) OK(TFE_OpAddInput(op, b, status));
  return op;
}

/* Deletes the op. */
static TF_Tensor* Execute(TFE_Op* op) {
  TFE_TensorHandle* handle = NULL;
  int count = 1;
  TFE_Execute(op, &handle, &count, status);
  TFE_DeleteOp(op);
  if (TF_GetCode(status) != TF_OK) return NULL;
  TF_Tensor* result = TFE_TensorHandleResolve(handle, status);
  TFE_DeleteTensorHandle(handle);
  return result;
}

static void SingleOps(void) {
  TFE_ContextOptions* options = TFE_NewContextOptions();
  TFE_Context* context = TFE_NewContext(options, status);
  TFE_TensorHandle* two = Handle(Vector(TF_FLOAT, (float[]){1, 2}, 2));
  TFE_TensorHandle* three = Handle(Vector(TF_FLOAT, (float[]){1, 2, 3}, 3));
  TFE_TensorHandle* zero = Handle(Vector(TF_INT32, (int32_t[]){0}, -1));
  TFE_TensorHandle* path = Handle(Text(TFMINI_SOURCE_DIR "/tests/data/models/table/words.txt"));
  CHECK(TFE_TensorHandleDim(three, 0, status) == 3 && TFE_TensorHandleDataType(zero) == TF_INT32);
  CHECK(TakeFloats(Execute(NewOp(context, "Mul", two, two)), (float[]){1, 4}, 2));
  CHECK(TakeFloats(Execute(NewOp(context, "Mul", three, three)), (float[]){1, 4, 9}, 3));
  for (int reverse = 0; reverse < 2; ++reverse) {
    TFE_Op* op = NewOp(context, "Cumsum", two, zero);
    TFE_OpSetAttrBool(op, "reverse", reverse);
    CHECK(TakeFloats(Execute(op), reverse ? (float[]){3, 2} : (float[]){1, 3}, 2));
  }
  TFE_Op* concat = NewOp(context, "ConcatV2", NULL, NULL);
  OK(TFE_OpAddInputList(concat, (TFE_TensorHandle*[]){two, three}, 2, status));
  OK(TFE_OpAddInput(concat, zero, status));
  CHECK(TakeFloats(Execute(concat), (float[]){1, 2, 1, 2, 3}, 5));
  TF_Tensor* file = NULL;
  OK(file = Execute(NewOp(context, "ReadFile", path, NULL)));
  CHECK(TF_TString_GetSize(TF_TensorData(file)) > 0);
  TF_DeleteTensor(file);

  EXPECT(TF_NOT_FOUND, TFE_NewOp(context, "Mull", status));
  EXPECT(TF_INVALID_ARGUMENT, Execute(NewOp(context, "Mul", two, zero)));
  EXPECT(TF_INVALID_ARGUMENT, Execute(NewOp(context, "Mul", two, three)));
  TFE_TensorHandle* handles[] = {two, three, zero, path};
  for (int i = 0; i < 4; ++i) TFE_DeleteTensorHandle(handles[i]);
  TFE_DeleteContext(context);
  TFE_DeleteContextOptions(options);
}

void TestValues(void) {
  StatusesAndBuffers();
  Tensors();
  Strings();
  SingleOps();
}
