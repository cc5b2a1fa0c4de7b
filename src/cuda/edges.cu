#include "cuda/edges.h"

#include "cuda/exec/nest.h"
#include "cuda/exec/thread_map.h"
#include "cuda/index/reader.h"
#include "cuda/kernels/formats.h"

namespace strew {
namespace {

struct End {
  End() = default;
  explicit End(const strew_term &term)
      : index(term, nullptr), index_stride(term.operand->strides[0]), row_stride(term.stride) {}

  Index index;
  int64_t index_stride = 0;
  int64_t row_stride = 0;

  STREW_KERNEL int64_t row(int64_t edge) const {
    return index.resolve(index.fetch(edge * index_stride));
  }
};

/* Finds the operands of each result, and leaves its arithmetic to a Step. */
template <class Step>
struct MapEdges {
  using Element = typename Step::Element;
  enum { kOfTarget, kOfValues, kOfWeights };

  Step step;
  End source, destination;
  char *target;
  const char *values;
  int64_t target_stride, values_stride;
  Nest<3> nest;
  ThreadMap map;
  Pattern fill;
  const uint64_t *clears; /* If it points to a word that is not 0, every result is zero bits. */
  bool aligned;

  STREW_KERNEL void operator()(int64_t thread) const {
    const ThreadMap::Place place = map.at(thread);
    const Nest<3>::Offsets at = nest.at(place.strip);
    const int64_t from = source.row(place.row);
    const int64_t to = destination.row(place.row);
    Element result = fill.on_strip<Element>(0);
    if (clears && *clears) {
      result = 0;
    } else if (from >= 0 && to >= 0) {
      result =
          step(values + place.row * values_stride + from * source.row_stride + at.of[kOfValues],
               to * destination.row_stride + at.of[kOfWeights], aligned);
    }
    store(target + place.row * target_stride + at.of[kOfTarget], result, aligned);
  }
};

template <class Format>
struct Dot {
  using Element = typename Format::Element;
  using Accumulator = typename Format::Accumulator;
  static constexpr int kWidth = kVectorBytes / sizeof(Element);

  const char *weights;
  int64_t count, values_step, weights_step;
  bool has_vectors;

  STREW_KERNEL Element operator()(const char *x, int64_t offset, bool aligned) const {
    const char *y = weights + offset;
    Accumulator sums[STREW_PARTIAL_SUMS] = {};
    for (int64_t first = 0; first < count; first += STREW_PARTIAL_SUMS) {
      STREW_UNROLL
      for (int k = 0; k < STREW_PARTIAL_SUMS; k += kWidth) {
        if (first + k >= count) break;
        const auto xs = strip(x, values_step, first + k, aligned);
        const auto ys = strip(y, weights_step, first + k, aligned);
        STREW_UNROLL
        for (int j = 0; j < kWidth; j++) {
          sums[k + j] += Format::widen(xs.elements[j]) * Format::widen(ys.elements[j]);
        }
      }
    }
    STREW_UNROLL
    for (int half = STREW_PARTIAL_SUMS / 2; half > 0; half /= 2) {
      STREW_UNROLL
      for (int k = 0; k < half; k++) sums[k] += sums[k + half];
    }
    return Format::narrow(sums[0]);
  }

  /* No partial sum is ever -0, so it is not changed by the zeros that fill up the last strip. */
  STREW_KERNEL Pack<Element, kWidth> strip(const char *row, int64_t step, int64_t first,
                                           bool aligned) const {
    if (has_vectors) return load<Pack<Element, kWidth>>(row + first * step);
    Pack<Element, kWidth> some = {};
    STREW_UNROLL
    for (int j = 0; j < kWidth; j++) {
      if (first + j < count) some.elements[j] = load<Element>(row + (first + j) * step, aligned);
    }
    return some;
  }
};

STREW_KERNEL float exp_of(float x) { return strew_exp_float32(x); }
STREW_KERNEL double exp_of(double x) { return strew_exp_float64(x); }
STREW_KERNEL float log_of(float x) { return strew_log_float32(x); }
STREW_KERNEL double log_of(double x) { return strew_log_float64(x); }

template <class Format>
struct Softmax {
  using Element = typename Format::Element;
  using Accumulator = typename Format::Accumulator;

