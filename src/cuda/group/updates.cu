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
  const strew_term &rows = job.problem.source->index;
  assert(job.layout.slice.element_bytes == sizeof(Weight));
  ArrangeEdges<Weight> arrange = {};
  arrange.groups = groups;
  arrange.rows = Index(rows, job.check.word());
  arrange.rows_stride = rows.operand->strides[0];
  arrange.arranged_rows = device.allocate_words(groups.updates, rows.extent);
  if (const strew_view *weights = job.problem.source->weights) {
    arrange.weights = weights->data;
    arrange.weights_stride = weights->strides[0];
    arrange.weights_are_aligned =
        (reinterpret_cast<uintptr_t>(weights->data) | weights->strides[0]) % sizeof(Weight) == 0;
    arrange.arranged_weights = device.allocate<Weight>(groups.updates);
  }
  device.launch(groups.updates, arrange);
  groups.slots = arrange.arranged_rows;
  return {groups, {job.problem.values, rows.stride, rows.extent}, arrange.arranged_weights};
}

} // namespace

Updates arrange_updates(Device &device, const Job &job, const Groups &groups) {
  if (!job.problem.source) return {groups, job.layout.slots, nullptr};
  if (job.problem.dtype == STREW_FLOAT32) return arrange_edges<float>(device, job, groups);
  if (job.problem.dtype == STREW_FLOAT64) return arrange_edges<double>(device, job, groups);
  fail(device.env, STREW_ERROR_TYPE, "the CUDA back end cannot propagate %s",
       strew_dtype_name(job.problem.dtype));
}

} // namespace strew
