/* Every read: each entry copies its slice of the target. */
#include "cuda/kernels/move_entries.h"
#include "cuda/strategies/strategy.h"

namespace strew {
namespace {

bool can_run_gather(const Job &job) { return job.problem.gathers; }

Prepared prepare_gather(Device & /*device*/, const Job &job, const Entries &entries) {
  Prepared prepared;
  gather_entries(prepared.writes, job, entries);
  return prepared;
}

} // namespace

const Strategy kGather = {"gather", can_run_gather, prepare_gather};

} // namespace strew
