/* Building, walking, writing and importing graphs. */
#include "testing.h"

/* y = concat(x * scale, x), where x is [?,2]. */
static TF_Graph* Sample(void) {
  TF_Graph* graph = TF_NewGraph();
  TF_OperationDescription* description = TF_NewOperation(graph, "Placeholder", "x");
  TF_SetAttrType(description, "dtype", TF_FLOAT);
  TF_SetAttrShape(description, "shape", (int64_t[]){-1, 2}, 2);
  const TF_Output x = Finish(description);
  const TF_Output scale = Constant(graph, "scale", Vector(TF_FLOAT, (float[]){2, 3}, 2));
  const TF_Output product = Finish(Binary(graph, "Mul", "product", x, scale));
  const TF_Output axis = Constant(graph, "axis", Vector(TF_INT32, (int32_t[]){1}, -1));
  description = TF_NewOperation(graph, "ConcatV2", "y");
  TF_AddInputList(description, (TF_Output[]){product, x}, 2);
  TF_AddInput(description, axis);
  TF_AddControlInput(description, scale.oper);
  TF_SetAttrStringList(description, "_notes", (const void*[]){"ab", "c"}, (size_t[]){2, 1}, 2);
  Finish(description);
  return graph;
}

static void Walks(TF_Graph* graph) {
  const TF_Output x = Named(graph, "x"), y = Named(graph, "y");
  size_t position = 0;
  int count = 0;
  while (TF_GraphNextOperation(graph, &position) != NULL) ++count;
  CHECK(count == 5 && TF_GraphOperationByName(graph, "z") == NULL);
  CHECK(strcmp(TF_OperationOpType(y.oper), "ConcatV2") == 0 && TF_OperationOutputType(y) == TF_FLOAT);
  CHECK(TF_OperationNumInputs(y.oper) == 3 && TF_OperationInputListLength(y.oper, "values", status) == 2);
  CHECK(TF_OperationInput((TF_Input){y.oper, 1}).oper == x.oper &&
        TF_OperationInputType((TF_Input){y.oper, 2}) == TF_INT32);
  CHECK(TF_OperationOutputNumConsumers(x) == 2 && TF_OperationNumControlInputs(y.oper) == 1);
  CHECK(TF_OperationNumControlOutputs(Named(graph, "scale").oper) == 1);

  int64_t dims[2] = {0, 0};
  CHECK(TF_GraphGetTensorNumDims(graph, y, status) == 2);
  OK(TF_GraphGetTensorShape(graph, y, dims, 2, status));
  CHECK(dims[0] == -1 && dims[1] == 4);
  EXPECT(TF_INVALID_ARGUMENT, TF_GraphGetTensorShape(graph, y, dims, 1, status));
  EXPECT(TF_INVALID_ARGUMENT, TF_GraphSetTensorShape(graph, y, (int64_t[]){1, 5}, 2, status));

  TF_SetStatus(status, TF_OK, "");
  const TF_AttrMetadata notes = TF_OperationGetAttrMetadata(y.oper, "_notes", status);
  CHECK(notes.is_list && notes.list_size == 2 && notes.type == TF_ATTR_STRING && notes.total_size == 3);
  const TF_AttrMetadata shape = TF_OperationGetAttrMetadata(x.oper, "shape", status);
  CHECK(!shape.is_list && shape.type == TF_ATTR_SHAPE && shape.total_size == 2);
  OK(TF_OperationGetAttrInt(y.oper, "N", dims, status));
  CHECK(dims[0] == 2);
  EXPECT(TF_INVALID_ARGUMENT, TF_OperationGetAttrInt(y.oper, "T", dims, status));
  EXPECT(TF_NOT_FOUND, TF_OperationGetAttrInt(y.oper, "M", dims, status));
  TF_Tensor* value = NULL;
  OK(TF_OperationGetAttrTensor(Named(graph, "scale").oper, "value", &value, status));
  CHECK(TakeFloats(value, (float[]){2, 3}, 2));
}

static void RefusesBadOperations(TF_Graph* graph) {
  const TF_Output x = Named(graph, "x");
  EXPECT(TF_INVALID_ARGUMENT, TF_FinishOperation(TF_NewOperation(graph, "Mull", "z"), status));
  EXPECT(TF_INVALID_ARGUMENT, TF_FinishOperation(TF_NewOperation(graph, "Placeholder", "z"), status));
  EXPECT(TF_INVALID_ARGUMENT, TF_FinishOperation(Binary(graph, "Mul", "z", x, Named(graph, "axis")), status));
  EXPECT(TF_INVALID_ARGUMENT, TF_FinishOperation(Binary(graph, "Mul", "y", x, x), status));
  if (IsTfmini()) EXPECT(TF_UNIMPLEMENTED, TF_AddGradients(graph, NULL, 0, NULL, 0, NULL, status, NULL));
}

static void Imports(TF_Graph* sample) {
  TF_Buffer* def = TF_NewBuffer();
  OK(TF_GraphToGraphDef(sample, def, status));
  TF_Graph* graph = TF_NewGraph();
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  OK(TF_GraphImportGraphDef(graph, def, options, status));
  Walks(graph);
  EXPECT(TF_INVALID_ARGUMENT, TF_GraphImportGraphDef(graph, def, options, status));
  const TF_Buffer garbage = {"\xff\xff", 2, NULL};
  EXPECT(TF_INVALID_ARGUMENT, TF_GraphImportGraphDef(graph, &garbage, options, status));

  TF_ImportGraphDefOptionsSetPrefix(options, "second");
  TF_ImportGraphDefOptionsAddInputMapping(options, "scale", 0, Named(graph, "product"));
  TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0, Named(graph, "x"));
  TF_ImportGraphDefOptionsAddReturnOutput(options, "y", 0);
  TF_Output y = {NULL, 0};
  OK(TF_GraphImportGraphDefWithReturnOutputs(graph, def, options, &y, 1, status));
  CHECK(strcmp(TF_OperationName(y.oper), "second/y") == 0);

  TF_Session* session = NewSession(graph, "", 0);
  TF_Tensor* x = Vector(TF_FLOAT, (float[]){5, 7}, 2);
  TF_SetShape(x, (int64_t[]){1, 2}, 2);
  CHECK(TakeFloats(Run(session, Named(graph, "x"), x, y), (float[]){50, 147, 5, 7}, 4));
  /* The placeholder's shape does not bind a feed. */
  OK(x = Run(session, Named(graph, "x"), Vector(TF_FLOAT, (float[]){5}, -1), Named(graph, "product")));
  CHECK(TakeFloats(x, (float[]){10, 15}, 2));
  TF_DeleteGraph(graph);
  OK(TF_DeleteSession(session, status));
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteBuffer(def);
}

void TestGraphs(void) {
  TF_Graph* graph = Sample();
  Walks(graph);
  RefusesBadOperations(graph);
  Imports(graph);
  TF_DeleteGraph(graph);
  TF_Buffer* ops = TF_GetAllOpList();
  CHECK(Contains(ops, "FusedBatchNormV3") && Contains(ops, "list(int)"));
  TF_DeleteBuffer(ops);
}
