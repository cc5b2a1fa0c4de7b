/* The strategies that group the sites by key, and then give each group one owner. */
#include "cuda/move.h"
#include "cuda/plan.h"
#include "cuda/reduction.h"
#include "cuda/rules.h"
#include "cuda/strategies.h"

namespace strew {
namespace {

/* Puts propagate's rows and weights in the order of the groups, once for all the strips. */
template <class Weight>
struct ArrangeEdges {
  Groups groups;
  Index rows;
  int64_t rows_stride;
  const char *weights;
  int64_t weights_stride;
  bool weights_are_aligned;
  Words arranged_rows;
  Weight *arranged_weights;

  STREW_KERNEL void operator()(int64_t update) const {
    const int64_t edge = groups.slot(update);
    const int64_t row = rows.resolve(rows.fetch(edge * rows_stride));
    arranged_rows.set(update, row < 0 ? 0 : row);
    if (!weights) return;
    arranged_weights[update] = load<Weight>(weights + edge * weights_stride, weights_are_aligned);
  }
};

template <class Weight>
Updates arrange_edges(const Job &job, Groups groups) {
  const strew_term &rows = job.problem.source->index;
  ArrangeEdges<Weight> arrange = {};
  arrange.groups = groups;
  arrange.rows = job.lookup_rows();
  arrange.rows_stride = rows.operand->strides[0];
  arrange.arranged_rows = job.call.allocate_words(groups.updates, rows.extent);
  if (const strew_view *weights = job.problem.source->weights) {
    arrange.weights = weights->data;
    arrange.weights_stride = weights->strides[0];
    arrange.weights_are_aligned =
        (reinterpret_cast<uintptr_t>(weights->data) | weights->strides[0]) % sizeof(Weight) == 0;
    arrange.arranged_weights = job.call.allocate<Weight>(groups.updates);
  }
  job.call.launch(groups.updates, arrange);
  groups.slots = arrange.arranged_rows;
  return {groups, {job.problem.values, rows.stride, rows.extent}, arrange.arranged_weights};
}

Updates updates_of(const Job &job, const Groups &groups) {
  if (!job.problem.source) return {groups, job.layout.slots, nullptr};
  return job.problem.dtype == STREW_FLOAT32 ? arrange_edges<float>(job, groups)
                                            : arrange_edges<double>(job, groups);
}

void reduce_groups(Job &job, const Groups &groups) {
  const strew_problem &problem = job.problem;
  const Updates updates = updates_of(job, groups);
  job.note_indices_checked();
  if (groups.dense) job.offer_to_copy();
  if (problem.reduce == STREW_ASSIGN && !problem.source) return assign_last_of_each(job, groups);
  if (rounds(problem)) return fold_rounding(job, updates);
  if (is_float_or_complex(problem.dtype)) return fold_selecting(job, updates);
  fold_integers(job, updates);
}

/* Dense groups save launches and a separate copy, but take a binary search for every key. */
bool suits_dense_groups(const Job &job) {
  const Layout &layout = job.layout;
  const Thresholds &thresholds = job.call.thresholds;
  const bool searches_dominate = layout.slice_bytes() < thresholds.wide_slice_bytes &&
                                 layout.keys.count > thresholds.many_lanes &&
                                 layout.keys.count > layout.sites() / kSitesPerSearch;
  return can_be_dense(layout.keys.count, layout.sites()) && !searches_dominate;
}

bool lookup_can_drop(const strew_problem &problem) {
  return problem.source && can_drop(problem.source->index);
}

} // namespace

void run_sorted(Job &job) {
  const strew_problem &problem = job.problem;
  GroupRequest request = {job.sites(),
                          {},
                          job.layout.keys.count,
                          job.layout.slots.count,
                          std::any_of(problem.terms, problem.terms + problem.term_count, can_drop),
                          suits_dense_groups(job)};
  if (lookup_can_drop(problem)) {
    request.filter = {job.lookup_rows(), problem.source->index.operand->strides[0]};
    request.may_drop = true;
  }
  reduce_groups(job, sort_into_groups(job.call, request));
}

bool can_run_planned(const Job &job) {
  const Layout &layout = job.layout;
  const strew_plan *plan = layout.keys_are_indices ? job.problem.terms[0].plan : nullptr;
  return plan && layout.slots_are_sites && layout.sites() == plan->count &&
         !lookup_can_drop(job.problem);
}

void run_planned(Job &job) { reduce_groups(job, groups_of(*job.problem.terms[0].plan)); }

} // namespace strew
