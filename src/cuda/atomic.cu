/* Reductions by atomics, where the order of the updates cannot matter or need not. */
#include <limits>

#include "cuda/move.h"
#include "cuda/rules.h"
#include "cuda/strategies.h"

namespace strew {
namespace {

/* An atomic add, min or max of 32 or 64 bits. */
template <class Word>
struct Operation {
  using Signed = std::make_signed_t<Word>;
  using Real = std::conditional_t<sizeof(Word) == 4, float, double>;
  static constexpr Word kSign = Word{1} << (8 * sizeof(Word) - 1);
  static constexpr Word kInfinity = (kSign - 1) >> (std::numeric_limits<Real>::digits - 1)
                                                       << (std::numeric_limits<Real>::digits - 1);

  explicit Operation(const strew_problem &problem)
      : adds(problem.reduce == STREW_ADD),
        largest(problem.reduce == STREW_MAX),
        is_float(is_float_or_complex(problem.dtype)),
        is_signed(strew_is_signed(problem.dtype)),
        identity(find_identity()) {}

  bool adds;
  bool largest;
  bool is_float;
  bool is_signed;
  Word identity; /* leaves no trace: for a float sum it is -0 */

  Word find_identity() const {
    if (adds) return is_float ? kSign : 0;
    if (is_float) return largest ? kInfinity | kSign : kInfinity;
    return (largest ? 0 : ~Word{0}) ^ (is_signed ? kSign : 0);
  }

  /* `cell` holds no NaN that this did not put there. */
  STREW_KERNEL void apply(Word *cell, Word value) const {
    if (adds && is_float) {
      platform::atomic_add(reinterpret_cast<Real *>(cell), bit_cast<Real>(value));
    } else if (adds) {
      platform::atomic_add(cell, value);
    } else if (!is_float) {
      select(cell, value, is_signed, largest);
    } else {
      /* Positive floats are ordered as signed integers, and negative ones in reverse as unsigned
       * integers. A NaN becomes the one that lies beyond the winning infinity. */
      if ((value & ~kSign) > kInfinity) value = largest ? ~kSign : ~Word{0};
      const bool is_positive = !(value & kSign);
      select(cell, value, is_positive, largest == is_positive);
    }
  }

  STREW_KERNEL void apply_to_table(char *cell, Word value) const {
    if (is_float && !adds) {
      /* Keeps the table's own NaNs. A stale read is safe, since a cell moves only one way. */
      const FloatExtreme<Plain<Real>> rule = {{}, {}, largest};
      if (!rule.replaces(load<Real>(cell), bit_cast<Real>(value))) return;
    }
    apply(reinterpret_cast<Word *>(cell), value);
  }

  STREW_KERNEL static void select(Word *cell, Word value, bool as_signed, bool larger) {
    auto *signed_cell = reinterpret_cast<Signed *>(cell);
    if (as_signed && larger) return platform::atomic_max(signed_cell, static_cast<Signed>(value));
    if (as_signed) return platform::atomic_min(signed_cell, static_cast<Signed>(value));
    if (larger) return platform::atomic_max(cell, value);
    platform::atomic_min(cell, value);
  }
};

/* The updates of a job, a strip at a time. */
struct Items {
  Items(const Job &job, const Sites &own_sites, int64_t strip_bytes)
      : sites(own_sites),
        strips(job.layout.slice.cut(strip_bytes)),
        spread(strips.spread(sites.count, kValues, job.layout.slots.step)),
        cells(job.layout.keys),
        values(job.layout.slots) {}

  Sites sites;
  Strips strips;
  Spread spread;
  Numbering cells;
  Numbering values;

  template <class Strip>
  struct Fetched {
    Sites::Fetched site;
    int64_t strip;
    Strip value;
  };

  template <class Strip>
  STREW_KERNEL Fetched<Strip> fetch(int64_t item) const {
    const Spread::Place place = spread.at(item);
    const Sites::Fetched site = sites.fetch(place.row);
    const char *value = values[site.slot] + strips.nest.at(place.strip).of[kValues];
    return {site, place.strip, load<Strip>(value)};
  }

  STREW_KERNEL char *cell(int64_t key, int64_t strip) const {
    return cells[key] + strips.nest.at(strip).of[kTable];
  }
};

/* Each block reduces into a direct-mapped cache, whose lines go to the first cell that asks. A
 * small table fits whole. In a large one, a hot cell asks early, and so stays out of global memory,
 * where atomics on one address take turns. */
template <class Word>
struct CachedAtomics {
  static constexpr int kThreads = 256;
  static constexpr int kLines = 16384 / sizeof(Word);
  enum Phase { kClear, kUpdate, kFlush, kPhases };

  struct Shared {
    uint32_t tags[kLines]; /* a cell's number plus one, or 0 */
    Word values[kLines];
  };

  struct Local {
    int64_t begin;
    int64_t end;
  };

