/* Masks: counting their true elements, and listing them. */
#ifndef STREW_CUDA_INDEX_MASK_H
#define STREW_CUDA_INDEX_MASK_H

#include "cuda/exec/device.h"

namespace strew {

int64_t count_mask(Device &device, const strew_view &mask);

/* The list of keys that a mask term stands for, in scratch. */
int64_t *list_mask(Device &device, const strew_term &term);

} // namespace strew

#endif
