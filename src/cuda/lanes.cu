/* Sums and products with so many independent lanes that each can be one thread's plain loop. */
#include "cuda/rules.h"
#include "cuda/strategies.h"

namespace strew {
namespace {

template <class Rule>
struct WalkLane {
  using Item = typename Rule::Item;

  Sites sites;
  Strips strips;
  Spread spread;
  Numbering cells;
  Numbering values;
  int64_t lanes;
  Rule rule;

  STREW_KERNEL void operator()(int64_t thread) const {
    const Spread::Place place = spread.at(thread);
    const Nest<kOperands>::Offsets at = strips.nest.at(place.strip);
    for (int64_t first = place.row; first < sites.count; first += lanes * kLoadsInFlight) {
      Sites::Fetched batch[kLoadsInFlight];
      Item items[kLoadsInFlight];
      STREW_UNROLL
      for (int j = 0; j < kLoadsInFlight; j++) {
        batch[j] = sites.fetch(smaller(first + j * lanes, sites.count - 1));
        items[j] = load<Item>(values[batch[j].slot] + at.of[kValues], strips.aligned);
      }
      STREW_UNROLL
      for (int j = 0; j < kLoadsInFlight; j++) {
        const int64_t key = first + j * lanes < sites.count ? sites.key(batch[j]) : -1;
        if (key >= 0) apply(cells[key] + at.of[kTable], items[j]);
      }
    }
  }

  STREW_KERNEL void apply(char *cell, Item item) const {
    const auto held = rule.lift(load<Item>(cell, strips.aligned), 0);
    store(cell, rule.finish(rule.combine(held, rule.lift(item, 0)), 2), strips.aligned);
  }
};

} // namespace

bool can_run_lanes(const Job &job) {
  const strew_problem &problem = job.problem;
  /* The running result lives in the table, which has no room for a count or for extra bits. */
  const bool needs_more = problem.reduce == STREW_MEAN || strew_is_half(problem.dtype);
  return rounds(problem) && problem.include_self && !problem.source &&
         (!needs_more || job.layout.steps == 1);
}

void run_lanes(Job &job) {
  const Layout &layout = job.layout;
  const Sites sites = job.sites(Job::kLanesInnermost);
  job.check_indices(sites);
  job.start_writing();
  with_rounding_rule(job.problem, [&](auto rule) {
    using Kernel = WalkLane<decltype(rule)>;
    const Strips strips = layout.slice.cut(sizeof(typename Kernel::Item));
    const Spread spread = strips.spread(layout.lanes, kValues, layout.slots.step);
    job.call.launch(spread.count,
                    Kernel{sites, strips, spread, layout.keys, layout.slots, layout.lanes, rule});
  });
}

} // namespace strew
