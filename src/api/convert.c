/* Every conversion passes through wide integers, floats or doubles. That takes a few loops for
 * each type, where direct conversions would take one for each pair of types. */
#include "api/convert.h"

#include <assert.h>

#include "core/arithmetic.h"
#include "core/numbers.h"

/* The widened elements of one piece stay in the first-level cache. */
enum { PIECE = 256 };

bool strew_converts(strew_dtype from, strew_dtype to) {
  if (strew_has_kind(to, STREW_KINDS_EXACT)) return strew_has_kind(from, STREW_KINDS_EXACT);
  if (strew_has_kind(to, STREW_KIND_FLOAT)) return strew_has_kind(from, STREW_KINDS_REAL);
  return strew_is_complex(to) && strew_has_kind(from, STREW_KINDS_NUMBER);
}

/* `bytes` is a constant wherever these two are inlined. A variable of each width lets the loops
 * around them vectorise. */
STREW_INLINE uint64_t load_bits(const char *from, int64_t i, int64_t bytes) {
  uint16_t two = 0;
  uint32_t four = 0;
  uint64_t eight = 0;
  if (bytes == 2) memcpy(&two, from + 2 * i, 2);
  if (bytes == 4) memcpy(&four, from + 4 * i, 4);
  if (bytes == 8) memcpy(&eight, from + 8 * i, 8);
  return bytes == 1 ? (uint8_t)from[i] : two | four | eight;
}

STREW_INLINE void store_bits(char *to, int64_t i, int64_t bytes, uint64_t bits) {
  uint16_t two = (uint16_t)bits;
  uint32_t four = (uint32_t)bits;
  if (bytes == 1) to[i] = (char)bits;
  if (bytes == 2) memcpy(to + 2 * i, &two, 2);
  if (bytes == 4) memcpy(to + 4 * i, &four, 4);
  if (bytes == 8) memcpy(to + 8 * i, &bits, 8);
}

/* ---- Integers ---- */

STREW_INLINE void extend(uint64_t *restrict to, const char *restrict from, int64_t count,
                         int64_t bytes, bool is_signed) {
  uint64_t sign = (uint64_t)is_signed << (8 * bytes - 1);
  for (int64_t i = 0; i < count; i++) to[i] = (load_bits(from, i, bytes) ^ sign) - sign;
}

/* Returns the 64-bit integers, which are in `buffer` unless they had that width already. */
static const char *widen_integers(uint64_t *restrict buffer, const char *restrict from,
                                  strew_dtype dtype, int64_t count) {
  int64_t bytes = strew_dtype_bytes(dtype);
  if (bytes == 8) return from;
  if (dtype == STREW_BOOL) {
    for (int64_t i = 0; i < count; i++) buffer[i] = from[i] != 0;
  } else if (bytes == 1) {
    extend(buffer, from, count, 1, strew_is_signed(dtype));
  } else if (bytes == 2) {
    extend(buffer, from, count, 2, strew_is_signed(dtype));
  } else {
    extend(buffer, from, count, 4, strew_is_signed(dtype));
  }
  return (const char *)buffer;
}

/* Returns the OR of every value's distance above `least`. */
STREW_INLINE uint64_t truncate_to(char *restrict to, const char *restrict wide, int64_t count,
                                  int64_t bytes, uint64_t least) {
  uint64_t distances = 0;
  for (int64_t i = 0; i < count; i++) {
    uint64_t value = load_bits(wide, i, 8);
    distances |= value - least;
    store_bits(to, i, bytes, value);
  }
  return distances;
}

