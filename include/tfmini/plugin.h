/* The interface for custom ops. It is C99, and a plug-in links to nothing of tfmini's.
 *
 *   static const TfminiApi* api;
 *
 *   static void Twice(TfminiContext* context, void* state) {
 *     const TfminiTensor* x = api->input(context, 0);
 *     const TfminiTensor* y = api->allocate_output(context, 0, x->rank, x->dims);
 *     if (y == NULL) return;
 *     for (int64_t i = 0; i < x->size; ++i) ((float*)y->data)[i] = 2 * ((const float*)x->data)[i];
 *   }
 *
 *   TFMINI_PLUGIN(table, context) {
 *     const TfminiOp op = {sizeof op, .name = "Twice", .inputs = "x: float", .outputs = "y: float"};
 *     const TfminiKernel kernel = {sizeof kernel, .op = "Twice", .compute = Twice};
 *     api = table;
 *     api->add_op(context, &op);
 *     api->add_kernel(context, &kernel);
 *   }
 *
 * Versions. A plug-in loads in every release whose TFMINI_PLUGIN_ABI is at least the one that it was built with.
 * Structs grow only at their end, and a field that a plug-in leaves zero keeps the behaviour from before it existed.
 *
 * Errors. A function that fails returns NULL or 0 and marks the context as failed. The callback should then return,
 * and tfmini reports the first failure, with the node's name. No exception may leave a callback.
 *
 * Memory. Neither side frees what the other allocated. tfmini copies the structs and text that it is given. A context,
 * and all that is reached through it, is valid until the callback returns.
 *
 * Threads. Sessions may call a kernel at the same time, each with a state of its own. Only `fail` and `failed` may be
 * called from any other thread than the callback's, and `stopped`, `count_memory` and `table_find` from the body of a
 * `parallel_for`. */
#ifndef TFMINI_PLUGIN_H_
#define TFMINI_PLUGIN_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TFMINI_PLUGIN_ABI 2

/* Element types, by TensorFlow's numbers. Fields hold them as int32_t, since the size of an enum varies. */
enum {
  TFMINI_FLOAT32 = 1,
  TFMINI_FLOAT64 = 2,
  TFMINI_INT32 = 3,
  TFMINI_UINT8 = 4,
  TFMINI_INT16 = 5,
  TFMINI_INT8 = 6,
  TFMINI_STRING = 7,
  TFMINI_COMPLEX64 = 8,
  TFMINI_INT64 = 9,
  TFMINI_BOOL = 10, /* One byte, 0 or 1. */
  TFMINI_QINT8 = 11,
  TFMINI_QUINT8 = 12,
  TFMINI_QINT32 = 13,
  TFMINI_BFLOAT16 = 14,
  TFMINI_QINT16 = 15,
  TFMINI_QUINT16 = 16,
  TFMINI_UINT16 = 17,
  TFMINI_COMPLEX128 = 18,
  TFMINI_FLOAT16 = 19,
  TFMINI_RESOURCE = 20,
  TFMINI_VARIANT = 21,
  TFMINI_UINT32 = 22,
  TFMINI_UINT64 = 23
};

enum { TFMINI_CPU = 0, TFMINI_GPU = 1 };

/* The op has effects or hidden inputs, so equal nodes are not merged and control inputs order it. */
enum { TFMINI_OP_STATEFUL = 1 };

/* One call from tfmini into the plug-in. */
typedef struct TfminiContext TfminiContext;

/* A dense, row-major array. Only tfmini makes these. */
typedef struct TfminiTensor {
  size_t struct_size;
  int32_t dtype;
  int32_t device; /* Where `data` lies. */
  int64_t size;   /* In elements. */
  int64_t rank;
  const int64_t* dims;
  /* Aligned for one element. NULL for strings, resources and variants, and where `size` is 0. Only an output's
   * may be written. */
  void* data;
} TfminiTensor;

/* An op's signature, in TensorFlow's spec strings with ";" between them. NULL means none.
 * With a shape function but no inputs or outputs, it leaves the signature to an OpDef from elsewhere. */
