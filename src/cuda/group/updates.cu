#include "cuda/group/updates.h"

namespace strew {
namespace {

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
Updates arrange_edges(Device &device, const Job &job, Groups groups) {
  const strew_term &rows = *job.problem.source;
  ArrangeEdges<Weight> arrange = {};
  arrange.groups = groups;
  arrange.rows = Index(rows, job.check.word());
  arrange.rows_stride = rows.operand->strides[0];
  arrange.arranged_rows = device.allocate_words(groups.updates, rows.extent);
  if (has_plain_weights(job.problem)) {
    arrange.weights = job.problem.weights;
    arrange.weights_stride = edge_weights_stride(job.problem);
    arrange.weights_are_aligned =
        (reinterpret_cast<uintptr_t>(arrange.weights) | arrange.weights_stride) % sizeof(Weight) ==
        0;
    arrange.arranged_weights = device.allocate<Weight>(groups.updates);
  }
  device.launch(groups.updates, arrange);
  groups.slots = arrange.arranged_rows;
  return {groups, {job.problem.values, rows.stride, rows.extent}, arrange.arranged_weights};
}

} // namespace

Updates arrange_updates(Device &device, const Job &job, const Groups &groups) {
  if (!job.problem.source) return {groups, job.layout.slots, nullptr};
  if (job.problem.dtype == STREW_FLOAT64) return arrange_edges<double>(device, job, groups);
  return arrange_edges<float>(device, job, groups);
}

bool has_plain_weights(const strew_problem &problem) {
  return problem.weights && !problem.positions && strew_dtype_bytes(problem.dtype) >= 4 &&
         std::none_of(problem.loops, problem.loops + problem.independent,
                      [](const strew_loop &loop) { return loop.weights != 0; });
}

} // namespace strew
