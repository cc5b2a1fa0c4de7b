/* Float sums and products in which one thread applies all the updates of a lane, in order. */
#include "cuda/kernels/rules.h"
#include "cuda/strategies/strategy.h"

namespace strew {
namespace {

template <class Rule>
struct WalkLane {
  using Element = typename Rule::Element;

  Entries entries;
  Strips strips;
  ThreadMap map;
  Numbering cells;
  Numbering values;
  int64_t lanes;
  Rule rule;

  STREW_KERNEL void operator()(int64_t thread) const {
    const ThreadMap::Place place = map.at(thread);
    const SliceOffsets at = strips.nest.at(place.strip);
    for (int64_t first = place.row; first < entries.count; first += lanes * kLoadsInFlight) {
      Entries::Fetched fetched[kLoadsInFlight];
      Element updates[kLoadsInFlight];
      STREW_UNROLL
      for (int j = 0; j < kLoadsInFlight; j++) {
        fetched[j] = entries.fetch(at_most(first + j * lanes, entries.count - 1));
        updates[j] = load<Element>(values[fetched[j].slot] + at.of[kValues], strips.aligned);
      }
      STREW_UNROLL
      for (int j = 0; j < kLoadsInFlight; j++) {
        const int64_t key = first + j * lanes < entries.count ? entries.key(fetched[j]) : -1;
        if (key >= 0) apply(cells[key] + at.of[kTarget], updates[j]);
      }
    }
  }

  STREW_KERNEL void apply(char *cell, Element update) const {
    const auto self = rule.lift(load<Element>(cell, strips.aligned), 0);
    store(cell, rule.finish(rule.combine(self, rule.lift(update, 0)), 2), strips.aligned);
  }
};

/* The running total lives in the target, which has no room for a count or for extra bits. A lane
 * with one entry needs neither. */
bool can_run_lanes(const Job &job) {
  const strew_problem &problem = job.problem;
  const strew_reduction &reduction = *problem.reduction;
  if (!strew_has_kind(problem.dtype, reduction.rounding_kinds)) return false;
  if (!problem.include_self || problem.source || problem.positions) return false;
  bool target_holds_total = false;
  const bool has_rule = find_inexact_rule(problem, [&](auto rule) {
    using Rule = decltype(rule);
    target_holds_total = only_combines(reduction) &&
                         std::is_same_v<typename Rule::Element, typename Rule::Accumulator>;
  });
  return has_rule && (target_holds_total || job.layout.entries_per_lane == 1);
}

Prepared prepare_lanes(Device & /*device*/, const Job &job, const Entries &entries) {
  const Layout &layout = job.layout;
  Prepared prepared;
  [[maybe_unused]] const bool has_rule = find_inexact_rule(job.problem, [&](auto rule) {
    using Kernel = WalkLane<decltype(rule)>;
    const Strips strips = layout.slice.cut(sizeof(typename Kernel::Element));
    const ThreadMap map = strips.map(layout.lanes, kValues, layout.slots.unit);
    prepared.writes.add(
        map.count, Kernel{entries, strips, map, layout.keys, layout.slots, layout.lanes, rule});
  });
  assert(has_rule);
  return prepared;
}

} // namespace

const Strategy kLanes = {"lanes", can_run_lanes, prepare_lanes, EntryOrder::kLanesInnermost};

} // namespace strew
