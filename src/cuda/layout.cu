#include "cuda/layout.h"

#include <numeric>

namespace strew {
namespace {

struct Extent {
  int64_t count;
  int64_t stride;
};

bool moves_index(const strew_loop &loop, int terms) {
  return std::any_of(loop.index, loop.index + terms, [](int64_t stride) { return stride != 0; });
}

int64_t common_step(const std::vector<Extent> &extents) {
  int64_t step = 0;
  for (const Extent &extent : extents) step = std::gcd(step, extent.stride);
  return step;
}

/* Widens the numbering to reach every combination of the extents, and returns their origin. */
int64_t spread_over(Numbering &numbering, const std::vector<Extent> &extents) {
  int64_t origin = 0;
  for (const Extent &extent : extents) {
    const int64_t reach = extent.stride / numbering.step * (extent.count - 1);
    numbering.count += std::abs(reach);
    origin += std::max<int64_t>(-reach, 0);
  }
  numbering.first -= origin * numbering.step;
  return origin;
}

void number_keys(Layout &layout, const strew_problem &problem) {
  std::vector<Extent> lanes;
  std::vector<Extent> terms;
  for (const strew_loop *loop : layout.lane_loops) lanes.push_back({loop->count, loop->target});
  for (int t = 0; t < problem.term_count; t++) {
    terms.push_back({problem.terms[t].extent, problem.terms[t].stride});
  }
  layout.keys_are_indices = lanes.empty() && terms.size() == 1;
  if (layout.keys_are_indices) {
    layout.keys = {problem.target, terms[0].stride, terms[0].count};
    return;
  }
  const int64_t step = std::gcd(common_step(lanes), common_step(terms));
  layout.keys = {problem.target, step ? step : kVectorBytes, 1};
  layout.lanes_key_origin = spread_over(layout.keys, lanes);
  layout.terms_key_origin = spread_over(layout.keys, terms);
}

void number_slots(Layout &layout, const strew_problem &problem) {
  std::vector<Extent> loops;
  for (const auto *list : {&layout.lane_loops, &layout.ordered_loops}) {
    for (const strew_loop *loop : *list) loops.push_back({loop->count, loop->values});
  }
  layout.slots_are_sites = loops.size() <= 1;
  if (layout.slots_are_sites) {
    layout.slots = {problem.values, loops.empty() ? 0 : loops[0].stride, layout.sites()};
    return;
  }
  const int64_t step = common_step(loops);
  layout.slots = {problem.values, step ? step : kVectorBytes, 1};
  layout.slot_origin = spread_over(layout.slots, loops);
}

uint64_t address_bits(const char *address, int64_t step) {
  return reinterpret_cast<uintptr_t>(address) | static_cast<uint64_t>(step);
}

} // namespace

Layout::Layout(const strew_problem &problem) {
  for (int l = 0; l < problem.loop_count; l++) {
    const strew_loop &loop = problem.loops[l];
    if (loop.ordered) {
      ordered_loops.push_back(&loop);
      steps *= loop.count;
    } else if (moves_index(loop, problem.term_count)) {
      lane_loops.push_back(&loop);
      lanes *= loop.count;
    } else {
      slice.axes.push_back({loop.count, {loop.target, loop.values, loop.target}});
      slice_from_data.axes.push_back({loop.count, {loop.target, loop.values, loop.data}});
    }
  }
  number_keys(*this, problem);
  number_slots(*this, problem);

  for (Slice *each : {&slice, &slice_from_data}) {
    each->item_bytes = strew_dtype_bytes(problem.dtype);
    each->address_bits = address_bits(keys.first, keys.step) |
                         address_bits(slots.first, slots.step) |
                         (problem.source ? problem.source->index.stride : 0);
    each->is_pattern[kValues] = problem.values_on_host;
    each->simplify();
  }
  if (problem.covers_out && problem.data->on_host) {
    slice_from_data.is_pattern[kInitial] = true;
  } else if (problem.covers_out) {
    slice_from_data.address_bits |= address_bits(problem.data->data, problem.terms[0].data_stride);
  }
}

} // namespace strew
