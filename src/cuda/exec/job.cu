#include "cuda/exec/job.h"

#include "cuda/index/reader.h"

namespace strew {
namespace {

struct Upload {
  Pattern pattern;
  char *to;

  STREW_KERNEL void operator()(int64_t /*thread*/) const { store(to, pattern.on_strip<Vector>(0)); }
};

uint64_t *allocate_bad_index_word(Device &device, const strew_problem &problem) {
  const bool is_needed = (problem.source && can_fail(problem.source->index)) ||
                         std::any_of(problem.terms, problem.terms + problem.term_count, can_fail);
  if (!is_needed) return nullptr;
  device.expect_to_wait("to check the indices; use a Plan, or a bounds mode other than \"raise\"");
  return device.allocate_word(0);
}

char *values_on_device(Device &device, const strew_problem &problem) {
  if (!problem.values_on_host) return problem.values;
  const Upload upload = {Pattern(problem.values, strew_dtype_bytes(problem.dtype)),
                         device.allocate<char>(kVectorBytes)};
  device.launch(1, upload);
  return upload.to;
}

} // namespace

Job::Job(Device &device, const strew_problem &own_problem)
    : problem(own_problem),
      thresholds(device.thresholds),
      bad_index(allocate_bad_index_word(device, problem)),
      layout(problem, values_on_device(device, problem)) {}

Target Job::target(bool visits_every_key) const {
  if (!visits_every_key || !layout.can_copy_data)
    return {layout.keys, layout.keys, Pattern(), false};
  const strew_view &data = *problem.data;
  if (data.on_host) return {layout.keys, {}, Pattern(data.data, layout.slice.element_bytes), true};
  return {
      layout.keys, {data.data, problem.terms[0].data_stride, layout.keys.count}, Pattern(), true};
}

} // namespace strew
