/* The loops of the signed integers. Their sums and products wrap just as unsigned ones do, and so
 * take the unsigned loops. */
#include "cpu/kernels/common.h"

#define WRAPPING (COMBINE_BIT(SUM) | COMBINE_BIT(PRODUCT))

#define NAME int8
#define ELEMENT int8_t
#define STEPS int8
#define SKIPPED WRAPPING
#include "cpu/kernels/loops.inc"

#define STEPS int8
#define ACCUMULATOR int8_t
#include "cpu/kernels/accumulator.inc"

#define NAME int16
#define ELEMENT int16_t
#define STEPS int16
#define SKIPPED WRAPPING
#include "cpu/kernels/loops.inc"

#define STEPS int16
#define ACCUMULATOR int16_t
#include "cpu/kernels/accumulator.inc"

#define NAME int32
#define ELEMENT int32_t
#define STEPS int32
#define SKIPPED WRAPPING
#include "cpu/kernels/loops.inc"

#define STEPS int32
#define ACCUMULATOR int32_t
#include "cpu/kernels/accumulator.inc"

#define NAME int64
#define ELEMENT int64_t
#define STEPS int64
#define SKIPPED WRAPPING
#include "cpu/kernels/loops.inc"

#define STEPS int64
#define ACCUMULATOR int64_t
#include "cpu/kernels/accumulator.inc"

#define NAME int128
#define ELEMENT strew_int128
#define STEPS int128
#define IS_RARE
#include "cpu/kernels/loops.inc"

#define STEPS int128
#define ACCUMULATOR strew_int128
#include "cpu/kernels/accumulator.inc"

#define STEPS votes
#define ACCUMULATOR int64_t
#include "cpu/kernels/accumulator.inc"

#define NAME int64
#define ELEMENT int64_t
#define ACCUMULATOR int64_t
#define STEPS int64
#include "cpu/kernels/tallies.inc"

#define NAME int128
#define ELEMENT strew_int128
#define ACCUMULATOR strew_int128
#define STEPS int128
#define IS_RARE
#include "cpu/kernels/tallies.inc"
