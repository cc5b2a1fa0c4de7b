/* What the kernel sources share. Each is compiled once for each instruction set. */
#ifndef STREW_CPU_KERNELS_COMMON_H
#define STREW_CPU_KERNELS_COMMON_H

#include <assert.h>

#include "arch/simd.h"
#include "core/numbers.h"
#include "cpu/kernels/kernels.h"

/* This marks a function with an argument that each caller makes constant. Instrumented builds do
 * without the copies, which would take them minutes to compile. */
#ifdef STREW_UNSPECIALIZED
#define SPECIALIZED static inline
#else
#define SPECIALIZED static inline __attribute__((always_inline))
#endif

#define JOIN_(a, b) a##_##b
#define JOIN(a, b) JOIN_(a, b)
/* This is the name of something that other files link to. */
#define PER_ISA(name) JOIN(JOIN(strew, name), STREW_KERNEL_ISA)

/* This marks a type that addresses a caller's elements. */
#define UNALIGNED __attribute__((aligned(1), may_alias))

/* In a loop's body, this stops compilers from vectorising the loop or turning it into a call. That
 * would only add code to a loop that is short or strided. */
#define KEEP_SCALAR() __asm__("")

typedef uint16_t unaligned_uint16 UNALIGNED;
typedef uint32_t unaligned_uint32 UNALIGNED;
typedef uint64_t unaligned_uint64 UNALIGNED;
typedef int64_t unaligned_int64 UNALIGNED;

enum { KEYS_PER_LINE = STREW_LINE_BYTES / sizeof(int64_t) };

typedef enum loop_form { FORM_SCALARS, FORM_ROWS, FORM_GRID, FORM_RUNS } loop_form;

/* Has its top bit set unless 0 <= key < extent. Vectors lack a fast unsigned comparison. */
STREW_INLINE key_vector out_of_range(key_vector keys, int64_t extent) {
  return keys | ((uint64_t)extent - 1 - keys);
}

/* A loop over scalars has each key in a register anyway, so a branch costs it less than checking a
 * line of keys with vectors, the widest of which also slow the instructions around them. */
STREW_INLINE bool is_outside(uint64_t row, int64_t count) {
  return __builtin_expect(row >= (uint64_t)count, 0);
}

#endif
