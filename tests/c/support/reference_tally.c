/* The arithmetic of each reduction. */
#include <math.h>

#include "support/reference.h"

/* A float64 holds more than twice a float32's digits, so a sum, product or quotient of float32
 * values that is rounded first to float64 still rounds to the right float32. */
static double rounded(strew_dtype part, double value) {
  volatile float narrow = (float)value; /* GCC 12 drops this rounding when it vectorises a pair */
  return part == STREW_FLOAT64 ? value : narrow;
}

static bool real_beats(strew_reduce reduce, double value, double held) {
  if (isnan(held) || isnan(value)) return !isnan(held);
  double low = reduce == STREW_MIN ? value : held;
  double high = reduce == STREW_MIN ? held : value;
  return low < high || (low == high && signbit(low) && !signbit(high));
}

static double squared_size(const double parts[2]) {
  return parts[0] * parts[0] + parts[1] * parts[1];
}

static void add_integer(tally *so_far, strew_reduce reduce, wide_int value, int64_t position) {
  bool beats = (reduce == STREW_MIN && value < so_far->integer) ||
               (reduce == STREW_MAX && value > so_far->integer);
  if (so_far->count == 0 || beats) {
    so_far->integer = value;
    so_far->winner = position;
  } else if (reduce == STREW_ADD || reduce == STREW_MEAN) {
    so_far->integer += value;
  } else if (reduce == STREW_MUL) {
    uint64_t wrapped = (uint64_t)so_far->integer * (uint64_t)value;
    so_far->integer = wrapped;
  }
}

static void multiply(double held[2], type_facts type, const double value[2]) {
  double ac = rounded(type.part, held[0] * value[0]);
  double bd = rounded(type.part, held[1] * value[1]);
  double ad = rounded(type.part, held[0] * value[1]);
  double bc = rounded(type.part, held[1] * value[0]);
  held[0] = type.kind == KIND_COMPLEX ? rounded(type.part, ac - bd) : ac;
  held[1] = type.kind == KIND_COMPLEX ? rounded(type.part, ad + bc) : 0;
}

static void add_float(tally *so_far, type_facts type, strew_reduce reduce, const double value[2],
                      int64_t position) {
  double *held = so_far->parts;
  bool beats =
      (reduce == STREW_MIN || reduce == STREW_MAX) &&
      (type.kind == KIND_COMPLEX ? real_beats(reduce, squared_size(value), squared_size(held))
                                 : real_beats(reduce, value[0], held[0]));
  if (so_far->count == 0 || beats) {
    held[0] = value[0];
    held[1] = value[1];
    so_far->winner = position;
  } else if (reduce == STREW_ADD || reduce == STREW_MEAN) {
    held[0] = rounded(type.part, held[0] + value[0]);
    held[1] = rounded(type.part, held[1] + value[1]);
  } else if (reduce == STREW_MUL) {
    multiply(held, type, value);
  }
}

void tally_add(tally *so_far, strew_dtype dtype, strew_reduce reduce, const unsigned char *value,
               int64_t position) {
  type_facts type = facts_of(dtype);
  if (type.kind == KIND_FLOAT || type.kind == KIND_COMPLEX) {
    double parts[2] = {load_real(type.part, value), 0};
    if (type.kind == KIND_COMPLEX) parts[1] = load_real(type.part, value + type.bytes / 2);
    add_float(so_far, type, reduce, parts, position);
  } else {
    add_integer(so_far, reduce, load_integer(dtype, value), position);
  }
  so_far->count++;
}

static wide_int floor_of(wide_int sum, int64_t count) { return sum / count - (sum % count < 0); }

void tally_store(const tally *total, strew_dtype dtype, strew_reduce reduce, unsigned char *out) {
  type_facts type = facts_of(dtype);
  bool mean = reduce == STREW_MEAN;
  if (type.kind == KIND_BOOL) {
    *out = mean ? 2 * total->integer > total->count : total->integer != 0;
  } else if (is_integer_type(dtype)) {
    store_integer(dtype, out, mean ? floor_of(total->integer, total->count) : total->integer);
  } else {
    double divisor = mean ? rounded(type.part, (double)total->count) : 1;
    store_real(type.part, out, rounded(type.part, total->parts[0] / divisor));
    if (type.kind == KIND_COMPLEX) {
      store_real(type.part, out + type.bytes / 2, rounded(type.part, total->parts[1] / divisor));
    }
  }
}
