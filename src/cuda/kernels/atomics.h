/* Applies updates with atomics, which is right only if the problem may be reordered. */
#ifndef STREW_CUDA_KERNELS_ATOMICS_H
#define STREW_CUDA_KERNELS_ATOMICS_H

#include "cuda/index/entries.h"
#include "cuda/kernels/rules.h"

namespace strew {

using AtomicFormats = Formats<Int32, Int64, UInt32, UInt64, Float32, Float64>;

inline bool can_use_atomics(const Job &job) {
  const strew_problem &problem = job.problem;
  const strew_combine combine = problem.reduction->combine;
  const Slice &slice = job.layout.slice;
  const bool has_instruction =
      combine == STREW_COMBINE_SUM || combine == STREW_COMBINE_MIN || combine == STREW_COMBINE_MAX;
  return has_instruction && only_combines(*problem.reduction) &&
         strew_may_reorder(problem.reduction, problem.dtype, problem.any_order) &&
         AtomicFormats::find(format_of(problem), [](auto /*format*/) {}) && !problem.source &&
         !problem.positions && slice.widest_strip() >= slice.element_bytes;
}

/* An atomic sum, min or max. The type is a run-time value, so one kernel serves each width. */
template <class Word>
struct Atomic {
  using Signed = std::make_signed_t<Word>;
  using Float = std::conditional_t<sizeof(Word) == 4, Float32, Float64>;
  using Real = typename Float::Element;
  static constexpr Word kSign = Word{1} << (8 * sizeof(Word) - 1);

  strew_combine combine;
  bool is_float;
  bool is_signed;
  Word identity = 0;

  explicit Atomic(const strew_problem &problem)
      : combine(problem.reduction->combine),
        is_float(strew_has_kind(problem.dtype, STREW_KIND_FLOAT)),
        is_signed(strew_is_signed(problem.dtype)) {
    [[maybe_unused]] bool has_identity = false;
    static_cast<void>(AtomicFormats::find(format_of(problem), [&](auto format) {
      typename decltype(format)::Accumulator value = {};
      if constexpr (sizeof value == sizeof identity) {
        has_identity = format.identity(combine, &value);
        std::memcpy(&identity, &value, sizeof identity);
      }
    }));
    assert(has_identity);
  }

  /* Any NaN in `cell` must have come from this function. */
  STREW_KERNEL void apply(Word *cell, Word value) const {
    if (combine == STREW_COMBINE_SUM) return add(cell, value);
    assert(combine == STREW_COMBINE_MIN || combine == STREW_COMBINE_MAX);
    const bool largest = combine == STREW_COMBINE_MAX;
    if (!is_float) return select(cell, value, is_signed, largest);
    /* Positive floats are ordered as signed integers, and negative ones in reverse as unsigned
     * integers. A NaN must always win, so it is replaced by the NaN that is last in that order. */
    const Real real = bit_cast<Real>(value);
    if (real != real) value = largest ? ~kSign : ~Word{0}; // NOLINT(misc-redundant-expression)
    const bool is_positive = !(value & kSign);
    select(cell, value, is_positive, largest == is_positive);
  }

  /* The target may hold any NaN, so a float min or max looks before it writes. A stale read is
   * safe, since a cell moves in only one direction. */
  STREW_KERNEL void apply_to_target(char *cell, Word value) const {
    if (is_float && combine != STREW_COMBINE_SUM &&
        !replaces<Float>(combine, load<Real>(cell), bit_cast<Real>(value))) {
      return;
    }
    apply(reinterpret_cast<Word *>(cell), value);
  }

  STREW_KERNEL void add(Word *cell, Word value) const {
    if (is_float) {
      platform::atomic_add(reinterpret_cast<Real *>(cell), bit_cast<Real>(value));
    } else {
      platform::atomic_add(cell, value);
    }
  }

  STREW_KERNEL static void select(Word *cell, Word value, bool as_signed, bool larger) {
    auto *signed_cell = reinterpret_cast<Signed *>(cell);
    if (as_signed && larger) return platform::atomic_max(signed_cell, static_cast<Signed>(value));
    if (as_signed) return platform::atomic_min(signed_cell, static_cast<Signed>(value));
    if (larger) return platform::atomic_max(cell, value);
    platform::atomic_min(cell, value);
  }
};

/* The updates of a job, where an item is one strip of one entry. */
struct Items {
  Items(const Job &job, const Entries &own_entries, int64_t strip_bytes)
      : entries(own_entries),
        strips(job.layout.slice.cut(strip_bytes)),
        map(strips.map(entries.count, kValues, job.layout.slots.unit)),
        cells(job.layout.keys),
        values(job.layout.slots) {
    assert(strips.aligned);
  }

  Entries entries;
  Strips strips;
  ThreadMap map;
  Numbering cells;
  Numbering values;

  template <class Strip>
  struct Fetched {
    Entries::Fetched entry;
    int64_t strip;
    Strip value;
  };

  template <class Strip>
  STREW_KERNEL Fetched<Strip> fetch(int64_t item) const {
    const ThreadMap::Place place = map.at(item);
    const Entries::Fetched entry = entries.fetch(place.row);
    const char *value = values[entry.slot] + strips.nest.at(place.strip).of[kValues];
    return {entry, place.strip, load<Strip>(value)};
  }

  STREW_KERNEL char *cell(int64_t key, int64_t strip) const {
    return cells[key] + strips.nest.at(strip).of[kTarget];
  }
};

} // namespace strew

#endif