  Items items;
  Operation<Word> operation;
  Spread cell_numbers;
  bool caches; /* every cell's number fits a tag */
  int64_t task_items;
  int64_t task_count;

  STREW_KERNEL int64_t tasks() const { return task_count; }

  STREW_KERNEL int64_t begin(int64_t task, int /*thread*/, Local &local) const {
    local = {task * task_items, smaller((task + 1) * task_items, items.spread.count)};
    return kPhases;
  }

  STREW_KERNEL void step(int64_t phase, int thread, Shared &shared, const Local &local) const {
    if (phase == kUpdate) return update(thread, shared, local);
    for (int line = thread; line < kLines; line += kThreads) {
      if (phase == kClear) {
        shared.tags[line] = 0;
        shared.values[line] = operation.identity;
      } else if (shared.tags[line] != 0) {
        const Spread::Place place = cell_numbers.at(shared.tags[line] - 1);
        operation.apply_to_table(items.cell(place.row, place.strip), shared.values[line]);
      }
    }
  }

  STREW_KERNEL void update(int thread, Shared &shared, const Local &local) const {
    constexpr int kBatch = kThreads * kLoadsInFlight;
    for (int64_t first = local.begin + thread; first < local.end; first += kBatch) {
      Items::Fetched<Word> batch[kLoadsInFlight];
      STREW_UNROLL
      for (int j = 0; j < kLoadsInFlight; j++) {
        batch[j] = items.fetch<Word>(smaller(first + j * kThreads, local.end - 1));
      }
      STREW_UNROLL
      for (int j = 0; j < kLoadsInFlight; j++) {
        if (first + j * kThreads < local.end) apply(batch[j], shared);
      }
    }
  }

  STREW_KERNEL void apply(const Items::Fetched<Word> &item, Shared &shared) const {
    const int64_t key = items.sites.key(item.site);
    if (key < 0) return;
    if (caches) {
      const auto tag = static_cast<uint32_t>(key * items.strips.count + item.strip + 1);
      const uint32_t owner = platform::atomic_compare_swap(&shared.tags[tag % kLines], 0, tag);
      if (owner == 0 || owner == tag) {
        return operation.apply(&shared.values[tag % kLines], item.value);
      }
    }
    operation.apply_to_table(items.cell(key, item.strip), item.value);
  }
};

struct VectorAtomics {
  Items items;

  STREW_KERNEL void operator()(int64_t thread) const {
    const auto item = items.fetch<Pack<float, 4>>(thread);
    const int64_t key = items.sites.key(item.site);
    if (key < 0) return;
    platform::atomic_add_four(reinterpret_cast<float *>(items.cell(key, item.strip)),
                              item.value.items);
  }
};

template <class Word>
Sites start(Job &job, const Operation<Word> &operation) {
  const Sites sites = job.sites();
  job.check_indices(sites);
  job.start_writing();
  if (!job.problem.include_self) fill_sites(job, sites, &operation.identity);
  return sites;
}

template <class Word>
void run_as(Job &job) {
  const Thresholds &thresholds = job.call.thresholds;
  const Operation<Word> operation(job.problem);
  const Items items(job, start(job, operation), sizeof(Word));
  const bool caches = items.cells.count < thresholds.narrow_words / items.strips.count;
  const int64_t task_items =
      std::max(thresholds.smallest_task, divide_up(items.spread.count, thresholds.most_blocks));
  const int64_t tasks = divide_up(items.spread.count, task_items);
  const Spread cell_numbers(caches ? items.cells.count : 1, items.strips.count, false);
  job.call.launch_blocks(
      tasks, CachedAtomics<Word>{items, operation, cell_numbers, caches, task_items, tasks});
}

bool adds_in_any_order(const strew_problem &problem) {
  return problem.reduce == STREW_ADD && problem.any_order && !problem.source;
}

} // namespace

bool can_run_atomic(const Job &job) {
  const strew_problem &problem = job.problem;
  const Slice &slice = job.layout.slice;
  if (problem.source || problem.positions || strew_is_complex(problem.dtype)) return false;
  if (slice.item_bytes < 4 || slice.widest_strip() < slice.item_bytes) return false;
  return problem.reduce == STREW_MIN || problem.reduce == STREW_MAX ||
         (problem.reduce == STREW_ADD && strew_is_integer(problem.dtype)) ||
         adds_in_any_order(problem);
}

void run_atomic(Job &job) {
  if (job.layout.slice.item_bytes == 4) return run_as<uint32_t>(job);
  run_as<uint64_t>(job);
}

bool can_run_vector_atomic(const Job &job) {
  return job.problem.dtype == STREW_FLOAT32 && adds_in_any_order(job.problem) &&
         job.layout.slice.widest_strip() == kVectorBytes;
}

void run_vector_atomic(Job &job) {
  const Items items(job, start(job, Operation<uint32_t>(job.problem)), kVectorBytes);
  job.call.launch(items.spread.count, VectorAtomics{items});
}

} // namespace strew
