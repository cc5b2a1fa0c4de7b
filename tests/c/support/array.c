#include "support/array.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

type_facts facts_of(strew_dtype dtype) {
  static const type_facts types[] = {
      {"bool", KIND_BOOL, 1, STREW_BOOL},
      {"int8", KIND_SIGNED, 1, STREW_INT8},
      {"int16", KIND_SIGNED, 2, STREW_INT16},
      {"int32", KIND_SIGNED, 4, STREW_INT32},
      {"int64", KIND_SIGNED, 8, STREW_INT64},
      {"uint8", KIND_UNSIGNED, 1, STREW_UINT8},
      {"uint16", KIND_UNSIGNED, 2, STREW_UINT16},
      {"uint32", KIND_UNSIGNED, 4, STREW_UINT32},
      {"uint64", KIND_UNSIGNED, 8, STREW_UINT64},
      {"float16", KIND_FLOAT, 2, STREW_FLOAT16},
      {"bfloat16", KIND_FLOAT, 2, STREW_BFLOAT16},
      {"float32", KIND_FLOAT, 4, STREW_FLOAT32},
      {"float64", KIND_FLOAT, 8, STREW_FLOAT64},
      {"complex64", KIND_COMPLEX, 8, STREW_FLOAT32},
      {"complex128", KIND_COMPLEX, 16, STREW_FLOAT64},
      {"bits8", KIND_OPAQUE, 1, STREW_BITS8},
      {"bits16", KIND_OPAQUE, 2, STREW_BITS16},
      {"bits32", KIND_OPAQUE, 4, STREW_BITS32},
      {"bits64", KIND_OPAQUE, 8, STREW_BITS64},
      {"bits128", KIND_OPAQUE, 16, STREW_BITS128},
  };
  if (dtype < STREW_BOOL || dtype > STREW_BITS128) {
    return (type_facts){"invalid", KIND_INVALID, 1, dtype};
  }
  return types[dtype - STREW_BOOL];
}

bool is_integer_type(strew_dtype dtype) {
  return facts_of(dtype).kind == KIND_SIGNED || facts_of(dtype).kind == KIND_UNSIGNED;
}

wide_int largest_integer(strew_dtype dtype) {
  type_facts type = facts_of(dtype);
  return ((wide_int)1 << (8 * type.bytes - (type.kind == KIND_SIGNED))) - 1;
}

wide_int smallest_integer(strew_dtype dtype) {
  return facts_of(dtype).kind == KIND_SIGNED ? -largest_integer(dtype) - 1 : 0;
}

/* Like the library, the tests run on little-endian machines only. */
wide_int load_integer(strew_dtype dtype, const void *element) {
  type_facts type = facts_of(dtype);
  uint64_t bits = 0;
  memcpy(&bits, element, (size_t)type.bytes);
  if (type.kind == KIND_BOOL) return bits != 0;
  return bits > largest_integer(dtype) ? bits - ((wide_int)1 << 8 * type.bytes) : bits;
}

void store_integer(strew_dtype dtype, void *element, wide_int value) {
  uint64_t bits = (uint64_t)value;
  memcpy(element, &bits, (size_t)facts_of(dtype).bytes);
}

/* Halves convert by arithmetic on their fields, not by the bit tricks that a library would use. */
typedef struct half_format {
  int fraction_bits;
  int bias;
} half_format;

static half_format format_of(strew_dtype dtype) {
  return dtype == STREW_FLOAT16 ? (half_format){10, 15} : (half_format){7, 127};
}

static double decode_half(half_format format, int bits) {
  int one = 1 << format.fraction_bits;
  int exponent = (bits & 0x7fff) / one;
  int fraction = bits % one;
  double size = exponent == 0
                    ? ldexp(fraction, 1 - format.bias - format.fraction_bits)
                    : ldexp(one + fraction, exponent - format.bias - format.fraction_bits);
  if (exponent == 2 * format.bias + 1) size = fraction == 0 ? INFINITY : NAN;
  return bits & 0x8000 ? -size : size;
}

static int encode_half(half_format format, double value) {
  int one = 1 << format.fraction_bits;
  int infinity = (2 * format.bias + 1) * one;
  int sign = signbit(value) ? 0x8000 : 0;
  double size = fabs(value);
  if (isnan(size)) return infinity + one / 2;
  if (size >= ldexp(2, format.bias)) return sign + infinity;
  int exponent = size < ldexp(1, 1 - format.bias) ? 1 - format.bias : ilogb(size);
  int steps = (int)nearbyint(ldexp(size, format.fraction_bits - exponent));
  return sign + (exponent + format.bias - 1) * one + steps;
}

double load_real(strew_dtype dtype, const void *element) {
  if (dtype == STREW_FLOAT64) {
    double value;
    memcpy(&value, element, sizeof value);
    return value;
  }
  if (dtype == STREW_FLOAT32) {
    float value;
    memcpy(&value, element, sizeof value);
    return value;
  }
  return decode_half(format_of(dtype), (int)load_integer(STREW_UINT16, element));
}

void store_real(strew_dtype dtype, void *element, double value) {
  if (dtype == STREW_FLOAT64) {
    memcpy(element, &value, sizeof value);
  } else if (dtype == STREW_FLOAT32) {
    float narrow = (float)value;
    memcpy(element, &narrow, sizeof narrow);
  } else {
    store_integer(STREW_UINT16, element, encode_half(format_of(dtype), value));
  }
}

int64_t shape_count(const shape *of) {
  int64_t count = 1;
  for (int d = 0; d < of->rank; d++) count *= of->dims[d];
  return count;
}

bool same_shape(const shape *a, const shape *b) {
  return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof(int64_t)) == 0;
}

void shape_append(shape *to, int64_t length) { to->dims[to->rank++] = length; }

void shape_extend(shape *to, const shape *from, int first, int end) {
  for (int d = first; d < end; d++) shape_append(to, from->dims[d]);
}

bool advance(int64_t *position, const shape *within) {
  for (int d = within->rank - 1; d >= 0; d--) {
    if (++position[d] < within->dims[d]) return true;
    position[d] = 0;
  }
  return false;
}

array contiguous_array(void *data, strew_dtype dtype, const shape *of) {
  array made = {.present = true, .data = data, .dtype = dtype, .shape = *of};
  int64_t stride = facts_of(dtype).bytes;
  for (int d = of->rank - 1; d >= 0; d--) {
    made.strides[d] = stride;
    stride *= of->dims[d];
  }
  return made;
}

unsigned char *element_at(const array *of, const int64_t *position) {
  int64_t offset = 0;
  for (int d = 0; d < of->shape.rank; d++) offset += position[d] * of->strides[d];
  return of->data + offset;
}

void *must_allocate(size_t bytes) {
  void *memory = calloc(bytes > 0 ? bytes : 1, 1);
  if (memory == NULL) abort();
  return memory;
}
