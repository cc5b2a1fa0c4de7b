/* Groups in two launches, where a sort of the whole takes eight or more: the entries go into bins
 * by the high bits of their keys, and a block finishes each bin. */
#ifndef STREW_CUDA_GROUP_BIN_SORT_H
#define STREW_CUDA_GROUP_BIN_SORT_H

#include "cuda/group/groups.h"

namespace strew {

bool suits_bin_sort(const Thresholds &thresholds, const GroupRequest &request);

/* If `verdict` is not NULL, the kernels see to the check, and `*guard` is then set to a guard. */
Groups bin_sort(Device &device, const GroupRequest &request, const Verdict *verdict,
                const uint64_t **guard);

} // namespace strew

#endif
