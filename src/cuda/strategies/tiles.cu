/* Float sums and assignments of scalars, in tiles of the target that fit in shared memory. */
#include "cuda/kernels/rules.h"
#include "cuda/kernels/tile.h"
#include "cuda/strategies/strategy.h"

namespace strew {
namespace {

/* Assignment as a rule. */
template <class Bits>
struct LastRule {
  using Element = Bits;
  using Accumulator = Bits;

  STREW_KERNEL Bits lift(Bits member, int64_t /*position*/) const { return member; }
  STREW_KERNEL Bits combine(Bits /*earlier*/, Bits later) const { return later; }
  STREW_KERNEL Bits finish(Bits total, int64_t /*count*/) const { return total; }
};

/* Calls `visit` with the problem's rule and its identity, or returns false if it has none here. */
template <class Visit>
bool find_tile_rule(const strew_problem &problem, Visit visit) {
  if (problem.source || problem.positions) return false;
  if (only_copies(problem)) {
    const int64_t bytes = strew_dtype_bytes(problem.dtype);
    if (bytes == 2) visit(LastRule<uint16_t>{}, uint16_t{0});
    if (bytes == 4) visit(LastRule<uint32_t>{}, uint32_t{0});
    if (bytes == 8) visit(LastRule<uint64_t>{}, uint64_t{0});
    return bytes == 2 || bytes == 4 || bytes == 8;
  }
  return is_sum_or_mean(*problem.reduction) &&
         FloatFormats::find(format_of(problem), [&](auto format) {
           typename decltype(format)::Accumulator zero = {};
           format.identity(STREW_COMBINE_SUM, &zero);
           visit(SumRule<decltype(format)>(*problem.reduction), zero);
         });
}

bool counts_updates(const Job &job) { return job.problem.reduction->finish == STREW_FINISH_MEAN; }

/* How the target is cut. There are no tiles if they would not fit. */
struct Tiling {
  int64_t tiles = 0;
  int64_t cells = 0;
  int64_t tile_entries = 0; /* Unless it is 0, each tile has this many consecutive entries. */
  int shift = 0;
  int bits = 0;
  int64_t parts = 1;
};

/* Whole lanes need no bins, if there are enough of them to keep the device busy. */
Tiling tile_by_lanes(const Job &job, int64_t most_cells) {
  const int64_t entries = job.layout.entries();
  const int64_t keys = job.layout.keys.count;
  const int64_t most_entries = job.thresholds.tile_entries;
  if (entries <= most_entries && keys <= most_cells) return {1, keys, entries};
  const OuterLanes lanes = outer_lanes(job.layout);
  if (lanes.count == 1 || lanes.keys > most_cells) return {};
  const int64_t lane_entries = entries / lanes.count;
  if (lane_entries > most_entries && lanes.count < job.limits.multiprocessors) return {};
  const int64_t together = strew_clamp(
      std::min(most_entries / lane_entries, most_entries / lanes.keys), 1, most_cells / lanes.keys);
  return {strew_divide_up(lanes.count, together), together * lanes.keys, together * lane_entries};
}

Tiling tile_by_bins(const Job &job, int64_t most_cells) {
  constexpr int kStretchBits = 5; /* A line of the cache holds 32 floats. */
  const int64_t keys = job.layout.keys.count;
  const int64_t wanted = std::max(strew_divide_up(job.layout.entries(), job.thresholds.bin_entries),
                                  strew_divide_up(keys, job.thresholds.tile_entries));
  Tiling tiling;
  tiling.bits = strew_bits_for(std::min({wanted, keys, job.thresholds.most_bins}));
  tiling.shift = std::min(kStretchBits, strew_bits_for(keys) - tiling.bits);
  const int64_t cells = strew_divide_up(keys, int64_t{1} << (tiling.shift + tiling.bits))
                        << tiling.shift;
  tiling.parts = strew_divide_up(cells, most_cells);
  if (tiling.parts > job.thresholds.most_parts) return {};
  tiling.cells = strew_divide_up(cells, tiling.parts);
  tiling.tiles = tiling.parts << tiling.bits;
  return tiling;
}

/* A tile costs time for each of its cells, which must stay in proportion to the updates. */
Tiling tile(const Job &job) {
  const Layout &layout = job.layout;
  const Slice &slice = job.slice_of(job.target(/*visits_every_key=*/true));
  if (slice.count() != 1 || slice.widest_strip() != slice.element_bytes ||
      layout.entries() > INT32_MAX ||
      layout.keys.count >
          std::min<int64_t>(kDenseCellsPerEntry * layout.entries() + kBatchItems, INT32_MAX / 2)) {
    return {};
  }
  int64_t most_cells = 0;
  find_tile_rule(job.problem, [&](auto rule, auto /*identity*/) {
    using Rule = decltype(rule);
    using Kernel = FoldTile<Rule, BinSource<Unit<sizeof(typename Rule::Element)>>>;
    const int64_t room = job.limits.shared_bytes - int64_t{sizeof(typename Kernel::Shared)};
    most_cells =
        std::min(room / Kernel::cell_bytes(counts_updates(job)), job.thresholds.most_tile_cells);
  });
  if (most_cells <= 0) return {};
  const Tiling by_lanes = tile_by_lanes(job, most_cells);
  return by_lanes.tiles ? by_lanes : tile_by_bins(job, most_cells);
}

bool can_run_tiles(const Job &job) { return tile(job).tiles > 0; }

/* Every block must see each bad index, and nothing but the tiles may write a visible output. */
bool tiles_take_check(const Job &job) {
  const Tiling tiling = tile(job);
  const bool sees_all =
      tiling.tile_entries ? tiling.tiles == 1 : job.layout.entries() <= kBinThreads * kBatchItems;
  return sees_all && (!job.problem.data || job.problem.out_is_new || job.layout.can_copy_data);
}

Prepared prepare_tiles(Device &device, const Job &job, const Entries &entries) {
  const Tiling tiling = tile(job);
  const Target target = job.target(/*visits_every_key=*/true);
  const bool counts = counts_updates(job);
  const bool starts_from_data = job.problem.include_self && !only_copies(job.problem);
  Prepared prepared;
  prepared.copies_data = target.copies_data;
  prepared.has_read_indices = tiling.tile_entries == 0;
  find_tile_rule(job.problem, [&](auto rule, auto identity) {
    using Bits = Unit<sizeof(typename decltype(rule)::Element)>;
    const auto add = [&](const auto &source) {
      using Kernel = FoldTile<decltype(rule), std::decay_t<decltype(source)>>;
      prepared.writes.add_blocks(
          {tiling.tiles, static_cast<size_t>(tiling.cells * Kernel::cell_bytes(counts))},
          Kernel{source, rule, identity, target, static_cast<uint32_t>(tiling.cells),
                 starts_from_data, counts, job.check.is_handed_over(), job.check.verdict(device)});
    };
    const ValueFeed<Bits> feed = {entries, job.layout.slots};
    if (tiling.tile_entries) return add(LaneSource<Bits>{feed, tiling.tile_entries});
    device.reserve(bin_bytes(entries.count, sizeof(Bits), tiling.bits), 3);
    add(BinSource<Bits>{fill_bins(device, feed, entries.count, tiling.shift, tiling.bits),
                        static_cast<uint32_t>(tiling.parts)});
  });
  return prepared;
}

} // namespace

const Strategy kTiles = {"tiles", can_run_tiles, prepare_tiles, EntryOrder::kAsInMemory,
                         tiles_take_check};

} // namespace strew
