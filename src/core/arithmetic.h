/* The scalar arithmetic that both back ends use. This header is valid C++ and CUDA.
 * The functions on real numbers have no branches, so that loops over them vectorise. */
#ifndef STREW_CORE_ARITHMETIC_H
#define STREW_CORE_ARITHMETIC_H

#include <math.h>
#include <string.h>

#include "core/numbers.h"
#include "core/reduction.h"

__extension__ typedef __int128 strew_int128;
__extension__ typedef unsigned __int128 strew_uint128;

/* Kernels read a caller's elements through these, whatever type the caller gave that memory. */
typedef struct __attribute__((may_alias)) strew_complex64 {
  float re, im;
} strew_complex64;

typedef struct __attribute__((may_alias)) strew_complex128 {
  double re, im;
} strew_complex128;

STREW_INLINE uint32_t strew_float_bits(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

STREW_INLINE float strew_bits_float(uint32_t bits) {
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

STREW_INLINE uint64_t strew_double_bits(double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

STREW_INLINE double strew_bits_double(uint64_t bits) {
  double x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

/* ---- Halves ---- */

STREW_INLINE float strew_widen_bfloat16(uint16_t half) {
  return strew_bits_float((uint32_t)half << 16);
}

STREW_INLINE uint16_t strew_narrow_bfloat16(float x) {
  uint32_t bits = strew_float_bits(x);
  uint32_t rounded = bits + 0x7FFFU + ((bits >> 16) & 1U);
  return (uint16_t)((x != x ? bits | 0x400000U : rounded) >> 16);
}

STREW_INLINE float strew_widen_float16(uint16_t half) {
  uint32_t magnitude = (uint32_t)(half & 0x7FFFU) << 13;
  /* A subnormal is given a leading one, which an exact subtraction then takes away. */
  uint32_t subnormal = strew_float_bits(strew_bits_float(magnitude + (113U << 23)) - 0x1p-14F);
  uint32_t normal = magnitude + (magnitude >= 31U << 23 ? 224U << 23 : 112U << 23);
  uint32_t sign = (uint32_t)(half & 0x8000U) << 16;
  return strew_bits_float((magnitude < 1U << 23 ? subnormal : normal) | sign);
}

STREW_INLINE uint16_t strew_narrow_float16(float x) {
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

STREW_INLINE float strew_min_float32(float a, float b) {
  return strew_bits_float(strew_float_bits(a < b ? a : b) | strew_float_bits(b < a ? b : a));
}

STREW_INLINE float strew_max_float32(float a, float b) {
  uint32_t x = strew_float_bits(a > b ? a : b), y = strew_float_bits(b > a ? b : a);
  return strew_bits_float((x | y) ^ ((x ^ y) & 0x80000000U));
}

STREW_INLINE double strew_min_float64(double a, double b) {
  return strew_bits_double(strew_double_bits(a < b ? a : b) | strew_double_bits(b < a ? b : a));
}

STREW_INLINE double strew_max_float64(double a, double b) {
  uint64_t x = strew_double_bits(a > b ? a : b), y = strew_double_bits(b > a ? b : a);
  return strew_bits_double((x | y) ^ ((x ^ y) & 0x8000000000000000U));
}

/* ---- Functions of real floats ---- */

/* GCC does not vectorise signbit of a double. */
STREW_INLINE bool strew_sign_float32(float x) { return (int32_t)strew_float_bits(x) < 0; }
STREW_INLINE bool strew_sign_float64(double x) { return (int64_t)strew_double_bits(x) < 0; }

STREW_INLINE float strew_sqrt_float32(float x) { return __builtin_sqrtf(x); }
STREW_INLINE double strew_sqrt_float64(double x) { return __builtin_sqrt(x); }

#include "core/exp_log.inc"
#define IS_FLOAT64
#include "core/exp_log.inc"

/* ---- Complex min and max ---- */

/* Whether a later value replaces an earlier one. */
STREW_INLINE bool strew_complex_replaces(bool largest, double old_re, double old_im, double re,
                                         double im) {
  if (old_re != old_re || old_im != old_im) return false;
  if (re != re || im != im) return true;
  double earlier = old_re * old_re + old_im * old_im, later = re * re + im * im;
  return largest ? later > earlier : later < earlier;
}

/* ---- Integer means ---- */

/* `count` is positive. */
STREW_INLINE int64_t strew_floor_divide(int64_t sum, int64_t count) {
  int64_t flips = -(int64_t)(sum < 0);
  return strew_quotient(sum ^ flips, count) ^ flips;
}

/* A division of 128 bits is a slow library call, which few sums need. */
STREW_INLINE strew_int128 strew_floor_divide_wide(strew_int128 sum, int64_t count) {
  if (sum == (int64_t)sum) return strew_floor_divide((int64_t)sum, count);
  return sum / count - (sum % count < 0);
}

/* ---- The steps of the reductions, for each strew_accumulator ----
 *
 * Each block defines strew_lift_NAME, strew_combine_NAME, strew_finish_NAME and their relatives. */

#define NAME truth
#define NUMBER uint8_t
#define IS_BOOL
#include "core/steps.inc"

#define NAME votes
#define NUMBER int64_t
#define IS_INTEGER
#define IS_VOTES
#define LOWEST INT64_MIN
#define HIGHEST INT64_MAX
#include "core/steps.inc"

#define NAME int8
#define NUMBER int8_t
#define IS_INTEGER
#define LOWEST INT8_MIN
#define HIGHEST INT8_MAX
#include "core/steps.inc"

#define NAME int16
#define NUMBER int16_t
#define IS_INTEGER
#define LOWEST INT16_MIN
#define HIGHEST INT16_MAX
#include "core/steps.inc"

#define NAME int32
#define NUMBER int32_t
#define IS_INTEGER
#define LOWEST INT32_MIN
#define HIGHEST INT32_MAX
#include "core/steps.inc"

#define NAME int64
#define NUMBER int64_t
#define IS_INTEGER
#define LOWEST INT64_MIN
#define HIGHEST INT64_MAX
#include "core/steps.inc"

#define NAME int128
#define NUMBER strew_int128
#define IS_INTEGER
#define LOWEST (-HIGHEST - 1)
#define HIGHEST ((strew_int128)INT64_MAX << 64 | UINT64_MAX)
#include "core/steps.inc"

#define NAME uint8
#define NUMBER uint8_t
#define IS_INTEGER
#define LOWEST 0
#define HIGHEST UINT8_MAX
#include "core/steps.inc"

#define NAME uint16
#define NUMBER uint16_t
#define IS_INTEGER
#define LOWEST 0
#define HIGHEST UINT16_MAX
#include "core/steps.inc"

#define NAME uint32
#define NUMBER uint32_t
#define IS_INTEGER
#define LOWEST 0
#define HIGHEST UINT32_MAX
#include "core/steps.inc"

#define NAME uint64
#define NUMBER uint64_t
#define IS_INTEGER
#define LOWEST 0
#define HIGHEST UINT64_MAX
#include "core/steps.inc"

#define NAME float32
#define NUMBER float
#define IS_FLOAT
#include "core/steps.inc"

#define NAME float64
#define NUMBER double
#define IS_FLOAT
#include "core/steps.inc"

#define NAME complex64
#define NUMBER strew_complex64
#define IS_COMPLEX
#define PART float
#include "core/steps.inc"

#define NAME complex128
#define NUMBER strew_complex128
#define IS_COMPLEX
#define PART double
#include "core/steps.inc"

#endif
