/* The loops of float16 and bfloat16, which widen each value to float32 as they combine it. */
#include "cpu/kernels/common.h"

#define NAME float16
#define ELEMENT uint16_t
#define STEPS float32
#define ACCUMULATOR float
#define WIDEN widen_float16
#define WIDEN_VECTOR widen_float16s
#define IS_FLOAT
#include "cpu/kernels/loops.inc"

#define NAME bfloat16
#define ELEMENT uint16_t
#define STEPS float32
#define ACCUMULATOR float
#define WIDEN strew_widen_bfloat16
#define WIDEN_VECTOR widen_bfloat16s
#define IS_FLOAT
#include "cpu/kernels/loops.inc"
