/* Each pair of a data type and an accumulator, as a C++ type that kernels are compiled for.
 *
 * A format has the types Element and Accumulator, `widen` and `narrow` to convert between them, and
 * the accumulator's steps from core/steps.inc. */
#ifndef STREW_CUDA_KERNELS_FORMATS_H
#define STREW_CUDA_KERNELS_FORMATS_H

#include "core/arithmetic.h"
#include "cuda/platform/access.h"

namespace strew {

template <strew_accumulator kIn>
struct Steps;

#define STREW_BIND_STEPS(in, name, Number)                                                  \
  template <>                                                                               \
  struct Steps<in> {                                                                        \
    using Accumulator = Number;                                                             \
    static constexpr strew_accumulator kAccumulator = in;                                   \
    STREW_KERNEL static Number lift(strew_lift step, Number member) {                       \
      return strew_lift_##name(step, member);                                               \
    }                                                                                       \
    STREW_KERNEL static Number combine(strew_combine step, Number earlier, Number later) {  \
      return strew_combine_##name(step, earlier, later);                                    \
    }                                                                                       \
    STREW_KERNEL static Number finish(strew_finish step, Number total, int64_t count) {     \
      return strew_finish_##name(step, total, count);                                       \
    }                                                                                       \
    STREW_KERNEL static Number lift_about(strew_lift step, Number member, Number centre) {  \
      return strew_lift_about_##name(step, member, centre);                                 \
    }                                                                                       \
    STREW_KERNEL static Number finish_about(strew_finish step, Number total, int64_t count, \
                                            int64_t ddof, Number centre) {                  \
      return strew_finish_about_##name(step, total, count, ddof, centre);                   \
    }                                                                                       \
    STREW_KERNEL static bool is_nan(Number x) { return strew_is_nan_##name(x); }            \
    STREW_KERNEL static bool beats(bool largest, Number later, Number earlier) {            \
      return strew_beats_##name(largest, later, earlier);                                   \
    }                                                                                       \
    static bool identity(strew_combine step, Number *identity) {                            \
      return strew_identity_##name(step, identity);                                         \
    }                                                                                       \
  }

STREW_BIND_STEPS(STREW_IN_BOOL, truth, uint8_t);
STREW_BIND_STEPS(STREW_IN_VOTES, votes, int64_t);
STREW_BIND_STEPS(STREW_IN_INT8, int8, int8_t);
STREW_BIND_STEPS(STREW_IN_INT16, int16, int16_t);
STREW_BIND_STEPS(STREW_IN_INT32, int32, int32_t);
STREW_BIND_STEPS(STREW_IN_INT64, int64, int64_t);
STREW_BIND_STEPS(STREW_IN_INT128, int128, strew_int128);
STREW_BIND_STEPS(STREW_IN_UINT8, uint8, uint8_t);
STREW_BIND_STEPS(STREW_IN_UINT16, uint16, uint16_t);
STREW_BIND_STEPS(STREW_IN_UINT32, uint32, uint32_t);
STREW_BIND_STEPS(STREW_IN_UINT64, uint64, uint64_t);
STREW_BIND_STEPS(STREW_IN_FLOAT32, float32, float);
STREW_BIND_STEPS(STREW_IN_FLOAT64, float64, double);
STREW_BIND_STEPS(STREW_IN_COMPLEX64, complex64, strew_complex64);
STREW_BIND_STEPS(STREW_IN_COMPLEX128, complex128, strew_complex128);

#undef STREW_BIND_STEPS

template <strew_dtype kType, class Stored, strew_accumulator kIn>
struct Format : Steps<kIn> {
  using Element = Stored;
  using typename Steps<kIn>::Accumulator;
  static constexpr strew_dtype kDtype = kType;

  STREW_KERNEL static Accumulator widen(Element element) {
    if constexpr (kType == STREW_BOOL) {
      return element != 0;
    } else if constexpr (kType == STREW_FLOAT16) {
      return strew_widen_float16(element);
    } else if constexpr (kType == STREW_BFLOAT16) {
      return strew_widen_bfloat16(element);
    } else {
      static_assert(kConvertsByCast);
      return element;
    }
  }

