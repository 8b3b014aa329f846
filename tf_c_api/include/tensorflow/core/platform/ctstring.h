/* A string in a tensor. Programs compile these functions in, so the layout is TensorFlow's, for little-endian machines.
 * All zeros is the empty string. When memory runs out, a string stays as it was. */
#ifndef TENSORFLOW_CORE_PLATFORM_CTSTRING_H_
#define TENSORFLOW_CORE_PLATFORM_CTSTRING_H_

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The two lowest bits of the first byte. The size follows them. */
typedef enum TF_TString_Type {
  TF_TSTR_SMALL = 0,
  TF_TSTR_LARGE = 1,
  TF_TSTR_OFFSET = 2,
  TF_TSTR_VIEW = 3,
  TF_TSTR_TYPE_MASK = 3
} TF_TString_Type;

enum { TF_TString_SmallCapacity = 22 };

typedef struct TF_TString {
  union {
    struct {
      uint8_t size;
      char str[TF_TString_SmallCapacity + 1];
    } smll;
    struct {
      size_t size;
      size_t cap;
      char* ptr; /* From malloc. */
    } large;
    struct {
      uint32_t size;
      uint32_t offset; /* From the TF_TString itself. */
      uint32_t count;
    } offset;
    struct {
      size_t size;
      const char* ptr;
    } view;
    struct {
      uint8_t raw[24];
    } raw;
  } u;
} TF_TString;

static inline void TF_TString_Init(TF_TString* str) { memset(str, 0, sizeof *str); }

static inline TF_TString_Type TF_TString_GetType(const TF_TString* str) {
  return (TF_TString_Type)(str->u.raw.raw[0] & TF_TSTR_TYPE_MASK);
}

static inline void TF_TString_Dealloc(TF_TString* str) {
  if (TF_TString_GetType(str) != TF_TSTR_LARGE) return;
  free(str->u.large.ptr);
  TF_TString_Init(str);
}

static inline size_t TF_TString_GetSize(const TF_TString* str) {
  const TF_TString_Type type = TF_TString_GetType(str);
  return (type == TF_TSTR_SMALL    ? str->u.smll.size
          : type == TF_TSTR_OFFSET ? str->u.offset.size
                                   : str->u.large.size) >>
         2;
}

static inline size_t TF_TString_GetCapacity(const TF_TString* str) {
  const TF_TString_Type type = TF_TString_GetType(str);
  return type == TF_TSTR_SMALL ? (size_t)TF_TString_SmallCapacity : type == TF_TSTR_LARGE ? str->u.large.cap : 0;
}

static inline const char* TF_TString_GetDataPointer(const TF_TString* str) {
  const TF_TString_Type type = TF_TString_GetType(str);
  if (type == TF_TSTR_OFFSET) return (const char*)str + str->u.offset.offset;
  return type == TF_TSTR_SMALL ? str->u.smll.str : type == TF_TSTR_LARGE ? str->u.large.ptr : str->u.view.ptr;
}

/* Makes it own `size` bytes, with room for `capacity`: the first `kept` of its own, and then `more` if that is not
 * NULL, which may point into it. Returns the bytes. */
static inline char* TfminiRebuildString(TF_TString* str, size_t size, size_t capacity, size_t kept, const char* more) {
  const TF_TString_Type type = TF_TString_GetType(str);
  const int fits = (type == TF_TSTR_SMALL || type == TF_TSTR_LARGE) && capacity <= TF_TString_GetCapacity(str);
  TF_TString next = *str;
  char* bytes = NULL;
  if (!fits) TF_TString_Init(&next);
  if (!fits && capacity > TF_TString_SmallCapacity) {
    if (capacity >> 60 != 0) return NULL;
    next.u.large.size = TF_TSTR_LARGE;
    next.u.large.cap = capacity | 15;
    next.u.large.ptr = (char*)malloc(next.u.large.cap + 1);
    if (next.u.large.ptr == NULL) return NULL;
  }
  if (TF_TString_GetType(&next) == TF_TSTR_LARGE) {
    next.u.large.size = size << 2 | TF_TSTR_LARGE;
    bytes = next.u.large.ptr;
  } else {
    next.u.smll.size = (uint8_t)(size << 2);
    bytes = next.u.smll.str;
  }
  if (!fits && kept > 0) memcpy(bytes, TF_TString_GetDataPointer(str), kept);
  if (more != NULL) memmove(bytes + kept, more, size - kept);
  bytes[size] = 0;
  if (!fits) TF_TString_Dealloc(str);
  *str = next;
  return TF_TString_GetType(str) == TF_TSTR_LARGE ? str->u.large.ptr : str->u.smll.str;
}

