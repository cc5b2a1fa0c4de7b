#include "cuda/exec/layout.h"

#include "core/key_space.h"

namespace strew {
namespace {

struct Axis {
  int64_t length;
  int64_t stride;
};

/* Numbers all the slices that the axes reach from `base`. */
Numbering number_slices(char *base, const std::vector<Axis> &axes) {
  strew_key_space space = {0, 1, 0};
  for (const Axis &axis : axes) space.unit = strew_gcd(space.unit, axis.stride);
  /* If no axis moves, any unit will do, and this one does not lower the alignment. */
  if (space.unit == 0) space.unit = kVectorBytes;
  for (const Axis &axis : axes) strew_key_space_add(&space, axis.length, axis.stride);
  return {base - space.origin * space.unit, space.unit, space.count};
}

/* The part of a numbering's origin that is due to these axes. */
int64_t origin_of(const std::vector<Axis> &axes, const Numbering &numbering) {
  strew_key_space space = {numbering.unit, 1, 0};
  for (const Axis &axis : axes) strew_key_space_add(&space, axis.length, axis.stride);
  return space.origin;
}

void number_keys(Layout &layout, const strew_problem &problem) {
  std::vector<Axis> lanes;
  std::vector<Axis> terms;
  for (const strew_loop *loop : layout.lane_loops) lanes.push_back({loop->count, loop->target});
  for (int t = 0; t < problem.term_count; t++) {
    terms.push_back({problem.terms[t].extent, problem.terms[t].stride});
  }
  layout.keys_are_indices = lanes.empty() && terms.size() == 1;
  if (layout.keys_are_indices) {
    layout.keys = {problem.target, terms[0].stride, terms[0].length};
    return;
  }
  std::vector<Axis> axes = lanes;
  axes.insert(axes.end(), terms.begin(), terms.end());
  layout.keys = number_slices(problem.target, axes);
  layout.lanes_key_origin = origin_of(lanes, layout.keys);
  layout.terms_key_origin = origin_of(terms, layout.keys);
}

void number_slots(Layout &layout, char *values) {
  std::vector<Axis> axes;
  for (const auto *loops : {&layout.lane_loops, &layout.ordered_loops}) {
    for (const strew_loop *loop : *loops) axes.push_back({loop->count, loop->values});
  }
  layout.slots_are_entries = axes.size() <= 1;
  if (layout.slots_are_entries) {
    layout.slots = {values, axes.empty() ? 0 : axes[0].stride, layout.entries()};
    return;
  }
  layout.slots = number_slices(values, axes);
  layout.slot_origin = origin_of(axes, layout.slots);
}

/* Whether the keys have no gaps, and number the data's slices as they do the target's. */
bool mirrors_target(const Layout &layout, const strew_problem &problem) {
  const auto is_mirrored = [](const strew_loop *lane) { return lane->data == lane->target; };
  return layout.keys.count * layout.slice.count() == problem.out->count &&
         problem.terms[0].data_stride == problem.terms[0].stride && !problem.data->on_host &&
         std::all_of(layout.lane_loops.begin(), layout.lane_loops.end(), is_mirrored);
}

uint64_t address_bits(const char *address, int64_t stride) {
  return reinterpret_cast<uintptr_t>(address) | static_cast<uint64_t>(stride);
}

} // namespace

Layout::Layout(const strew_problem &problem, char *values) {
  for (int l = 0; l < problem.loop_count; l++) {
    const strew_loop &loop = problem.loops[l];
    if (loop.ordered) {
      ordered_loops.push_back(&loop);
      entries_per_lane *= loop.count;
    } else if (strew_loop_moves_index(&loop, problem.term_count)) {
      lane_loops.push_back(&loop);
      lanes *= loop.count;
    } else {
      slice.loops.push_back(loop);
    }
  }
  number_keys(*this, problem);
  number_slots(*this, values);

  slice.element_bytes = strew_dtype_bytes(problem.dtype);
  slice.address_bits = address_bits(keys.first, keys.unit) | address_bits(slots.first, slots.unit) |
                       (problem.source ? problem.source->stride : 0);
  slice.is_pattern[kValues] = problem.values_on_host;

  can_copy_data =
      problem.data && problem.covers_out && (keys_are_indices || mirrors_target(*this, problem));
  if (can_copy_data) {
    slice_from_data = slice;
    slice_from_data.is_pattern[kData] = problem.data->on_host;
    if (!problem.data->on_host) {
      data = {problem.data->data + (keys.first - problem.target),
              keys_are_indices ? problem.terms[0].data_stride : keys.unit, keys.count};
      slice_from_data.address_bits |= address_bits(data.first, data.unit);
    }
    slice_from_data.simplify();
  }
  for (strew_loop &loop : slice.loops) loop.data = loop.target;
  slice.simplify();
}

} // namespace strew
