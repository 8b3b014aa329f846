/* A plug-in in C that uses every field and function of ABI 1. The header beside it is that ABI's, frozen: neither
 * file may change, since they stand for the plug-ins that users have built. */
#include "tfmini/plugin.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const TfminiApi* api;

typedef struct {
  int64_t runs;
  char attrs[128];
} State;

static void* Create(TfminiContext* context, void* greeting) {
  const int64_t* dims = NULL;
  const int64_t rank = api->attr_shape(context, "form", 0, &dims);
  const TfminiTensor* table = api->attr_tensor(context, "table", 0);
  size_t size = 0;
  const char* label = api->attr_string(context, "label", 0, &size);
  if (api->failed(context)) return NULL;
  State* state = calloc(1, sizeof *state);
  if (state == NULL) {
    api->fail(context, "out of memory");
    return NULL;
  }
  snprintf(state->attrs, sizeof state->attrs, "%s %s %d>%d %s/%d %g %d:%d %d:%d %d", (const char*)greeting,
           api->node_name(context), (int)api->input_count(context), (int)api->output_count(context), label, (int)size,
           api->attr_float(context, "scale", 0), (int)api->attr_count(context, "steps"),
           (int)api->attr_int(context, "steps", 1), (int)rank, (int)dims[0], *(const int32_t*)table->data);
  return state;
}

static void Shape(TfminiContext* context, void* unused) {
  const TfminiTensor* x = api->input(context, 0);
  (void)unused;
  api->set_output_shape(context, 0, x->rank, x->dims);
}

static void Double(int64_t begin, int64_t end, void* values) {
  for (; begin < end; ++begin) ((int32_t*)values)[begin] *= 2;
}

static void Compute(TfminiContext* context, void* data) {
  State* state = data;
  const TfminiTensor* x = api->input(context, 0);
  const char* word = api->get_string(context, api->input(context, 1), 0, NULL);
  const TfminiTensor* doubled = api->output(context, 0);
  const TfminiTensor* report = api->allocate_output(context, 2, 0, NULL);
  char* text = api->scratch(context, 256);
  if (api->failed(context)) return;
  if (x->dtype != TFMINI_INT32 || x->device != TFMINI_CPU || api->stream(context) != NULL || x->size == 0) {
    api->fail(context, "there is nothing to double");
    return;
  }
  for (int64_t i = 0; i < x->size; ++i) ((int32_t*)doubled->data)[i] = ((const int32_t*)x->data)[i];
  api->parallel_for(context, x->size, 1, Double, doubled->data);
  api->forward_input(context, 0, 1, 1, &x->size);
  const int size = snprintf(text, 256, "%s %.20s #%" PRId64, state->attrs, word, ++state->runs);
  api->set_string(context, report, 0, text, (size_t)size);
  api->warn(context, "a warning");
}

TFMINI_PLUGIN(table, context) {
  static char greeting[] = "hello";
  const TfminiOp op = {sizeof op,
                       "Everything",
                       "x: T; word: string",
                       "doubled: T; flat: T; report: string",
                       "T: {int32, float}; label: string = 'a;b'; scale: float = 0.5; steps: list(int) = [3, 4];"
                       "form: shape = { dim { size: 7 } }; table: tensor",
                       TFMINI_OP_STATEFUL,
                       Shape,
                       NULL,
                       NULL};
  const TfminiKernel kernel = {sizeof kernel, "Everything", "T: {int32}", TFMINI_CPU, 0,
                               Create,        Compute,      free,         greeting,   NULL};
  api = table;
  api->add_op(context, &op);
  api->add_kernel(context, &kernel);
}
