/* Reduces updates that are in groups, with the kernel that fits the problem. */
#ifndef STREW_CUDA_KERNELS_REDUCE_GROUPS_H
#define STREW_CUDA_KERNELS_REDUCE_GROUPS_H

#include "cuda/exec/writes.h"
#include "cuda/group/groups.h"

namespace strew {

/* The index that made the groups has been read already. */
Prepared reduce_groups(Device &device, const Job &job, const Groups &groups);

} // namespace strew

#endif
