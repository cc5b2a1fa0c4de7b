/* Small integer helpers. This header is valid C++. */
#ifndef STREW_CORE_NUMBERS_H
#define STREW_CORE_NUMBERS_H

#include <stdint.h>

#include "core/portable.h"

static inline int64_t strew_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t strew_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t strew_abs(int64_t a) { return a < 0 ? -a : a; }

static inline int64_t strew_clamp(int64_t a, int64_t low, int64_t high) {
  return strew_max(low, strew_min(a, high));
}

/* This is a / b. Many processors take three times as long to divide in 64 bits as in 32. */
STREW_INLINE int64_t strew_quotient(int64_t a, int64_t b) {
  return (uint64_t)(a | b) <= UINT32_MAX ? (int64_t)((uint32_t)a / (uint32_t)b) : a / b;
}

static inline int64_t strew_divide_up(int64_t a, int64_t b) {
  int64_t quotient = strew_quotient(a, b);
  return quotient + (quotient * b != a);
}

static inline int64_t strew_round_up(int64_t a, int64_t b) { return strew_divide_up(a, b) * b; }

/* A product of sizes that stops growing long before sums of them could overflow. No allocation of
 * that size succeeds. */
static inline int64_t strew_mul_saturate(int64_t a, int64_t b) {
  const int64_t most = INT64_C(1) << 58;
  int64_t product;
  return __builtin_mul_overflow(a, b, &product) ? most : strew_min(product, most);
}

/* Where part i starts when `total` things are split evenly into `parts`. */
static inline int64_t strew_part_start(int64_t total, int64_t parts, int64_t i) {
  int64_t each = strew_quotient(total, parts);
  return each * i + strew_min(i, total - each * parts);
}

/* The bits needed to hold each value below `count`. */
static inline int strew_bits_for(int64_t count) {
  return count <= 1 ? 0 : 64 - __builtin_clzll((uint64_t)count - 1);
}

static inline int64_t strew_gcd(int64_t a, int64_t b) {
  while (b != 0) {
    int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return strew_abs(a);
}

#endif
