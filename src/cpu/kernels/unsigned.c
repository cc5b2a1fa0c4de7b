/* The loops of the unsigned integers and bool. */
#include "cpu/kernels/common.h"

#define NAME truth
#define ELEMENT uint8_t
#define STEPS truth
#define IS_BOOL
#include "cpu/kernels/loops.inc"

#define STEPS truth
#define ACCUMULATOR uint8_t
#include "cpu/kernels/accumulator.inc"

#define NAME uint8
#define ELEMENT uint8_t
#define STEPS uint8
#include "cpu/kernels/loops.inc"

#define STEPS uint8
#define ACCUMULATOR uint8_t
#include "cpu/kernels/accumulator.inc"

#define NAME uint16
#define ELEMENT uint16_t
#define STEPS uint16
#include "cpu/kernels/loops.inc"

#define STEPS uint16
#define ACCUMULATOR uint16_t
#include "cpu/kernels/accumulator.inc"

#define NAME uint32
#define ELEMENT uint32_t
#define STEPS uint32
#include "cpu/kernels/loops.inc"

#define STEPS uint32
#define ACCUMULATOR uint32_t
#include "cpu/kernels/accumulator.inc"

#define NAME uint64
#define ELEMENT uint64_t
#define STEPS uint64
#include "cpu/kernels/loops.inc"

#define STEPS uint64
#define ACCUMULATOR uint64_t
#include "cpu/kernels/accumulator.inc"

#define NAME uint64
#define ELEMENT uint64_t
#define ACCUMULATOR uint64_t
#define STEPS uint64
#include "cpu/kernels/tallies.inc"