  const char *maxima, *sums;
  strew_edge_step step;

  STREW_KERNEL Element operator()(const char *x, int64_t offset, bool aligned) const {
    Accumulator member = Format::widen(load<Element>(x, aligned));
    if (step != STREW_EDGE_SHARE) member -= load<Accumulator>(maxima + offset);
    if (step == STREW_EDGE_POWER) return Format::narrow(exp_of(member));
    const Accumulator sum = load<Accumulator>(sums + offset);
    if (step == STREW_EDGE_LOG_SOFTMAX) return Format::narrow(member - log_of(sum));
    return Format::narrow((step == STREW_EDGE_SHARE ? member : exp_of(member)) / sum);
  }
};

/* The OR of every address at which the step finds its operands. */
uint64_t input_bits(const strew_edge_problem &problem) {
  uint64_t bits = reinterpret_cast<uintptr_t>(problem.values) |
                  reinterpret_cast<uintptr_t>(problem.weights) | problem.edges.values |
                  problem.source.stride | problem.destination.stride;
  for (int l = 0; l < problem.loop_count; l++) {
    bits |= problem.loops[l].values | problem.loops[l].weights;
  }
  return bits;
}

template <class Step>
void map_edges(const Device &device, const strew_edge_problem &problem, const Step &step) {
  constexpr int64_t kElementBytes = sizeof(typename Step::Element);
  const auto *finding = static_cast<const uint64_t *>(device.env.finding);
  MapEdges<Step> kernel = {step,
                           problem.step == STREW_EDGE_DOT ? End(problem.source) : End(),
                           End(problem.destination),
                           problem.target,
                           problem.values,
                           problem.edges.target,
                           problem.edges.values,
                           {},
                           {},
                           Pattern(problem.fill, kElementBytes),
                           problem.out_is_new ? finding : nullptr,
                           false};
  uint64_t bits = input_bits(problem) | problem.summed.values | problem.summed.weights |
                  reinterpret_cast<uintptr_t>(problem.target) | problem.edges.target;
  int64_t width = 1;
  for (int l = problem.loop_count - 1; l >= 0; l--) {
    const strew_loop &loop = problem.loops[l];
    kernel.nest.wrap(loop.count, {loop.target, loop.values, loop.weights});
    width *= loop.count;
    bits |= loop.target;
  }
  kernel.aligned = bits % kElementBytes == 0;
  const bool edges_are_inner =
      width > 1 &&
      std::abs(problem.edges.target) < std::abs(problem.loops[problem.loop_count - 1].target);
  kernel.map = ThreadMap(problem.edges.count, width, edges_are_inner);
  device.launch(kernel.map.count, kernel, problem.out_is_new ? nullptr : finding);
}

} // namespace

void run_edges(const Device &device, const strew_edge_problem &problem) {
  const bool is_dot = problem.step == STREW_EDGE_DOT;
  if (device.env.probe && is_dot) device.env.probe->strategy = "dots";
  if (device.env.probe) device.env.probe->isa = "cuda";
  if (strew_is_dry_run(&device.env)) return;
  const FormatName name = {problem.dtype, strew_known_type(problem.dtype)->accumulator};
  [[maybe_unused]] const bool is_float = FloatFormats::find(name, [&](auto format) {
    using Format = decltype(format);
    constexpr int64_t kBytes = sizeof(typename Format::Element);
    if (!is_dot) {
      return map_edges(device, problem,
                       Softmax<Format>{problem.weights, problem.sums, problem.step});
    }
    const strew_loop &summed = problem.summed;
    const bool has_vectors = summed.values == kBytes && summed.weights == kBytes &&
                             (input_bits(problem) | summed.count * kBytes) % kVectorBytes == 0;
    map_edges(
        device, problem,
        Dot<Format>{problem.weights, summed.count, summed.values, summed.weights, has_vectors});
  });
  assert(is_float);
}

} // namespace strew
