/* Any scatter: the entries are sorted by key, and then each group is reduced in order. */
#include "cuda/group/bin_sort.h"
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

/* It has no entries yet, but for their count. */
GroupRequest request_of(const Job &job) {
  const strew_problem &problem = job.problem;
  GroupRequest request = {};
  request.entries.count = job.layout.entries();
  request.key_count = job.layout.keys.count;
  request.slot_count = job.layout.slots.count;
  request.may_drop = std::any_of(problem.terms, problem.terms + problem.term_count, can_drop);
  request.dense = suits_dense_groups(job);
  if (source_can_drop(problem)) {
    const strew_term &source = *problem.source;
    request.filter = {Index(source, nullptr), source.operand->strides[0]};
    request.may_drop = true;
  }
  return request;
}

bool sorted_takes_check(const Job &job) { return suits_bin_sort(job.thresholds, request_of(job)); }

Prepared prepare_sorted(Device &device, const Job &job, const Entries &entries) {
  GroupRequest request = request_of(job);
  request.entries = entries;
  if (!job.check.is_handed_over())
    return reduce_groups(device, job, sort_into_groups(device, request));
  const Verdict verdict = job.check.verdict(device);
  const uint64_t *guard = nullptr;
  Prepared prepared = reduce_groups(device, job, bin_sort(device, request, &verdict, &guard));
  prepared.guard = guard;
  return prepared;
}

} // namespace

const Strategy kSorted = {"sorted", can_run_sorted, prepare_sorted, EntryOrder::kAsInMemory,
                          sorted_takes_check};

} // namespace strew