typedef struct TfminiOp {
  size_t struct_size;
  const char* name;
  const char* inputs;  /* Such as "data: T; sizes: N * int32". */
  const char* outputs; /* Such as "output: T". */
  const char* attrs;   /* Such as "T: {float, int32}; N: int >= 1; scale: float = 1.0". */
  uint64_t flags;
  /* May be NULL. It runs before each `compute` of this plug-in's kernels for the op, checks the inputs' shapes, and
   * calls `set_output_shape` for the outputs whose shape follows from them, from attrs and from inputs on the host. */
  void (*shape)(TfminiContext* context, void* user_data);
  void* user_data;
  /* May be NULL. Called once, when `user_data` is no longer needed, even if the op is refused. */
  void (*release)(void* user_data);
  /* May be NULL. Tells the compiler and `--inspect` the outputs' shapes, from attrs and `input_shape`, through
   * `set_output_shape`. A failure leaves the other outputs unknown. Each run is checked against it. */
  void (*infer)(TfminiContext* context, void* user_data);
} TfminiOp;

/* What a resource or a variant holds. Sessions share it, so it never changes: to change a resource, set another. */
typedef struct TfminiObject {
  size_t struct_size;
  const char* kind; /* Names the type of `value`, in words for messages, such as "a decision forest". */
  void* value;
  uint64_t bytes; /* What `value` holds. It counts against the memory limit. */
  /* May be NULL. Called once, on any thread, when nothing refers to `value`, even if the object is refused. */
  void (*release)(void* value);
} TfminiObject;

/* A kernel for a custom op, or in place of a built-in one. A node gets the first that takes its types. */
typedef struct TfminiKernel {
  size_t struct_size;
  const char* op;
  const char* types; /* What the type attrs must be, such as "T: {float, double}; Tidx: {int32}". NULL takes all. */
  int64_t device;
  /* A GPU kernel finds its inputs on the GPU, but for strings and these; bit i stands for input i. */
  uint64_t host_inputs;
  /* May be NULL. Makes the state of one node in one session, before its first `compute`. It may read attrs.
   * If it fails, the result is ignored, and the next run tries again. */
  void* (*create)(TfminiContext* context, void* user_data);
  /* Must set every output. `state` is the result of `create`, or `user_data` if there is no `create`.
   * A GPU kernel queues its work on `stream`, and need not wait for it. */
  void (*compute)(TfminiContext* context, void* state);
  /* May be NULL. Ends what `create` made, when the session ends. */
  void (*destroy)(void* state);
  void* user_data;
  void (*release)(void* user_data); /* As in TfminiOp. */
} TfminiKernel;