static bool narrow_integers(char *to, strew_dtype dtype, const char *wide, bool is_signed,
                            int64_t count) {
  int64_t bytes = strew_dtype_bytes(dtype);
  uint64_t most = dtype == STREW_BOOL ? 1 : UINT64_MAX >> (64 - 8 * bytes + strew_is_signed(dtype));
  if (is_signed) most &= INT64_MAX;
  uint64_t least = is_signed && strew_is_signed(dtype) ? ~most : 0;
  uint64_t distances = bytes == 1   ? truncate_to(to, wide, count, 1, least)
                       : bytes == 2 ? truncate_to(to, wide, count, 2, least)
                       : bytes == 4 ? truncate_to(to, wide, count, 4, least)
                                    : truncate_to(to, wide, count, 8, least);
  /* The range holds a power of two of values, so the OR is inside it only if each distance is. */
  return distances <= most - least;
}

/* ---- Floats ----
 *
 * A step that is followed by another rounds to odd: it truncates, and sets the last bit if that
 * lost anything. The last step then rounds as if it were the only one. */

static void integers_to_doubles(double *restrict to, const char *restrict wide, bool is_signed,
                                int64_t count, bool to_odd) {
  const uint64_t exact_below = UINT64_C(1) << 53, spare_bits = (1 << 11) - 1;
  for (int64_t i = 0; i < count; i++) {
    uint64_t value = load_bits(wide, i, 8);
    uint64_t magnitude = is_signed && (int64_t)value < 0 ? 0 - value : value;
    if (to_odd && magnitude > exact_below && value & spare_bits) {
      value = (value & ~spare_bits) | (spare_bits + 1);
    }
    to[i] = is_signed ? (double)(int64_t)value : (double)value;
  }
}

STREW_INLINE void extend_to_int32(int32_t *restrict to, const char *restrict from, int64_t count,
                                  int64_t bytes, bool is_signed) {
  int32_t sign = (int32_t)is_signed << (8 * bytes - 1);
  for (int64_t i = 0; i < count; i++) to[i] = ((int32_t)load_bits(from, i, bytes) ^ sign) - sign;
}

/* Most integers fit an int32, which is the one type that baseline x86 converts in vectors. Returns
 * whether these do. */
static bool try_int32(int32_t *restrict to, const char *restrict from, strew_dtype dtype,
                      int64_t count) {
  int64_t bytes = strew_dtype_bytes(dtype);
  if (dtype == STREW_BOOL) {
    for (int64_t i = 0; i < count; i++) to[i] = from[i] != 0;
  } else if (bytes == 1) {
    extend_to_int32(to, from, count, 1, strew_is_signed(dtype));
  } else if (bytes == 2) {
    extend_to_int32(to, from, count, 2, strew_is_signed(dtype));
  } else if (bytes == 4) {
    int32_t signs = 0;
    for (int64_t i = 0; i < count; i++) signs |= to[i] = (int32_t)load_bits(from, i, 4);
    return signs >= 0 || strew_is_signed(dtype);
  } else {
    return narrow_integers((char *)to, STREW_INT32, from, strew_is_signed(dtype), count);
  }
  return true;
}

static void round_to_odd_floats(float *restrict to, const char *restrict doubles, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    double wide = strew_bits_double(load_bits(doubles, i, 8));
    float nearest = (float)wide;
    /* The error's sign says which way it rounded. An infinity's error is NaN, and it is exact. */
    uint64_t error = strew_double_bits(fabs(wide) - fabs((double)nearest));
    uint32_t high = (uint32_t)(error >> 32), magnitude = high & INT32_MAX;
    uint32_t is_inexact = (magnitude != 0) & (magnitude <= 0x7FF00000U);
    to[i] = strew_bits_float((strew_float_bits(nearest) - (is_inexact & high >> 31)) | is_inexact);
  }
}

static void widen_halves(float *restrict to, const char *restrict from, strew_dtype dtype,
                         int64_t count) {
  if (dtype == STREW_BFLOAT16) {
    for (int64_t i = 0; i < count; i++) to[i] = strew_widen_bfloat16(load_bits(from, i, 2));
  } else {
    for (int64_t i = 0; i < count; i++) to[i] = strew_widen_float16(load_bits(from, i, 2));
  }
}

