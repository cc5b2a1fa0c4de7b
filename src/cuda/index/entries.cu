#include "cuda/index/entries.h"

#include "cuda/index/mask.h"

namespace strew {
namespace {

/* Adds what one term contributes to the key of each entry. */
struct AddTerm {
  Nest<1> nest;
  Index index;
  int64_t stride;
  int64_t origin;
  bool is_first;
  int64_t *keys;

  STREW_KERNEL void operator()(int64_t entry) const {
    const int64_t position = index.resolve(index.fetch(nest.at(entry).of[0]));
    const int64_t key = is_first ? origin : keys[entry];
    keys[entry] = position < 0 || key < 0 ? -1 : key + position * stride;
  }
};

struct ResolveAll {
  Entries entries;

  STREW_KERNEL void operator()(int64_t thread) const {
    Entries::Fetched fetched[kLoadsInFlight];
    STREW_UNROLL
    for (int j = 0; j < kLoadsInFlight; j++) {
      fetched[j] = entries.fetch(at_most(nth_item(thread, j), entries.count - 1));
    }
    STREW_UNROLL
    for (const Entries::Fetched &entry : fetched) entries.key(entry);
  }
};

/* Returns the innermost loop first. Lanes are independent, so they can go wherever they let
 * neighbouring threads read neighbouring indices. */
std::vector<const strew_loop *> entry_loops(const Layout &layout, EntryOrder order) {
  std::vector<const strew_loop *> loops = layout.ordered_loops;
  for (const strew_loop *lane : layout.lane_loops) {
    const auto is_inside = [lane, order](const strew_loop *loop) {
      const bool moves_less = std::abs(loop->index[0]) < std::abs(lane->index[0]);
      return moves_less && (order == EntryOrder::kAsInMemory || !loop->ordered);
    };
    loops.insert(std::find_if(loops.begin(), loops.end(), is_inside), lane);
  }
  std::reverse(loops.begin(), loops.end());
  return loops;
}

Index term_index(Device &device, const Job &job, const strew_term &term) {
  return term.index ? Index(term, job.check.word()) : Index(list_mask(device, term));
}

/* One launch for each term keeps the arguments of every kernel small, whatever the rank. */
Index sum_terms(Device &device, const Job &job, const std::vector<const strew_loop *> &loops) {
  const Layout &layout = job.layout;
  auto *keys = device.allocate<int64_t>(layout.entries());
  for (int t = 0; t < job.problem.term_count; t++) {
    const strew_term &term = job.problem.terms[t];
    AddTerm add = {};
    for (const strew_loop *loop : loops) add.nest.wrap(loop->count, {loop->index[t]});
    add.index = term_index(device, job, term);
    add.stride = term.stride / layout.keys.unit;
    add.origin = layout.terms_key_origin;
    add.is_first = t == 0;
    add.keys = keys;
    device.launch(layout.entries(), add);
  }
  return Index(keys);
}

} // namespace

Entries list_entries(Device &device, const Job &job, EntryOrder order) {
  const strew_problem &problem = job.problem;
  const Layout &layout = job.layout;
  const std::vector<const strew_loop *> loops = entry_loops(layout, order);
  const bool is_summed = problem.term_count > 1;
  Entries entries = {};
  entries.count = layout.entries();
  entries.slot_origin = layout.slot_origin;
  entries.key_origin = layout.lanes_key_origin;
  entries.key_stride = 1;
  if (is_summed) {
    entries.index = sum_terms(device, job, loops);
  } else if (problem.term_count == 1) {
    entries.index = term_index(device, job, problem.terms[0]);
    entries.key_origin += layout.terms_key_origin;
    if (!layout.keys_are_indices) entries.key_stride = problem.terms[0].stride / layout.keys.unit;
  }

  int64_t packed_stride = sizeof(int64_t);
  for (const strew_loop *loop : loops) {
    const int64_t key = loop->ordered ? 0 : loop->target / layout.keys.unit;
    const int64_t slot = layout.slots_are_entries ? 1 : loop->values / layout.slots.unit;
    const int64_t index = is_summed ? packed_stride : problem.term_count ? loop->index[0] : 0;
    entries.nest.wrap(loop->count, {key, slot, index});
    if (is_summed) packed_stride *= loop->count;
  }
  return entries;
}

void read_indices(const Device &device, const Entries &entries) {
  device.launch(threads_for(entries.count), ResolveAll{entries});
}

} // namespace strew
