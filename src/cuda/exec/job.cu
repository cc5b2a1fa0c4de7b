#include "cuda/exec/job.h"

namespace strew {
namespace {

struct Upload {
  Pattern pattern;
  char *to;

  STREW_KERNEL void operator()(int64_t /*thread*/) const { store(to, pattern.on_strip<Vector>(0)); }
};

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
      limits(platform::limits(device.env)),
      check(device, problem),
      layout(problem, values_on_device(device, problem)) {}

Target Job::target(bool visits_every_key) const {
  if (!visits_every_key || !layout.can_copy_data)
    return {layout.keys, layout.keys, Pattern(), false};
  const strew_view &data = *problem.data;
  if (data.on_host) return {layout.keys, {}, Pattern(data.data, layout.slice.element_bytes), true};
  return {layout.keys, layout.data, Pattern(), true};
}

} // namespace strew