STREW_INLINE float load_float(const char *from, int64_t i) {
  return strew_bits_float((uint32_t)load_bits(from, i, 4));
}

static void store_floats(char *restrict to, strew_dtype dtype, const char *restrict floats,
                         int64_t count) {
  if (dtype == STREW_BFLOAT16) {
    for (int64_t i = 0; i < count; i++) {
      store_bits(to, i, 2, strew_narrow_bfloat16(load_float(floats, i)));
    }
  } else if (dtype == STREW_FLOAT16) {
    for (int64_t i = 0; i < count; i++) {
      store_bits(to, i, 2, strew_narrow_float16(load_float(floats, i)));
    }
  } else if (dtype == STREW_FLOAT32) {
    memcpy(to, floats, (size_t)count * sizeof(float));
  } else {
    assert(dtype == STREW_FLOAT64);
    for (int64_t i = 0; i < count; i++) {
      store_bits(to, i, 8, strew_double_bits(load_float(floats, i)));
    }
  }
}

static void store_doubles(char *restrict to, strew_dtype dtype, const char *restrict doubles,
                          int64_t count) {
  if (dtype == STREW_FLOAT64) {
    memcpy(to, doubles, (size_t)count * sizeof(double));
  } else if (dtype == STREW_FLOAT32) {
    for (int64_t i = 0; i < count; i++) {
      store_bits(to, i, 4, strew_float_bits((float)strew_bits_double(load_bits(doubles, i, 8))));
    }
  } else {
    float floats[PIECE];
    round_to_odd_floats(floats, doubles, count);
    store_floats(to, dtype, (const char *)floats, count);
  }
}

/* ---- Whole conversions ---- */

static void integers_to_floats(char *restrict to, strew_dtype to_type, const char *from,
                               strew_dtype from_type, int64_t count) {
  int32_t small[PIECE];
  uint64_t wide[PIECE];
  double doubles[PIECE];
  if (!try_int32(small, from, from_type, count)) {
    integers_to_doubles(doubles, widen_integers(wide, from, from_type, count),
                        strew_is_signed(from_type), count, to_type != STREW_FLOAT64);
  } else if (to_type == STREW_FLOAT32) {
    for (int64_t i = 0; i < count; i++) store_bits(to, i, 4, strew_float_bits((float)small[i]));
    return;
  } else {
    for (int64_t i = 0; i < count; i++) doubles[i] = small[i];
  }
  store_doubles(to, to_type, (const char *)doubles, count);
}

static bool convert_real_piece(char *to, strew_dtype to_type, const char *from,
                               strew_dtype from_type, int64_t count) {
  if (strew_has_kind(to_type, STREW_KINDS_EXACT)) {
    uint64_t wide[PIECE];
    return narrow_integers(to, to_type, widen_integers(wide, from, from_type, count),
                           strew_is_signed(from_type), count);
  }
  if (strew_has_kind(from_type, STREW_KINDS_EXACT)) {
    integers_to_floats(to, to_type, from, from_type, count);
  } else if (from_type == STREW_FLOAT64) {
    store_doubles(to, to_type, from, count);
  } else if (from_type == STREW_FLOAT32) {
    store_floats(to, to_type, from, count);
  } else {
    float floats[PIECE];
    widen_halves(floats, from, from_type, count);
    store_floats(to, to_type, (const char *)floats, count);
  }
  return true;
}

static strew_dtype part_of(strew_dtype complex_type) {
  return strew_find_dtype(STREW_KIND_FLOAT, strew_dtype_bytes(complex_type) / 2);
}

STREW_INLINE void add_imaginary_zeros(char *restrict to, const char *restrict reals, int64_t count,
                                      int64_t part_bytes) {
  for (int64_t i = 0; i < count; i++) {
    store_bits(to, 2 * i, part_bytes, load_bits(reals, i, part_bytes));
    store_bits(to, 2 * i + 1, part_bytes, 0);
  }
}

