/* Signed integers: only what differs from the unsigned ones. */
#include "cpu/kernels/integer_rules.h"

#define NAME int8
#define INTEGER int8_t
#define LOWEST INT8_MIN
#define HIGHEST INT8_MAX
#define INTEGER_OPS ORDER_OPS
#define SUM int64_t
#include "cpu/kernels/integer.inc"

#define NAME int16
#define INTEGER int16_t
#define LOWEST INT16_MIN
#define HIGHEST INT16_MAX
#define INTEGER_OPS ORDER_OPS
#define SUM int64_t
#include "cpu/kernels/integer.inc"

#define NAME int32
#define INTEGER int32_t
#define LOWEST INT32_MIN
#define HIGHEST INT32_MAX
#define INTEGER_OPS ORDER_OPS
#define SUM strew_int128
#include "cpu/kernels/integer.inc"

#define NAME int64
#define INTEGER int64_t
#define LOWEST INT64_MIN
#define HIGHEST INT64_MAX
#define INTEGER_OPS ORDER_OPS
#define SUM strew_int128
#include "cpu/kernels/integer.inc"
