/* The reductions, one type for each family.
 *
 * A rule turns an Item into its accumulating type Held with `lift`, joins an earlier and a later
 * Held with `combine`, and turns the Held of `count` items back into an Item with `finish`. */
#ifndef STREW_CUDA_RULES_H
#define STREW_CUDA_RULES_H

#include "core/arithmetic.h"
#include "cuda/access.h"

namespace strew {

struct Rule {
  static constexpr bool kRounds = false;     /* `combine` is not associative */
  static constexpr bool kVectorised = false; /* common enough for a second, 16-byte kernel */
  static constexpr bool kLocates = false;    /* Held has a position */
};

/* ---- Real floats ---- */

template <class Real>
struct Plain {
  using Item = Real;
  using Held = Real;
  STREW_KERNEL static Held lift(Item item, int64_t /*position*/) { return item; }
  STREW_KERNEL static Item finish(Held held, int64_t /*count*/) { return held; }
};

struct Float16 {
  using Item = uint16_t;
  using Held = float;
  STREW_KERNEL static Held lift(Item item, int64_t /*position*/) {
    return strew_widen_float16(item);
  }
  STREW_KERNEL static Item finish(Held held, int64_t /*count*/) {
    return strew_narrow_float16(held);
  }
};

struct BFloat16 {
  using Item = uint16_t;
  using Held = float;
  STREW_KERNEL static Held lift(Item item, int64_t /*position*/) {
    return strew_widen_bfloat16(item);
  }
  STREW_KERNEL static Item finish(Held held, int64_t /*count*/) {
    return strew_narrow_bfloat16(held);
  }
};

/* Also complex sums and means, a part at a time. */
template <class Format>
struct FloatSum : Rule, Format {
  using typename Format::Held;
  static constexpr bool kRounds = true;
  static constexpr bool kVectorised = true;
  bool is_mean;

  STREW_KERNEL Held combine(Held a, Held b) const { return a + b; }
  STREW_KERNEL typename Format::Item finish(Held sum, int64_t count) const {
    return Format::finish(is_mean ? sum / static_cast<Held>(count) : sum, count);
  }
};

template <class Format>
struct FloatProduct : Rule, Format {
  using typename Format::Held;
  static constexpr bool kRounds = true;

  STREW_KERNEL Held combine(Held a, Held b) const { return a * b; }
};

STREW_KERNEL float extreme(bool largest, float a, float b) {
  return largest ? strew_max_float32(a, b) : strew_min_float32(a, b);
}

STREW_KERNEL double extreme(bool largest, double a, double b) {
  return largest ? strew_max_float64(a, b) : strew_min_float64(a, b);
}

template <class Format>
struct FloatExtreme : Rule, Format {
  using typename Format::Held;
  static constexpr bool kVectorised = true;
  bool largest;

  STREW_KERNEL Held combine(Held a, Held b) const { return extreme(largest, a, b); }

  STREW_KERNEL bool replaces(Held held, Held later) const {
    using Bits = Unit<sizeof(Held)>;
    const bool is_nan = held != held; // NOLINT(misc-redundant-expression)
    return !is_nan && bit_cast<Bits>(combine(held, later)) != bit_cast<Bits>(held);
  }
};

/* Assignment, for propagate, whose updates must be weighted first. */
template <class Real>
struct Last : Rule, Plain<Real> {
  STREW_KERNEL Real combine(Real /*earlier*/, Real later) const { return later; }
};

/* ---- Complex numbers ---- */

template <class Complex>
struct ComplexProduct : Rule, Plain<Complex> {
  static constexpr bool kRounds = true;

  STREW_KERNEL Complex combine(Complex a, Complex b) const {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
};

template <class Complex>
struct ComplexExtreme : Rule, Plain<Complex> {
  bool largest;

  STREW_KERNEL Complex combine(Complex a, Complex b) const {
    return strew_complex_replaces(largest, a.re, a.im, b.re, b.im) ? b : a;
  }
};

/* ---- Integers and bool, as unsigned integers of their width ---- */

template <class Unsigned>
struct IntegerRule : Rule {
  using Item = Unsigned;
  /* Narrower types would be promoted to int, whose products must not overflow. */
  using Word = std::common_type_t<Unsigned, uint32_t>;
};

template <class Unsigned>
struct Wrapping : IntegerRule<Unsigned> {
  using Held = typename IntegerRule<Unsigned>::Word;
  static constexpr bool kVectorised = sizeof(Unsigned) >= 4;
  bool multiplies;