static void convert_piece_to_complex(char *to, strew_dtype to_type, const char *from,
                                     strew_dtype from_type, int64_t count) {
  char reals[PIECE * sizeof(double)];
  convert_real_piece(reals, part_of(to_type), from, from_type, count);
  if (to_type == STREW_COMPLEX64) {
    add_imaginary_zeros(to, reals, count, sizeof(float));
  } else {
    add_imaginary_zeros(to, reals, count, sizeof(double));
  }
}

bool strew_convert_elements(char *to, strew_dtype to_type, const char *from, strew_dtype from_type,
                            int64_t count) {
  assert(strew_converts(from_type, to_type));
  if (strew_is_complex(from_type)) {
    to_type = part_of(to_type);
    from_type = part_of(from_type);
    count *= 2;
  }
  bool fits = true;
  for (int64_t done = 0; done < count; done += PIECE) {
    char *piece_to = to + done * strew_dtype_bytes(to_type);
    const char *piece_from = from + done * strew_dtype_bytes(from_type);
    int64_t piece_count = strew_min(PIECE, count - done);
    if (strew_is_complex(to_type)) {
      convert_piece_to_complex(piece_to, to_type, piece_from, from_type, piece_count);
    } else {
      fits &= convert_real_piece(piece_to, to_type, piece_from, from_type, piece_count);
    }
  }
  return fits;
}

/* ---- Byte order ---- */

typedef uint16_t vector16 __attribute__((vector_size(16)));
typedef uint32_t vector32 __attribute__((vector_size(16)));
typedef uint64_t vector64 __attribute__((vector_size(16)));

/* Swaps up to one vector of words. It uses shifts because baseline x86 cannot shuffle bytes. */
STREW_INLINE void swap_vector(char *to, const char *from, int64_t bytes, int64_t width) {
  vector16 v = {0};
  memcpy(&v, from, (size_t)bytes);
  v = v << 8 | v >> 8;
  if (width >= 4) v = (vector16)((vector32)v << 16 | (vector32)v >> 16);
  if (width >= 8) v = (vector16)((vector64)v << 32 | (vector64)v >> 32);
  memcpy(to, &v, (size_t)bytes);
}

STREW_INLINE void swap_words(char *to, const char *from, int64_t bytes, int64_t width) {
  const int64_t step = sizeof(vector16);
  int64_t at = 0;
  for (; at + step <= bytes; at += step) swap_vector(to + at, from + at, step, width);
  for (; at < bytes; at += width) swap_vector(to + at, from + at, width, width);
}

/* Returns the width of the fields if they are all reversed and all of one width, and otherwise 0.
 */
static int64_t common_width(const strew_byte_order *order, int64_t element_bytes) {
  int64_t width = order->reversed[0];
  for (int64_t at = 0; width && at < element_bytes; at += width) {
    if (order->reversed[at] != width) return 0;
  }
  return width;
}

static void swap_fields(char *element, int64_t element_bytes, const strew_byte_order *order) {
  for (int64_t at = 0; at < element_bytes; at++) {
    for (int64_t low = at, high = at + order->reversed[at] - 1; low < high; low++, high--) {
      char byte = element[low];
      element[low] = element[high];
      element[high] = byte;
    }
  }
}

void strew_swap_elements(char *to, const char *from, int64_t count, int64_t element_bytes,
                         const strew_byte_order *order) {
  int64_t width = common_width(order, element_bytes), bytes = count * element_bytes;
  if (width == 2) {
    swap_words(to, from, bytes, 2);
  } else if (width == 4) {
    swap_words(to, from, bytes, 4);
  } else if (width == 8) {
    swap_words(to, from, bytes, 8);
  } else {
    if (to != from && count > 0) memcpy(to, from, (size_t)bytes);
    if (!strew_is_swapped(order)) return;
    for (int64_t i = 0; i < count; i++) swap_fields(to + i * element_bytes, element_bytes, order);
  }
}
