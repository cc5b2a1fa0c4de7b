/* Which loops serve which type and reduction. */
#include "cpu/kernels/common.h"

extern const strew_type_kernels PER_ISA(truth), PER_ISA(int8), PER_ISA(int16), PER_ISA(int32),
    PER_ISA(int64), PER_ISA(uint8), PER_ISA(uint16), PER_ISA(uint32), PER_ISA(uint64),
    PER_ISA(float16), PER_ISA(bfloat16), PER_ISA(float32), PER_ISA(float64), PER_ISA(complex64),
    PER_ISA(complex128);
extern const strew_type_kernels PER_ISA(truth_sum), PER_ISA(int8_sum), PER_ISA(int16_sum),
    PER_ISA(int32_sum), PER_ISA(int64_sum), PER_ISA(uint8_sum), PER_ISA(uint16_sum),
    PER_ISA(uint32_sum), PER_ISA(uint64_sum);
extern const strew_key_kernels PER_ISA(keys);
extern const strew_bin_kernels PER_ISA(bins);
extern const strew_list_kernels PER_ISA(lists);
void PER_ISA(warm)(const char *at, int64_t bytes);
void PER_ISA(copy)(strew_plane to, strew_plane from, int64_t rows, int64_t width,
                   int64_t item_bytes, bool streams);

static const struct {
  const strew_type_kernels *own;
  const strew_type_kernels *exact_sum; /* for a mean, where the type's own sum wraps */
} by_dtype[] = {[STREW_BOOL] = {&PER_ISA(truth), &PER_ISA(truth_sum)},
                [STREW_INT8] = {&PER_ISA(int8), &PER_ISA(int8_sum)},
                [STREW_INT16] = {&PER_ISA(int16), &PER_ISA(int16_sum)},
                [STREW_INT32] = {&PER_ISA(int32), &PER_ISA(int32_sum)},
                [STREW_INT64] = {&PER_ISA(int64), &PER_ISA(int64_sum)},
                [STREW_UINT8] = {&PER_ISA(uint8), &PER_ISA(uint8_sum)},
                [STREW_UINT16] = {&PER_ISA(uint16), &PER_ISA(uint16_sum)},
                [STREW_UINT32] = {&PER_ISA(uint32), &PER_ISA(uint32_sum)},
                [STREW_UINT64] = {&PER_ISA(uint64), &PER_ISA(uint64_sum)},
                [STREW_FLOAT16] = {&PER_ISA(float16), NULL},
                [STREW_BFLOAT16] = {&PER_ISA(bfloat16), NULL},
                [STREW_FLOAT32] = {&PER_ISA(float32), NULL},
                [STREW_FLOAT64] = {&PER_ISA(float64), NULL},
                [STREW_COMPLEX64] = {&PER_ISA(complex64), NULL},
                [STREW_COMPLEX128] = {&PER_ISA(complex128), NULL}};

static const strew_type_kernels *const by_width[] = {[1] = &PER_ISA(uint8),
                                                     [2] = &PER_ISA(uint16),
                                                     [4] = &PER_ISA(float32),
                                                     [8] = &PER_ISA(float64),
                                                     [16] = &PER_ISA(complex128)};

static const strew_type_kernels *for_reduction(strew_dtype dtype, strew_reduce reduce,
                                               strew_op *op) {
  *op = reduce == STREW_MEAN ? STREW_OP_ADD : (strew_op)reduce;
  if (reduce == STREW_ASSIGN) return by_width[strew_dtype_bytes(dtype)];
  if (reduce == STREW_MEAN && by_dtype[dtype].exact_sum) return by_dtype[dtype].exact_sum;
  if (reduce == STREW_ADD || reduce == STREW_MUL) {
    if (dtype == STREW_BOOL) *op = reduce == STREW_ADD ? STREW_OP_MAX : STREW_OP_MIN;
    if (strew_is_signed(dtype)) dtype += STREW_UINT8 - STREW_INT8;
  }
  return by_dtype[dtype].own;
}

#define QUOTE_(name) #name
#define QUOTE(name) QUOTE_(name)

const strew_kernels PER_ISA(kernels) = {
    QUOTE(STREW_KERNEL_ISA), &PER_ISA(keys), &PER_ISA(lists), &PER_ISA(bins),
    PER_ISA(copy),           PER_ISA(warm),  for_reduction};