  STREW_KERNEL Held lift(Unsigned item, int64_t /*position*/) const { return item; }
  STREW_KERNEL Held combine(Held a, Held b) const { return multiplies ? a * b : a + b; }
  STREW_KERNEL Unsigned finish(Held held, int64_t /*count*/) const {
    return static_cast<Unsigned>(held);
  }
};

/* Flipping the sign bit makes signed order unsigned, and flipping every bit makes max a min. */
template <class Unsigned>
struct IntegerExtreme : IntegerRule<Unsigned> {
  using Held = typename IntegerRule<Unsigned>::Word;
  static constexpr bool kVectorised = sizeof(Unsigned) >= 4;
  Unsigned flip;
  bool is_bool;

  STREW_KERNEL Held lift(Unsigned item, int64_t /*position*/) const {
    return Held{sizeof item == 1 && is_bool ? Unsigned{item != 0} : item} ^ flip;
  }
  STREW_KERNEL bool replaces(Held held, Held later) const { return later < held; }
  STREW_KERNEL Held combine(Held a, Held b) const { return replaces(a, b) ? b : a; }
  STREW_KERNEL Unsigned finish(Held held, int64_t /*count*/) const {
    return static_cast<Unsigned>(held ^ flip);
  }
};

template <class Unsigned>
struct IntegerMean : IntegerRule<Unsigned> {
  using Held = strew_int128;
  Unsigned sign; /* the type's sign bit, if it has one */
  bool is_bool;

  STREW_KERNEL Held lift(Unsigned item, int64_t /*position*/) const {
    return is_bool ? Held{item != 0} : static_cast<Held>(item ^ sign) - sign;
  }
  STREW_KERNEL Held combine(Held a, Held b) const { return a + b; }
  STREW_KERNEL Unsigned finish(Held sum, int64_t count) const {
    if (is_bool) return strew_majority(static_cast<int64_t>(sum), count);
    return static_cast<Unsigned>(strew_floor_divide_wide(sum, count));
  }
};

/* ---- A min or max, with the first position that holds it ---- */

template <class Extreme>
struct Located : Rule {
  using Item = typename Extreme::Item;
  struct Held {
    typename Extreme::Held value;
    int64_t position;
  };
  static constexpr bool kVectorised = std::is_same_v<Item, float>;
  static constexpr bool kLocates = true;
  Extreme extreme;

  STREW_KERNEL Held lift(Item item, int64_t position) const {
    return {extreme.lift(item, position), position};
  }
  STREW_KERNEL Held combine(Held a, Held b) const {
    return extreme.replaces(a.value, b.value) ? b : a;
  }
  STREW_KERNEL Item finish(Held held, int64_t count) const {
    return extreme.finish(held.value, count);
  }
};

/* ---- From a problem to its rule ---- */

inline bool is_float_or_complex(strew_dtype dtype) {
  return dtype >= STREW_FLOAT16 && dtype <= STREW_COMPLEX128;
}

/* Whether the result depends on the order of the updates through rounding. */
inline bool rounds(const strew_problem &problem) {
  return is_float_or_complex(problem.dtype) &&
         (problem.reduce == STREW_ADD || problem.reduce == STREW_MUL ||
          problem.reduce == STREW_MEAN);
}

/* Calls `visit` with the format of a float, or of the parts of a complex number. */
template <class Visit>
void with_format(strew_dtype dtype, Visit visit) {
  if (dtype == STREW_FLOAT16) return visit(Float16{});
  if (dtype == STREW_BFLOAT16) return visit(BFloat16{});
  if (dtype == STREW_FLOAT32 || dtype == STREW_COMPLEX64) return visit(Plain<float>{});
  visit(Plain<double>{});
}

/* Calls `visit` with the rule of a problem that `rounds`. */
template <class Visit>
void with_rounding_rule(const strew_problem &problem, Visit visit) {
  const bool multiplies = problem.reduce == STREW_MUL;
  if (multiplies && problem.dtype == STREW_COMPLEX64) {
    return visit(ComplexProduct<strew_complex64>{});
  }
  if (multiplies && problem.dtype == STREW_COMPLEX128) {
    return visit(ComplexProduct<strew_complex128>{});
  }
  with_format(problem.dtype, [&](auto format) {
    if (multiplies) return visit(FloatProduct<decltype(format)>{});
    visit(FloatSum<decltype(format)>{{}, {}, problem.reduce == STREW_MEAN});
  });
}

} // namespace strew

#endif