static inline char* TF_TString_ResizeUninitialized(TF_TString* str, size_t new_size) {
  const size_t size = TF_TString_GetSize(str);
  return TfminiRebuildString(str, new_size, new_size, size < new_size ? size : new_size, NULL);
}

static inline char* TF_TString_GetMutableDataPointer(TF_TString* str) {
  return TF_TString_ResizeUninitialized(str, TF_TString_GetSize(str));
}

static inline char* TF_TString_Resize(TF_TString* str, size_t new_size, char c) {
  const size_t size = TF_TString_GetSize(str);
  char* bytes = TF_TString_ResizeUninitialized(str, new_size);
  if (bytes != NULL && new_size > size) memset(bytes + size, c, new_size - size);
  return bytes;
}

static inline void TF_TString_Reserve(TF_TString* str, size_t new_cap) {
  const size_t size = TF_TString_GetSize(str);
  TfminiRebuildString(str, size, new_cap > size ? new_cap : size, size, NULL);
}

static inline size_t TfminiGrownCapacity(const TF_TString* str, size_t needed) {
  const size_t capacity = TF_TString_GetCapacity(str);
  return needed > capacity && needed < 2 * capacity ? 2 * capacity : needed;
}

static inline void TF_TString_ReserveAmortized(TF_TString* str, size_t new_cap) {
  TF_TString_Reserve(str, TfminiGrownCapacity(str, new_cap));
}

static inline void TF_TString_AppendN(TF_TString* dst, const char* src, size_t size) {
  const size_t kept = TF_TString_GetSize(dst);
  TfminiRebuildString(dst, kept + size, TfminiGrownCapacity(dst, kept + size), kept, src);
}

static inline void TF_TString_Append(TF_TString* dst, const TF_TString* src) {
  TF_TString_AppendN(dst, TF_TString_GetDataPointer(src), TF_TString_GetSize(src));
}

static inline void TF_TString_Copy(TF_TString* dst, const char* src, size_t size) {
  TfminiRebuildString(dst, size, size, 0, src);
}

/* The bytes stay the caller's. */
static inline void TF_TString_AssignView(TF_TString* dst, const char* src, size_t size) {
  TF_TString_Dealloc(dst);
  dst->u.view.size = size << 2 | TF_TSTR_VIEW;
  dst->u.view.ptr = src;
}

/* Copies a string that owns its bytes, and views another. */
static inline void TF_TString_Assign(TF_TString* dst, const TF_TString* src) {
  if (dst == src) return;
  if (TF_TString_GetCapacity(src) > 0) {
    TF_TString_Copy(dst, TF_TString_GetDataPointer(src), TF_TString_GetSize(src));
  } else {
    TF_TString_AssignView(dst, TF_TString_GetDataPointer(src), TF_TString_GetSize(src));
  }
}

static inline void TF_TString_Move(TF_TString* dst, TF_TString* src) {
  if (dst == src || TF_TString_GetType(src) != TF_TSTR_LARGE) {
    TF_TString_Assign(dst, src);
    return;
  }
  TF_TString_Dealloc(dst);
  *dst = *src;
  TF_TString_Init(src);
}

#endif
