/* The one description of each data type. This header is valid C++. */
#ifndef STREW_CORE_DTYPE_H
#define STREW_CORE_DTYPE_H

#include "strew.h"

enum { STREW_MAX_ELEMENT_BYTES = 16 };

/* Each kind is a bit, so that a set of kinds is a mask. */
enum {
  STREW_KIND_BOOL = 1,
  STREW_KIND_SIGNED = 2,
  STREW_KIND_UNSIGNED = 4,
  STREW_KIND_FLOAT = 8,
  STREW_KIND_COMPLEX = 16,
  STREW_KIND_OPAQUE = 32,
  STREW_KIND_PLAN = 64,

  STREW_KINDS_INTEGER = STREW_KIND_SIGNED | STREW_KIND_UNSIGNED,
  STREW_KINDS_EXACT = STREW_KIND_BOOL | STREW_KINDS_INTEGER,
  STREW_KINDS_INEXACT = STREW_KIND_FLOAT | STREW_KIND_COMPLEX,
  STREW_KINDS_REAL = STREW_KINDS_EXACT | STREW_KIND_FLOAT,
  STREW_KINDS_NUMBER = STREW_KINDS_EXACT | STREW_KINDS_INEXACT
};

/* The types that arithmetic is done in. core/arithmetic.h defines the steps for each. */
typedef enum strew_accumulator {
  STREW_IN_BITS, /* Elements are only copied. */
  STREW_IN_BOOL,
  STREW_IN_VOTES, /* An int64 counts the true elements. */
  STREW_IN_INT8,
  STREW_IN_INT16,
  STREW_IN_INT32,
  STREW_IN_INT64,
  STREW_IN_INT128,
  STREW_IN_UINT8,
  STREW_IN_UINT16,
  STREW_IN_UINT32,
  STREW_IN_UINT64,
  STREW_IN_FLOAT32,
  STREW_IN_FLOAT64,
  STREW_IN_COMPLEX64,
  STREW_IN_COMPLEX128
} strew_accumulator;

typedef struct strew_type {
  strew_dtype dtype;
  const char *name;
  int64_t bytes;
  unsigned kind;
  strew_accumulator accumulator;
  strew_accumulator wide_accumulator; /* No sum of integers overflows it. */
} strew_type;

/* Returns NULL for a value that is no type. */
static inline const strew_type *strew_type_of(strew_dtype dtype) {
  /* The rows are in the order of strew_dtype, which a test checks. */
  static const strew_type types[] = {
      {STREW_BOOL, "bool", 1, STREW_KIND_BOOL, STREW_IN_BOOL, STREW_IN_VOTES},
      {STREW_INT8, "int8", 1, STREW_KIND_SIGNED, STREW_IN_INT8, STREW_IN_INT64},
      {STREW_INT16, "int16", 2, STREW_KIND_SIGNED, STREW_IN_INT16, STREW_IN_INT64},
      {STREW_INT32, "int32", 4, STREW_KIND_SIGNED, STREW_IN_INT32, STREW_IN_INT128},
      {STREW_INT64, "int64", 8, STREW_KIND_SIGNED, STREW_IN_INT64, STREW_IN_INT128},
      {STREW_UINT8, "uint8", 1, STREW_KIND_UNSIGNED, STREW_IN_UINT8, STREW_IN_INT64},
      {STREW_UINT16, "uint16", 2, STREW_KIND_UNSIGNED, STREW_IN_UINT16, STREW_IN_INT64},
      {STREW_UINT32, "uint32", 4, STREW_KIND_UNSIGNED, STREW_IN_UINT32, STREW_IN_INT128},
      {STREW_UINT64, "uint64", 8, STREW_KIND_UNSIGNED, STREW_IN_UINT64, STREW_IN_INT128},
      {STREW_FLOAT16, "float16", 2, STREW_KIND_FLOAT, STREW_IN_FLOAT32, STREW_IN_FLOAT32},
      {STREW_BFLOAT16, "bfloat16", 2, STREW_KIND_FLOAT, STREW_IN_FLOAT32, STREW_IN_FLOAT32},
      {STREW_FLOAT32, "float32", 4, STREW_KIND_FLOAT, STREW_IN_FLOAT32, STREW_IN_FLOAT32},
      {STREW_FLOAT64, "float64", 8, STREW_KIND_FLOAT, STREW_IN_FLOAT64, STREW_IN_FLOAT64},
      {STREW_COMPLEX64, "complex64", 8, STREW_KIND_COMPLEX, STREW_IN_COMPLEX64, STREW_IN_COMPLEX64},
      {STREW_COMPLEX128, "complex128", 16, STREW_KIND_COMPLEX, STREW_IN_COMPLEX128,
       STREW_IN_COMPLEX128},
      {STREW_BITS8, "bits8", 1, STREW_KIND_OPAQUE, STREW_IN_BITS, STREW_IN_BITS},
      {STREW_BITS16, "bits16", 2, STREW_KIND_OPAQUE, STREW_IN_BITS, STREW_IN_BITS},
      {STREW_BITS32, "bits32", 4, STREW_KIND_OPAQUE, STREW_IN_BITS, STREW_IN_BITS},
      {STREW_BITS64, "bits64", 8, STREW_KIND_OPAQUE, STREW_IN_BITS, STREW_IN_BITS},
      {STREW_BITS128, "bits128", 16, STREW_KIND_OPAQUE, STREW_IN_BITS, STREW_IN_BITS},
      {STREW_PLAN, "plan", 0, STREW_KIND_PLAN, STREW_IN_BITS, STREW_IN_BITS}};
  size_t row = (size_t)dtype - STREW_BOOL;
  return row < sizeof types / sizeof types[0] ? &types[row] : NULL;
}

/* The type of these kinds that has this width, or 0 if there is none. */
static inline strew_dtype strew_find_dtype(unsigned kinds, int64_t bytes) {
  const strew_type *type = strew_type_of(STREW_BOOL);
  while (type && !(type->kind & kinds && type->bytes == bytes)) {
    type = strew_type_of((strew_dtype)(type->dtype + 1));
  }
  return type ? type->dtype : (strew_dtype)0;
}

/* The functions below take only a type that exists. */

static inline const strew_type *strew_known_type(strew_dtype dtype) {
  const strew_type *type = strew_type_of(dtype);
  if (!type) __builtin_unreachable();
  return type;
}

static inline const char *strew_dtype_name(strew_dtype dtype) {
  return strew_known_type(dtype)->name;
}

static inline int64_t strew_dtype_bytes(strew_dtype dtype) {
  return strew_known_type(dtype)->bytes;
}

static inline bool strew_has_kind(strew_dtype dtype, unsigned kinds) {
  return (strew_known_type(dtype)->kind & kinds) != 0;
}

static inline bool strew_is_signed(strew_dtype dtype) {
  return strew_has_kind(dtype, STREW_KIND_SIGNED);
}

static inline bool strew_is_integer(strew_dtype dtype) {
  return strew_has_kind(dtype, STREW_KINDS_INTEGER);
}

static inline bool strew_is_complex(strew_dtype dtype) {
  return strew_has_kind(dtype, STREW_KIND_COMPLEX);
}

static inline bool strew_is_opaque(strew_dtype dtype) {
  return strew_has_kind(dtype, STREW_KIND_OPAQUE);
}

#endif
