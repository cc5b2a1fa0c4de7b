#include "cuda/index/entries.h"

#include "cuda/index/mask.h"

namespace strew {
namespace {

/* Adds what some terms contribute to the key of each entry. More would not fit the arguments. */
struct AddTerms {
  static constexpr int kTerms = 3;

  Nest<kTerms> nest;
  Index indices[kTerms];
  int64_t strides[kTerms];
  int64_t origin;
  Index before; /* It reads the keys so far. */
  Words keys;

  STREW_KERNEL void operator()(int64_t entry) const {
    const Nest<kTerms>::Offsets at = nest.at(entry);
    uint64_t fetched[kTerms];
    STREW_UNROLL
    for (int t = 0; t < kTerms; t++) fetched[t] = indices[t].fetch(at.of[t]);
    int64_t key = before.resolve(before.fetch(entry * (keys.wide ? 8 : 4)));
    bool is_dropped = key < 0;
    STREW_UNROLL
    for (int t = 0; t < kTerms; t++) {
      const int64_t position = indices[t].resolve(fetched[t]);
      is_dropped |= position < 0;
      key += position * strides[t];
    }
    keys.set(entry, !is_dropped ? origin + key : keys.wide ? -1 : int64_t{UINT32_MAX});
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
  return term.index ? Index(term, job.check.word()) : Index(Words{list_mask(device, term), true});
}

Words sum_terms(Device &device, const Job &job, const std::vector<const strew_loop *> &loops) {
  const Layout &layout = job.layout;
  const Words keys = device.allocate_words(layout.entries(), layout.keys.count);
  for (int first = 0; first < job.problem.term_count; first += AddTerms::kTerms) {
    const int count = std::min(job.problem.term_count - first, AddTerms::kTerms);
    AddTerms add = {};
    for (const strew_loop *loop : loops) {
      std::array<int64_t, AddTerms::kTerms> strides = {};
      std::copy_n(loop->index + first, count, strides.begin());
      add.nest.wrap(loop->count, strides);
    }
    for (int t = 0; t < count; t++) {
      const strew_term &term = job.problem.terms[first + t];
      add.indices[t] = term_index(device, job, term);
      add.strides[t] = term.stride / layout.keys.unit;
    }
    add.origin = first == 0 ? layout.terms_key_origin : 0;
    if (first > 0) add.before = Index(keys);
    add.keys = keys;
    device.launch(layout.entries(), add);
  }
  return keys;
}

} // namespace

OuterLanes outer_lanes(const Layout &layout) {
  const OuterLanes none = {1, layout.keys.count};
  if (layout.lane_loops.empty()) return none;
  const strew_loop &outermost = *entry_loops(layout, EntryOrder::kAsInMemory).back();
  const OuterLanes lanes = {outermost.count, outermost.target / layout.keys.unit};
  return lanes.count * lanes.keys >= layout.keys.count ? lanes : none;
}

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
  int64_t packed_stride = 0;
  if (is_summed) {
    const Words keys = sum_terms(device, job, loops);
    entries.index = Index(keys);
    packed_stride = static_cast<int64_t>(keys.word_bytes());
  } else if (problem.term_count == 1) {
    entries.index = term_index(device, job, problem.terms[0]);
    entries.key_origin += layout.terms_key_origin;
    if (!layout.keys_are_indices) entries.key_stride = problem.terms[0].stride / layout.keys.unit;
  }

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
