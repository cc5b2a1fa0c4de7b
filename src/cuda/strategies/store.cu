/* Assignment in which every entry stores its slice, in no particular order. */
#include "cuda/kernels/move_entries.h"
#include "cuda/strategies/strategy.h"

namespace strew {
namespace {

/* The order cannot matter if no two entries meet, or if those that meet bring the same value. */
bool can_run_store(const Job &job) {
  const strew_problem &problem = job.problem;
  const auto &ordered = job.layout.ordered_loops;
  const bool is_one_mask = problem.term_count == 1 && !problem.terms[0].index &&
                           problem.terms[0].mask.count == job.layout.entries_per_lane;
  const bool updates_are_alike = std::all_of(
      ordered.begin(), ordered.end(), [](const strew_loop *loop) { return loop->values == 0; });
  return only_copies(problem) && (is_one_mask || updates_are_alike);
}

Prepared prepare_store(Device & /*device*/, const Job &job, const Entries &entries) {
  Prepared prepared;
  store_entries(prepared.writes, job, entries);
  return prepared;
}

} // namespace

const Strategy kStore = {"store", can_run_store, prepare_store};

} // namespace strew
