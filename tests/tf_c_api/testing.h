/* What the tests of TensorFlow's C API share. A failed check ends the program. */
#ifndef TFMINI_TESTS_TF_C_API_TESTING_H_
#define TFMINI_TESTS_TF_C_API_TESTING_H_

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tensorflow/c/c_api.h>

#define CHECK(condition) Check((condition) != 0, #condition, __FILE__, __LINE__)
/* Runs a statement that sets `status`. */
#define EXPECT(code, statement)            \
  do {                                     \
    statement;                             \
    CheckStatus(code, __FILE__, __LINE__); \
  } while (0)
#define OK(statement) EXPECT(TF_OK, statement)

extern __thread TF_Status* status;

void Check(int holds, const char* text, const char* file, int line);
void CheckStatus(TF_Code code, const char* file, int line);
int Contains(const TF_Buffer* buffer, const char* text);
/* Whether this is tfmini's library. */
int IsTfmini(void);

/* A vector, or for a negative count a scalar. */
TF_Tensor* Vector(TF_DataType dtype, const void* values, int count);
TF_Tensor* Text(const char* text);
/* These delete the tensor. */
int TakeFloats(TF_Tensor* tensor, const float* values, int count);
TF_Output Constant(TF_Graph* graph, const char* name, TF_Tensor* value);

TF_Output Finish(TF_OperationDescription* description);
TF_Output Placeholder(TF_Graph* graph, const char* name, TF_DataType dtype);
TF_OperationDescription* Binary(TF_Graph* graph, const char* op, const char* name, TF_Output a, TF_Output b);
TF_Output Named(TF_Graph* graph, const char* name);
TF_Session* NewSession(TF_Graph* graph, const char* config, size_t size);
/* Feeds and deletes `value`, if there is one. */
TF_Tensor* Run(TF_Session* session, TF_Output input, TF_Tensor* value, TF_Output output);

void TestValues(void);
void TestGraphs(void);
void TestSessions(void);

#endif
