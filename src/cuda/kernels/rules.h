/* A reduction as a kernel applies it. The arithmetic is that of core/steps.inc.
 *
 * A rule turns an Element into an Accumulator with `lift`, joins an earlier and a later Accumulator
 * with `combine`, and turns the total of `count` members back into an Element with `finish`. */
#ifndef STREW_CUDA_KERNELS_RULES_H
#define STREW_CUDA_KERNELS_RULES_H

#include "cuda/kernels/formats.h"

namespace strew {

/* This rule runs every reduction, including one that the back end has never heard of. It picks the
 * steps at run time, so a new reduction adds no kernel. All threads take the same branches. */
template <class Format>
struct AnyRule {
  using Element = typename Format::Element;
  using Accumulator = typename Format::Accumulator;
  static constexpr bool kFindsPositions = false;
  static constexpr bool kPicksSteps = true;
  static constexpr bool kWeighs = false;

  strew_lift lift_step;
  strew_combine combine_step;
  strew_finish finish_step;

  explicit AnyRule(const strew_reduction &reduction)
      : lift_step(reduction.lift), combine_step(reduction.combine), finish_step(reduction.finish) {}

  STREW_KERNEL Accumulator lift(Element member, int64_t /*position*/) const {
    return Format::lift(lift_step, Format::widen(member));
  }
  STREW_KERNEL Accumulator combine(Accumulator earlier, Accumulator later) const {
    return Format::combine(combine_step, earlier, later);
  }
  STREW_KERNEL Element finish(Accumulator total, int64_t count) const {
    assert(count > 0);
    return Format::narrow(Format::finish(finish_step, total, count));
  }
};

/* Sums and means treat the two parts of a complex number as two real numbers. */
inline bool is_sum_or_mean(const strew_reduction &reduction) {
  return reduction.lift == STREW_LIFT_VALUE && reduction.combine == STREW_COMBINE_SUM &&
         (reduction.finish == STREW_FINISH_TOTAL || reduction.finish == STREW_FINISH_MEAN);
}

/* Float sums are the common case, so they get kernels with no branch in the inner loop. */
template <class Format>
struct SumRule : AnyRule<Format> {
  using typename AnyRule<Format>::Element;
  using typename AnyRule<Format>::Accumulator;
  static constexpr bool kPicksSteps = false;

  explicit SumRule(const strew_reduction &reduction) : AnyRule<Format>(reduction) {
    assert(is_sum_or_mean(reduction));
  }

  STREW_KERNEL Accumulator lift(Element member, int64_t /*position*/) const {
    return Format::widen(member);
  }
  STREW_KERNEL Accumulator combine(Accumulator earlier, Accumulator later) const {
    return Format::combine(STREW_COMBINE_SUM, earlier, later);
  }
};

/* Each update is first multiplied by its weight. Weights take registers, so others go without. */
template <class Rule>
struct Weighted : Rule {
  static constexpr bool kWeighs = true;
};

/* Whether `later` takes the place of `earlier` in a real min or max. The first NaN stays. */
template <class Format, class Number = typename Format::Accumulator>
STREW_KERNEL bool replaces(strew_combine step, Number earlier, Number later) {
  assert(step == STREW_COMBINE_MIN || step == STREW_COMBINE_MAX);
  using Bits = Unit<sizeof(Number)>;
  const Number best = step == STREW_COMBINE_MAX
                          ? Format::combine(STREW_COMBINE_MAX, earlier, later)
                          : Format::combine(STREW_COMBINE_MIN, earlier, later);
  const bool is_nan = earlier != earlier; // NOLINT(misc-redundant-expression)
  return !is_nan && bit_cast<Bits>(best) != bit_cast<Bits>(earlier);
}

/* A real min or max, with the first position that holds it. */
template <class Format>
struct PositionRule {
  using Element = typename Format::Element;
  struct Accumulator {
    typename Format::Accumulator value;
    int64_t position;
  };
  static constexpr bool kFindsPositions = true;
  static constexpr bool kPicksSteps = true;
  static constexpr bool kWeighs = false;

  strew_combine combine_step;

  explicit PositionRule(const strew_reduction &reduction) : combine_step(reduction.combine) {
    assert(strew_is_extreme(&reduction));
  }

  STREW_KERNEL Accumulator lift(Element member, int64_t position) const {
    return {Format::widen(member), position};
  }
  STREW_KERNEL Accumulator combine(Accumulator earlier, Accumulator later) const {
    return replaces<Format>(combine_step, earlier.value, later.value) ? later : earlier;
  }
  STREW_KERNEL Element finish(Accumulator best, int64_t /*count*/) const {
    return Format::narrow(best.value);
  }
};

/* Whether the combined members are the result, so that a target can hold a running total. */
inline bool only_combines(const strew_reduction &reduction) {
  return reduction.lift == STREW_LIFT_VALUE && reduction.finish == STREW_FINISH_TOTAL;
}

/* Calls `visit` with the rule of a float or complex problem, or returns false if it has none. */
template <class Visit>
[[nodiscard]] bool find_inexact_rule(const strew_problem &problem, Visit visit) {
  const strew_reduction &reduction = *problem.reduction;
  FormatName name = format_of(problem);
  if (is_sum_or_mean(reduction)) {
    if (strew_is_complex(name.dtype)) {
      name.dtype = strew_find_dtype(STREW_KIND_FLOAT, strew_dtype_bytes(name.dtype) / 2);
      name.accumulator = strew_accumulator_of(&reduction, name.dtype);
    }
    return FloatFormats::find(name,
                              [&](auto format) { visit(SumRule<decltype(format)>(reduction)); });
  }
  const auto visit_any = [&](auto format) { visit(AnyRule<decltype(format)>(reduction)); };
  return FloatFormats::find(name, visit_any) || ComplexFormats::find(name, visit_any);
}

} // namespace strew

#endif
