/* Compiles the fold of a problem that is not plain: a thread for each cell takes its members in
 * order. There is one kernel for each accumulator, which picks types and steps at run time. */
#include "core/widen.h"
#include "cuda/kernels/launch_fold.h"

namespace strew {
namespace {

/* One of the values or of the results, whose width only the host's problem knows. */
struct Access {
  strew_dtype dtype;
  int64_t bytes;
  bool aligned;

  STREW_KERNEL uint64_t load_bits(const char *from) const {
    if (bytes == 1) return load<uint8_t>(from);
    if (bytes == 2) return load<uint16_t>(from, aligned);
    return bytes == 4 ? load<uint32_t>(from, aligned) : load<uint64_t>(from, aligned);
  }

  template <class Number>
  STREW_KERNEL Number widened(const char *from) const {
    if constexpr (std::is_class_v<Number>) {
      return load<Number>(from, aligned);
    } else if constexpr (std::is_same_v<Number, float>) {
      return strew_widen_to_float32(dtype, load_bits(from));
    } else if constexpr (std::is_same_v<Number, double>) {
      return strew_widen_to_float64(dtype, load_bits(from));
    } else {
      return static_cast<Number>(strew_widen_to_int128(dtype, load_bits(from)));
    }
  }

  template <class Number>
  STREW_KERNEL void narrow(char *to, Number result) const {
    if constexpr (std::is_same_v<Number, float>) {
      if (dtype == STREW_FLOAT16) return store(to, strew_narrow_float16(result), aligned);
      if (dtype == STREW_BFLOAT16) return store(to, strew_narrow_bfloat16(result), aligned);
    }
    using Stored = std::conditional_t<std::is_same_v<Number, strew_int128>, uint64_t, Number>;
    store(to, static_cast<Stored>(result), aligned);
  }
};

template <strew_accumulator kIn>
struct FoldTallies {
  using Step = Steps<kIn>;
  using Number = typename Step::Accumulator;

  struct Tally {
    Number total;
    int64_t count;
    int64_t position;
  };

  Updates updates;
  Target target;
  Strips strips;
  ThreadMap map;
  Access values;
  Access results;
  strew_lift lift;
  strew_combine combine;
  strew_finish finish;
  strew_tallying tallying;
  Pattern fill;
  int64_t *positions;

  STREW_KERNEL void operator()(int64_t thread) const {
    const ThreadMap::Place place = map.at(thread);
    const Groups::Span span = updates.groups.span(place.row);
    if (span.is_empty() && !target.copies_data) return;
    const SliceOffsets offsets = strips.nest.at(place.strip);
    char *cell = target.cells[updates.groups.key(place.row, span)] + offsets.of[kTarget];
    const int64_t element = (cell - target.cells.first) / results.bytes;
    const Number centre =
        tallying.centres ? reinterpret_cast<const Number *>(tallying.centres)[element] : Number{};
    const Tally tally = tally_of(span, offsets.of[kValues], centre);
    if (tally.count == 0) {
      for (int64_t i = 0; i < results.bytes; i++) cell[i] = fill.bytes[i];
    } else if (lift == STREW_LIFT_ONE) {
      store(cell, tally.count, results.aligned);
    } else {
      results.narrow(cell,
                     Step::finish_about(finish, tally.total, tally.count, tallying.ddof, centre));
      if (positions) positions[element] = tally.position;
    }
  }

  STREW_KERNEL Tally tally_of(Groups::Span span, int64_t offset, Number centre) const {
    Tally tally = {};
    for (int64_t first = span.begin; first < span.end; first += kLoadsInFlight) {
      int64_t slots[kLoadsInFlight];
      Number members[kLoadsInFlight];
      STREW_UNROLL
      for (int j = 0; j < kLoadsInFlight; j++) {
        slots[j] = updates.groups.slot(at_most(first + j, span.end - 1));
      }
      STREW_UNROLL
      for (int j = 0; j < kLoadsInFlight; j++) {
        members[j] = values.widened<Number>(updates.values[slots[j]] + offset);
      }
      STREW_UNROLL
      for (int j = 0; j < kLoadsInFlight; j++) {
        if (first + j >= span.end || (tallying.skips_nan && Step::is_nan(members[j]))) continue;
        take(tally, Step::lift_about(lift, members[j], centre), slots[j]);
      }
    }
    return tally;
  }

  STREW_KERNEL void take(Tally &tally, Number member, int64_t position) const {
    const bool is_first = tally.count++ == 0;
    if (is_first || (positions && Step::beats(combine == STREW_COMBINE_MAX, member, tally.total))) {
      tally.position = position;
    }
    tally.total = is_first ? member : Step::combine(combine, tally.total, member);
  }
};

Access access_of(strew_dtype dtype, const Numbering &slices, const Slice &slice,
                 int64_t strew_loop::*stride) {
  uint64_t bits = reinterpret_cast<uintptr_t>(slices.first) | static_cast<uint64_t>(slices.unit);
  for (const strew_loop &loop : slice.loops) bits |= loop.*stride;
  const int64_t bytes = strew_dtype_bytes(dtype);
  return {dtype, bytes, bits % bytes == 0};
}

template <strew_accumulator kIn>
bool launch_if_named(const Folding &folding) {
  const auto &[device, job, updates, target, writes] = folding;
  const strew_problem &problem = job.problem;
  if (strew_tally_accumulator(&problem) != kIn) return false;
  const Slice &slice = job.slice_of(target);
  const Strips strips = slice.cut(slice.element_bytes);
  const FoldTallies<kIn> fold = {
      updates,
      target,
      strips,
      strips.map(updates.groups.count, kTarget, target.cells.unit),
      access_of(strew_values_dtype(&problem), updates.values, slice, &strew_loop::values),
      access_of(problem.dtype, target.cells, slice, &strew_loop::target),
      problem.reduction->lift,
      problem.reduction->combine,
      problem.reduction->finish,
      *problem.tallying,
      Pattern(problem.fill, slice.element_bytes),
      problem.positions};
  writes.add(fold.map.count, fold);
  return true;
}

} // namespace

bool fold_tallies(const Folding &folding) {
  return launch_if_named<STREW_IN_FLOAT32>(folding) || launch_if_named<STREW_IN_FLOAT64>(folding) ||
         launch_if_named<STREW_IN_INT64>(folding) || launch_if_named<STREW_IN_UINT64>(folding) ||
         launch_if_named<STREW_IN_INT128>(folding) ||
         launch_if_named<STREW_IN_COMPLEX64>(folding) ||
         launch_if_named<STREW_IN_COMPLEX128>(folding);
}

} // namespace strew
