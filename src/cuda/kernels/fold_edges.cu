/* The folds of propagate that need an update's edge as well as its row: those that find positions,
 * and those whose weights are halves or vary within a slice. A thread takes one element of one
 * group, however long that is. */
#include "cuda/kernels/launch_fold.h"

namespace strew {
namespace {

template <class Format, bool kFindsPositions>
struct FoldEdges {
  using Element = typename Format::Element;
  using Accumulator = typename Format::Accumulator;
  enum { kWeights = kData }; /* The data is the fill, so the weights take its place in the nest. */

  Updates updates;
  Words edges;
  Target target;
  Nest<kOperands> nest;
  ThreadMap map;
  const char *weights;
  int64_t weights_stride;
  int64_t *positions;
  AnyRule<Format> rule;
  bool aligned;

  STREW_KERNEL void operator()(int64_t thread) const {
    const ThreadMap::Place place = map.at(thread);
    const SliceOffsets at = nest.at(place.strip);
    const Groups::Span span = updates.groups.span(place.row);
    if (span.is_empty()) return;
    Accumulator total = 0;
    int64_t winner = -1;
    for (int64_t first = span.begin; first < span.end; first += kLoadsInFlight) {
      int64_t numbers[kLoadsInFlight];
      Element values[kLoadsInFlight];
      Element factors[kLoadsInFlight] = {};
      STREW_UNROLL
      for (int j = 0; j < kLoadsInFlight; j++) {
        const int64_t update = at_most(first + j, span.end - 1);
        numbers[j] = edges.data ? edges[update] : update;
        values[j] =
            load<Element>(updates.values[updates.groups.slot(update)] + at.of[kValues], aligned);
        if (weights) {
          factors[j] =
              load<Element>(weights + numbers[j] * weights_stride + at.of[kWeights], aligned);
        }
      }
      STREW_UNROLL
      for (int j = 0; j < kLoadsInFlight; j++) {
        if (first + j >= span.end) break;
        Accumulator member = Format::widen(values[j]);
        if (weights) member *= Format::widen(factors[j]);
        if (first + j == span.begin ||
            (kFindsPositions && replaces<Format>(rule.combine_step, total, member))) {
          total = member;
          winner = numbers[j];
        } else if (!kFindsPositions) {
          total = rule.combine(total, member);
        }
      }
    }
    char *cell = target.cells[updates.groups.key(place.row, span)] + at.of[kTarget];
    store(cell, rule.finish(total, span.end - span.begin), aligned);
    if (kFindsPositions) positions[(cell - target.cells.first) / int64_t{sizeof(Element)}] = winner;
  }
};

template <class Kernel>
void launch_edges(const Folding &folding, const Words &edges) {
  const strew_problem &problem = folding.job.problem;
  const Layout &layout = folding.job.layout;
  Nest<kOperands> nest;
  int64_t width = 1;
  uint64_t address_bits = layout.slice.address_bits | reinterpret_cast<uintptr_t>(problem.weights);
  for (int l = problem.loop_count - 1; l >= 0; l--) {
    const strew_loop &loop = problem.loops[l];
    address_bits |= loop.target | loop.values | loop.weights;
    if (loop.ordered) continue;
    nest.wrap(loop.count, {loop.target, loop.values, loop.weights});
    width *= loop.count;
  }
  const ThreadMap map(folding.updates.groups.count, width, false);
  folding.writes.add(map.count,
                     Kernel{folding.updates, edges, folding.target, nest, map, problem.weights,
                            edge_weights_stride(problem), problem.positions,
                            decltype(Kernel::rule)(*problem.reduction),
                            address_bits % sizeof(typename Kernel::Element) == 0});
}

} // namespace

bool fold_edges(const Folding &folding, const Words &edges) {
  assert(!folding.target.copies_data);
  return FloatFormats::find(format_of(folding.job.problem), [&](auto format) {
    if (folding.job.problem.positions) {
      launch_edges<FoldEdges<decltype(format), true>>(folding, edges);
    } else {
      launch_edges<FoldEdges<decltype(format), false>>(folding, edges);
    }
  });
}

} // namespace strew
