/* Converts elements to a wider accumulator and back. */
#include "cpu/kernels/common.h"

#define NAME votes
#define ELEMENT uint8_t
#define ACCUMULATOR int64_t
#define WIDEN(byte) ((byte) != 0)
#define CHANGES(byte) ((byte) > 1)
#include "cpu/kernels/conversion.inc"

#define NAME int8
#define ELEMENT int8_t
#define ACCUMULATOR int64_t
#include "cpu/kernels/conversion.inc"

#define NAME uint8
#define ELEMENT uint8_t
#define ACCUMULATOR int64_t
#include "cpu/kernels/conversion.inc"

#define NAME int16
#define ELEMENT int16_t
#define ACCUMULATOR int64_t
#include "cpu/kernels/conversion.inc"

#define NAME uint16
#define ELEMENT uint16_t
#define ACCUMULATOR int64_t
#include "cpu/kernels/conversion.inc"

#define NAME int32
#define ELEMENT int32_t
#define ACCUMULATOR strew_int128
#include "cpu/kernels/conversion.inc"

#define NAME uint32
#define ELEMENT uint32_t
#define ACCUMULATOR strew_int128
#include "cpu/kernels/conversion.inc"

#define NAME int64
#define ELEMENT int64_t
#define ACCUMULATOR strew_int128
#include "cpu/kernels/conversion.inc"

#define NAME uint64
#define ELEMENT uint64_t
#define ACCUMULATOR strew_int128
#include "cpu/kernels/conversion.inc"

/* Converting a NaN may change its bits. */
#define NAME float16
#define ELEMENT uint16_t
#define ACCUMULATOR float
#define WIDEN widen_float16
#define NARROW strew_narrow_float16
#define WIDEN_8(to, from) widen_float16s(8, to, from)
#define NARROW_8 narrow_8_float16s
#define CHANGES(half) (((half)&0x7FFF) > 0x7C00)
#include "cpu/kernels/conversion.inc"

#define NAME bfloat16
#define ELEMENT uint16_t
#define ACCUMULATOR float
#define WIDEN strew_widen_bfloat16
#define NARROW strew_narrow_bfloat16
#define CHANGES(half) (((half)&0x7FFF) > 0x7F80)
#include "cpu/kernels/conversion.inc"
