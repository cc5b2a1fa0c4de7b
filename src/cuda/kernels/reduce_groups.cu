#include "cuda/kernels/reduce_groups.h"

#include "cuda/kernels/launch_fold.h"
#include "cuda/kernels/move.h"

namespace strew {
namespace {

/* A row is a group, which gets its first or its last update. */
struct EndRoute {
  Groups groups;
  Target target;
  Numbering values;
  bool takes_first;

  using Fetched = Groups::Span;

  STREW_KERNEL Fetched fetch(int64_t group) const { return groups.span(group); }

  STREW_KERNEL Transfer transfer(int64_t group, Groups::Span span, const SliceOffsets &at) const {
    if (span.is_empty()) return keep_data(target, group, at);
    return {target.cells[groups.key(group, span)] + at.of[kTarget],
            values[groups.slot(takes_first ? span.begin : span.end - 1)] + at.of[kValues]};
  }
};

bool needs_edges(const strew_problem &problem) {
  return problem.source && (problem.positions || (problem.weights && !has_plain_weights(problem)));
}

bool fold(const Folding &folding, const Groups &groups) {
  if (needs_edges(folding.job.problem)) return fold_edges(folding, groups.slots);
  if (!strew_is_plain(&folding.job.problem)) return fold_tallies(folding);
  if (folding.job.problem.positions) return fold_positions(folding);
  if (folding.updates.weights) return fold_weighted(folding);
  return fold_floats(folding) || fold_integers(folding);
}

} // namespace

Prepared reduce_groups(Device &device, const Job &job, const Groups &groups) {
  const strew_problem &problem = job.problem;
  const Target target = job.target(groups.dense && !needs_edges(problem));
  Prepared prepared;
  prepared.has_read_indices = true;
  prepared.copies_data = target.copies_data;
  const bool takes_first = !strew_is_plain(&problem) && strew_tally_copies(&problem);
  if (takes_first || only_copies(problem)) {
    move(prepared.writes, EndRoute{groups, target, job.layout.slots, takes_first},
         job.slice_of(target), {groups.count, kTarget, target.cells.unit}, target.fill);
  } else if (!fold({device, job, arrange_updates(device, job, groups), target, prepared.writes},
                   groups)) {
    fail(device.env, STREW_ERROR_TYPE, "the CUDA back end has no kernel for the %s of %s",
         problem.reduction->names[0], strew_dtype_name(problem.dtype));
  }
  return prepared;
}

} // namespace strew
