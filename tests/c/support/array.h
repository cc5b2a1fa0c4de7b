/* The tests' own tensors and element types. Nothing here comes from the library. */
#ifndef SUPPORT_ARRAY_H
#define SUPPORT_ARRAY_H

#include "strew.h"

enum { MAX_ELEMENT_BYTES = 16 };

typedef __int128 wide_int;

typedef enum type_kind {
  KIND_BOOL,
  KIND_SIGNED,
  KIND_UNSIGNED,
  KIND_FLOAT,
  KIND_COMPLEX,
  KIND_OPAQUE,
  KIND_INVALID
} type_kind;

typedef struct type_facts {
  const char *name;
  type_kind kind;
  int bytes;
  strew_dtype part; /* of a complex type; otherwise the type itself */
} type_facts;

type_facts facts_of(strew_dtype dtype);
static inline bool is_exact(type_facts type) { return type.kind <= KIND_UNSIGNED; }
bool is_integer_type(strew_dtype dtype);
wide_int smallest_integer(strew_dtype dtype);
wide_int largest_integer(strew_dtype dtype);

/* For bool and the integers. Storing wraps. */
wide_int load_integer(strew_dtype dtype, const void *element);
void store_integer(strew_dtype dtype, void *element, wide_int value);

/* For the four real float types. Storing rounds to nearest even. */
double load_real(strew_dtype dtype, const void *element);
void store_real(strew_dtype dtype, void *element, double value);

typedef struct shape {
  int rank;
  int64_t dims[STREW_MAX_RANK];
} shape;

int64_t shape_count(const shape *of);
bool same_shape(const shape *a, const shape *b);
void shape_append(shape *to, int64_t length);
void shape_extend(shape *to, const shape *from, int first, int end);

/* Steps `position` in row-major order; false once it has passed the last. */
bool advance(int64_t *position, const shape *within);

typedef struct array {
  bool present;
  bool implicit_strides; /* C-contiguous, and passed with null strides */
  int buffer;            /* which of its case's buffers holds it */
  unsigned char *data;
  strew_dtype dtype;
  shape shape;
  int64_t strides[STREW_MAX_RANK];
} array;

array contiguous_array(void *data, strew_dtype dtype, const shape *of);
unsigned char *element_at(const array *of, const int64_t *position);

/* Zeroed memory of exactly this size; ends the program if there is none. */
void *must_allocate(size_t bytes);

#endif
