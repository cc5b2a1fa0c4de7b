/* Any scatter: the entries are sorted by key, and then each group is reduced in order. */
#include "cuda/group/updates.h"
#include "cuda/kernels/reduce_groups.h"
#include "cuda/strategies/strategy.h"

namespace strew {
namespace {

/* Dense groups save launches and a separate copy, but take a binary search for every key. */
bool suits_dense_groups(const Job &job) {
  const Layout &layout = job.layout;
  const Thresholds &thresholds = job.thresholds;
  const bool searches_dominate = layout.slice_bytes() < thresholds.wide_slice_bytes &&
                                 layout.keys.count > thresholds.many_threads &&
                                 layout.keys.count > layout.entries() / kEntriesPerSearch;
  return can_be_dense(layout.keys.count, layout.entries()) && !searches_dominate;
}

bool can_run_sorted(const Job &job) { return !job.problem.gathers; }

Prepared prepare_sorted(Device &device, const Job &job, const Entries &entries) {
  const strew_problem &problem = job.problem;
  GroupRequest request = {};
  request.entries = entries;
  request.key_count = job.layout.keys.count;
  request.slot_count = job.layout.slots.count;
  request.may_drop = std::any_of(problem.terms, problem.terms + problem.term_count, can_drop);
  request.dense = suits_dense_groups(job);
  if (source_can_drop(problem)) {
    const strew_term &source = problem.source->index;
    request.filter = {Index(source, nullptr), source.operand->strides[0]};
    request.may_drop = true;
  }
  return reduce_groups(device, job, sort_into_groups(device, request));
}

} // namespace

const Strategy kSorted = {"sorted", can_run_sorted, prepare_sorted};

} // namespace strew
