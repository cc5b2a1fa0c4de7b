/* A scatter through a plan, whose groups are reduced with no sort. */
#include "cuda/group/plan.h"
#include "cuda/group/updates.h"
#include "cuda/kernels/reduce_groups.h"
#include "cuda/strategies/strategy.h"

namespace strew {
namespace {

bool can_run_planned(const Job &job) {
  const Layout &layout = job.layout;
  const strew_plan *plan = layout.keys_are_indices ? job.problem.terms[0].plan : nullptr;
  return plan && layout.slots_are_entries && layout.entries() == plan->count &&
         !source_can_drop(job.problem);
}

Prepared prepare_planned(Device &device, const Job &job, const Entries & /*entries*/) {
  return reduce_groups(device, job, groups_of(*job.problem.terms[0].plan));
}

} // namespace

const Strategy kPlanned = {"planned", can_run_planned, prepare_planned};

} // namespace strew
