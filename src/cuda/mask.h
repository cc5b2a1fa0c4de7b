/* Masks: counting their true elements, and listing them. */
#ifndef STREW_CUDA_MASK_H
#define STREW_CUDA_MASK_H

#include "cuda/call.h"

namespace strew {

int64_t count_mask(Call &call, const strew_view &mask);

/* The list of keys that a mask term stands for, in scratch. */
const int64_t *list_mask(Call &call, const strew_term &term);

} // namespace strew

#endif