  STREW_KERNEL static Element narrow(Accumulator result) {
    if constexpr (kType == STREW_BOOL) {
      return result != 0;
    } else if constexpr (kType == STREW_FLOAT16) {
      return strew_narrow_float16(result);
    } else if constexpr (kType == STREW_BFLOAT16) {
      return strew_narrow_bfloat16(result);
    } else {
      return static_cast<Element>(result);
    }
  }

 private:
  /* A float that is stored as its bits needs a branch of its own above. */
  static constexpr bool kConvertsByCast =
      std::is_same_v<Element, Accumulator> || !std::is_floating_point_v<Accumulator>;
};

using Int32 = Format<STREW_INT32, int32_t, STREW_IN_INT32>;
using Int64 = Format<STREW_INT64, int64_t, STREW_IN_INT64>;
using UInt32 = Format<STREW_UINT32, uint32_t, STREW_IN_UINT32>;
using UInt64 = Format<STREW_UINT64, uint64_t, STREW_IN_UINT64>;
using Float32 = Format<STREW_FLOAT32, float, STREW_IN_FLOAT32>;
using Float64 = Format<STREW_FLOAT64, double, STREW_IN_FLOAT64>;

/* What picks a format at run time. */
struct FormatName {
  strew_dtype dtype;
  strew_accumulator accumulator;
};

inline FormatName format_of(const strew_problem &problem) {
  /* An assignment gets here only from propagate, whose weights need arithmetic. */
  if (strew_is_assignment(problem.reduction)) {
    return {problem.dtype, strew_known_type(problem.dtype)->accumulator};
  }
  return {problem.dtype, strew_accumulator_of(problem.reduction, problem.dtype)};
}

template <class... Each>
struct Formats {
  /* Calls `visit` with the named format, or returns false if that is not in the list. */
  template <class Visit>
  [[nodiscard]] static bool find(FormatName name, Visit visit) {
    return (visit_if_named<Each>(name, visit) || ...);
  }

 private:
  template <class One, class Visit>
  static bool visit_if_named(FormatName name, Visit &visit) {
    if (One::kDtype != name.dtype || One::kAccumulator != name.accumulator) return false;
    visit(One{});
    return true;
  }
};

using ExactFormats =
    Formats<Format<STREW_BOOL, uint8_t, STREW_IN_BOOL>, Format<STREW_INT8, int8_t, STREW_IN_INT8>,
            Format<STREW_INT16, int16_t, STREW_IN_INT16>,
            Format<STREW_UINT8, uint8_t, STREW_IN_UINT8>,
            Format<STREW_UINT16, uint16_t, STREW_IN_UINT16>, Int32, Int64, UInt32, UInt64>;

using WideFormats = Formats<
    Format<STREW_BOOL, uint8_t, STREW_IN_VOTES>, Format<STREW_INT8, int8_t, STREW_IN_INT64>,
    Format<STREW_INT16, int16_t, STREW_IN_INT64>, Format<STREW_INT32, int32_t, STREW_IN_INT128>,
    Format<STREW_INT64, int64_t, STREW_IN_INT128>, Format<STREW_UINT8, uint8_t, STREW_IN_INT64>,
    Format<STREW_UINT16, uint16_t, STREW_IN_INT64>, Format<STREW_UINT32, uint32_t, STREW_IN_INT128>,
    Format<STREW_UINT64, uint64_t, STREW_IN_INT128>>;

using FloatFormats = Formats<Format<STREW_FLOAT16, uint16_t, STREW_IN_FLOAT32>,
                             Format<STREW_BFLOAT16, uint16_t, STREW_IN_FLOAT32>, Float32, Float64>;

using ComplexFormats = Formats<Format<STREW_COMPLEX64, strew_complex64, STREW_IN_COMPLEX64>,
                               Format<STREW_COMPLEX128, strew_complex128, STREW_IN_COMPLEX128>>;

} // namespace strew

#endif
