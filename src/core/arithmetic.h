/* The scalar arithmetic of the reductions, shared by every back end. Valid C++ and CUDA.
 * The real rules have no branches, so that loops over them vectorise. */
#ifndef STREW_CORE_ARITHMETIC_H
#define STREW_CORE_ARITHMETIC_H

#include <string.h>

#include "core/rule.h"

__extension__ typedef __int128 strew_int128;

typedef struct strew_complex64 {
  float re, im;
} strew_complex64;

typedef struct strew_complex128 {
  double re, im;
} strew_complex128;

STREW_RULE uint32_t strew_float_bits(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

STREW_RULE float strew_bits_float(uint32_t bits) {
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

STREW_RULE uint64_t strew_double_bits(double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

STREW_RULE double strew_bits_double(uint64_t bits) {
  double x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

/* ---- Halves ---- */

STREW_RULE float strew_widen_bfloat16(uint16_t half) {
  return strew_bits_float((uint32_t)half << 16);
}

STREW_RULE uint16_t strew_narrow_bfloat16(float x) {
  uint32_t bits = strew_float_bits(x);
  uint32_t rounded = bits + 0x7FFFU + ((bits >> 16) & 1U);
  return (uint16_t)((x != x ? bits | 0x400000U : rounded) >> 16);
}

STREW_RULE float strew_widen_float16(uint16_t half) {
  uint32_t magnitude = (uint32_t)(half & 0x7FFFU) << 13;
  /* A subnormal is given a leading one, which an exact subtraction then takes away. */
  uint32_t subnormal = strew_float_bits(strew_bits_float(magnitude + (113U << 23)) - 0x1p-14F);
  uint32_t normal = magnitude + (magnitude >= 31U << 23 ? 224U << 23 : 112U << 23);
  uint32_t sign = (uint32_t)(half & 0x8000U) << 16;
  return strew_bits_float((magnitude < 1U << 23 ? subnormal : normal) | sign);
}

STREW_RULE uint16_t strew_narrow_float16(float x) {
  uint32_t sign = (strew_float_bits(x) >> 16) & 0x8000U;
  uint32_t magnitude = strew_float_bits(x) & 0x7FFFFFFFU;
  /* Floats next to 0.5 are as far apart as float16's subnormals, so this addition rounds. */
  uint32_t subnormal = strew_float_bits(strew_bits_float(magnitude) + 0.5F) - (126U << 23);
  uint32_t normal = (magnitude - (112U << 23) + 0xFFFU + ((magnitude >> 13) & 1U)) >> 13;
  uint32_t huge = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;
  uint32_t finite = magnitude < 113U << 23 ? subnormal : normal;
  return (uint16_t)((magnitude >= 143U << 23 ? huge : finite) | sign);
}

/* ---- Real min and max ----
 *
 * The two comparisons disagree only on a NaN or on zeros of both signs. ORing their answers keeps
 * a NaN and prefers -0; max then ANDs the signs instead. */

STREW_RULE float strew_min_float(float a, float b) {
  return strew_bits_float(strew_float_bits(a < b ? a : b) | strew_float_bits(b < a ? b : a));
}

STREW_RULE float strew_max_float(float a, float b) {
  uint32_t x = strew_float_bits(a > b ? a : b), y = strew_float_bits(b > a ? b : a);
  return strew_bits_float((x | y) ^ ((x ^ y) & 0x80000000U));
}

STREW_RULE double strew_min_double(double a, double b) {
  return strew_bits_double(strew_double_bits(a < b ? a : b) | strew_double_bits(b < a ? b : a));
}

STREW_RULE double strew_max_double(double a, double b) {
  uint64_t x = strew_double_bits(a > b ? a : b), y = strew_double_bits(b > a ? b : a);
  return strew_bits_double((x | y) ^ ((x ^ y) & 0x8000000000000000U));
}

/* ---- Complex min and max ---- */

/* Whether a later value replaces the one that is held. */
STREW_RULE bool strew_complex_replaces(bool largest, double held_re, double held_im, double re,
                                       double im) {
  if (held_re != held_re || held_im != held_im) return false;
  if (re != re || im != im) return true;
  double held = held_re * held_re + held_im * held_im, later = re * re + im * im;
  return largest ? later > held : later < held;
}

/* ---- Integer and bool means; `count` is positive ---- */

STREW_RULE int64_t strew_floor_divide(int64_t sum, int64_t count) {
  return sum / count - (sum % count < 0);
}

STREW_RULE strew_int128 strew_floor_divide_wide(strew_int128 sum, int64_t count) {
  if (sum == (int64_t)sum) return strew_floor_divide((int64_t)sum, count);
  return sum / count - (sum % count < 0);
}

STREW_RULE bool strew_majority(int64_t trues, int64_t count) { return trues > count - trues; }

#endif
