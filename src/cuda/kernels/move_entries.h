/* Copies one slice for each entry, in no particular order. */
#ifndef STREW_CUDA_KERNELS_MOVE_ENTRIES_H
#define STREW_CUDA_KERNELS_MOVE_ENTRIES_H

#include "cuda/exec/writes.h"
#include "cuda/index/entries.h"

namespace strew {

/* Copies from the target to the values. A dropped entry gets the problem's fill. */
void gather_entries(Writes &writes, const Job &job, const Entries &entries);

/* Copies from the values to the target. */
void store_entries(Writes &writes, const Job &job, const Entries &entries);

/* Sets every cell that an entry reaches to `element`, which is on the host. */
void fill_entries(Writes &writes, const Job &job, const Entries &entries, const void *element);

} // namespace strew

#endif