/* What tfmini offers. There is one table in a process, and it lasts as long. */
typedef struct TfminiApi {
  size_t struct_size;
  int64_t abi; /* The library's TFMINI_PLUGIN_ABI. */

  /* In any callback. */
  void (*fail)(TfminiContext* context, const char* message);
  int32_t (*failed)(TfminiContext* context);

  /* In the entry point. */
  void (*add_op)(TfminiContext* context, const TfminiOp* op);
  void (*add_kernel)(TfminiContext* context, const TfminiKernel* kernel);

  /* In `create`, `infer`, `shape` and `compute`. Lists of tensors count as their members. */
  const char* (*node_name)(TfminiContext* context);
  int64_t (*input_count)(TfminiContext* context);
  int64_t (*output_count)(TfminiContext* context);
  /* An attr that is no list has one value, at index 0. Defaults are filled in. */
  int64_t (*attr_count)(TfminiContext* context, const char* name);
  int64_t (*attr_int)(TfminiContext* context, const char* name, int64_t index); /* Also for bools and types. */
  float (*attr_float)(TfminiContext* context, const char* name, int64_t index);
  /* Strings end in a NUL, and may hold others. `size` may be NULL. */
  const char* (*attr_string)(TfminiContext* context, const char* name, int64_t index, size_t* size);
  /* Returns the rank. An unknown rank or dimension is -1. */
  int64_t (*attr_shape)(TfminiContext* context, const char* name, int64_t index, const int64_t** dims);
  const TfminiTensor* (*attr_tensor)(TfminiContext* context, const char* name, int64_t index);
  const char* (*get_string)(TfminiContext* context, const TfminiTensor* tensor, int64_t index, size_t* size);

  /* In `shape` and `compute`. */
  const TfminiTensor* (*input)(TfminiContext* context, int64_t index);

  /* In `shape`, and in `infer`, where a size may be -1 or a negative one from `input_shape`. */
  void (*set_output_shape)(TfminiContext* context, int64_t index, int64_t rank, const int64_t* dims);

  /* In `compute`. Outputs have the node's types, lie on the kernel's device, and start uninitialised. */
  /* The output as it was set before, or else a new one of the shape that the shape function gave. */
  const TfminiTensor* (*output)(TfminiContext* context, int64_t index);
  /* These two set an output, once, and fail if the shape function gave it another shape. */
  const TfminiTensor* (*allocate_output)(TfminiContext* context, int64_t index, int64_t rank, const int64_t* dims);
  /* Shares the elements of an input. */
  void (*forward_input)(TfminiContext* context, int64_t input, int64_t output, int64_t rank, const int64_t* dims);
  void (*set_string)(TfminiContext* context, const TfminiTensor* output, int64_t index, const char* data, size_t size);
  /* Uninitialised memory on the kernel's device, aligned for any element type. Work that is queued on `stream` may
   * use it after `compute` has returned. */
  void* (*scratch)(TfminiContext* context, size_t bytes);
  /* The session's cudaStream_t, whose card is the current one. NULL in a CPU kernel. */
  void* (*stream)(TfminiContext* context);
  /* Calls `body` on ranges that cover [0, count), on the session's threads. `cost` is about the cycles for one item. */
  void (*parallel_for)(TfminiContext* context, int64_t count, double cost,
                       void (*body)(int64_t begin, int64_t end, void* data), void* data);
  /* Gives the caller a warning, once for each text. */
  void (*warn)(TfminiContext* context, const char* message);

  /* In `infer`. Returns the rank, or -1. An unknown size is negative; those below -1 are equal where the sizes are. */
  int64_t (*input_shape)(TfminiContext* context, int64_t index, const int64_t** dims);

  /* In `create` and `compute`. */
  /* Fails, and returns 1, if the run is cancelled or out of time. */
  int32_t (*stopped)(TfminiContext* context);
  /* Counts memory that the plug-in is about to allocate against the limit, until the callback returns. */
  void (*count_memory)(TfminiContext* context, uint64_t bytes);
  /* One of the model's assets, or another file that the graph may read. */
  const char* (*read_file)(TfminiContext* context, const char* path, size_t* size);

  /* In `compute`. */
  /* Sets an output to a scalar handle of the session's resource of this name. That is empty at first, or as loading
   * left it: the graph's initialiser and restore nodes run then, so a kernel for one of them fills it for all. */
  const TfminiTensor* (*output_resource)(TfminiContext* context, int64_t index, const char* name);
  /* The value in an element of a resource or variant tensor, or NULL if it is empty. Fails for another kind. */
  void* (*get_object)(TfminiContext* context, const TfminiTensor* handles, int64_t index, const char* kind);
  /* Replaces what a resource holds, or fills an element of an allocated output. */
  void (*set_object)(TfminiContext* context, const TfminiTensor* handles, int64_t index, const TfminiObject* object);
  /* The values of the built-in lookup table behind an input, with one row for each entry and maybe unused rows. */
  const TfminiTensor* (*table_values)(TfminiContext* context, int64_t input);
  /* The row of a key, given as a string's or a number's bytes, or -1. `table_values` must have been called. */
  int64_t (*table_find)(TfminiContext* context, int64_t input, const void* key, size_t size);
} TfminiApi;

#if defined(__GNUC__)
#define TFMINI_PLUGIN_EXPORT __attribute__((visibility("default")))
#else
#define TFMINI_PLUGIN_EXPORT
#endif

/* What a plug-in exports. The entry point is called once for each model, by one thread at a time. */
TFMINI_PLUGIN_EXPORT int64_t tfmini_plugin_abi(void);
TFMINI_PLUGIN_EXPORT void tfmini_plugin_init(const TfminiApi* api, TfminiContext* context);

/* Defines both. The entry point's body follows it. */
#define TFMINI_PLUGIN(api, context)                             \
  int64_t tfmini_plugin_abi(void) { return TFMINI_PLUGIN_ABI; } \
  void tfmini_plugin_init(const TfminiApi* api, TfminiContext* context) /* NOLINT(bugprone-macro-parentheses) */

#ifdef __cplusplus
}
#endif

#endif /* TFMINI_PLUGIN_H_ */
