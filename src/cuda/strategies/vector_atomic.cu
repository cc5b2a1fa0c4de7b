/* Float32 sums with one atomic for every four elements. */
#include "cuda/kernels/atomics.h"
#include "cuda/kernels/move_entries.h"
#include "cuda/strategies/strategy.h"

namespace strew {
namespace {

struct VectorAtomics {
  Items items;

  STREW_KERNEL void operator()(int64_t thread) const {
    const auto item = items.fetch<Pack<float, 4>>(thread);
    const int64_t key = items.entries.key(item.entry);
    if (key < 0) return;
    platform::atomic_add_four(reinterpret_cast<float *>(items.cell(key, item.strip)),
                              item.value.elements);
  }
};

bool can_run_vector_atomic(const Job &job) {
  return can_use_atomics(job) && job.problem.dtype == STREW_FLOAT32 &&
         job.problem.reduction->combine == STREW_COMBINE_SUM &&
         job.layout.slice.widest_strip() == kVectorBytes;
}

Prepared prepare_vector_atomic(Device & /*device*/, const Job &job, const Entries &entries) {
  const Atomic<uint32_t> atomic(job.problem);
  const Items items(job, entries, kVectorBytes);
  Prepared prepared;
  if (!job.problem.include_self) fill_entries(prepared.writes, job, entries, &atomic.identity);
  prepared.writes.add(items.map.count, VectorAtomics{items});
  return prepared;
}

} // namespace

const Strategy kVectorAtomic = {"vector_atomic", can_run_vector_atomic, prepare_vector_atomic};

} // namespace strew
