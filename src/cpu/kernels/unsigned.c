/* Unsigned integers. Their add and mul serve the signed ones too, and the two narrowest copy any
 * element of their width. */
#include "cpu/kernels/integer_rules.h"

#define NAME uint8
#define INTEGER uint8_t
#define LOWEST 0
#define HIGHEST UINT8_MAX
#define INTEGER_OPS (COPY_OPS | RING_OPS | ORDER_OPS)
#define SUM int64_t
#include "cpu/kernels/integer.inc"

#define NAME uint16
#define INTEGER uint16_t
#define LOWEST 0
#define HIGHEST UINT16_MAX
#define INTEGER_OPS (COPY_OPS | RING_OPS | ORDER_OPS)
#define SUM int64_t
#include "cpu/kernels/integer.inc"

#define NAME uint32
#define INTEGER uint32_t
#define LOWEST 0
#define HIGHEST UINT32_MAX
#define INTEGER_OPS (RING_OPS | ORDER_OPS)
#define SUM strew_int128
#include "cpu/kernels/integer.inc"

#define NAME uint64
#define INTEGER uint64_t
#define LOWEST 0
#define HIGHEST UINT64_MAX
#define INTEGER_OPS (RING_OPS | ORDER_OPS)
#define SUM strew_int128
#include "cpu/kernels/integer.inc"
