#include "cuda/exec/slice.h"

namespace strew {
namespace {

std::array<int64_t, kOperands> strides_of(const strew_loop &loop) {
  return {loop.target, loop.values, loop.data};
}

void wrap_strips(Strips &strips, int64_t count, const std::array<int64_t, kOperands> &strides) {
  for (int k = 0; k < kOperands && strips.count == 1; k++) {
    strips.inner_strides[k] = std::abs(strides[k]);
  }
  strips.nest.wrap(count, strides);
  strips.count *= count;
}

} // namespace

void Slice::simplify() {
  loops.resize(strew_simplify_loops(loops.data(), static_cast<int>(loops.size()), 0));
}

int64_t Slice::count() const {
  int64_t count = 1;
  for (const strew_loop &loop : loops) count *= loop.count;
  return count;
}

bool Slice::is_contiguous() const {
  if (loops.empty()) return false;
  for (int k = 0; k < kOperands; k++) {
    if (!is_pattern[k] && strides_of(loops.back())[k] != element_bytes) return false;
  }
  return true;
}

/* This is the largest power of two, up to 16, that divides the address and the size of every run of
 * adjacent elements. */
int64_t Slice::widest_strip() const {
  const bool contiguous = is_contiguous();
  const int64_t run_bytes = element_bytes * (contiguous ? loops.back().count : 1);
  uint64_t bits = address_bits | kVectorBytes | run_bytes;
  for (size_t l = 0; l < loops.size() - contiguous; l++) {
    for (const int64_t stride : strides_of(loops[l])) bits |= stride;
  }
  return static_cast<int64_t>(bits & -bits);
}

Strips Slice::cut(int64_t strip_bytes) const {
  Strips strips = {};
  strips.count = 1;
  strips.aligned = strip_bytes <= widest_strip();
  auto loop = loops.rbegin();
  if (strip_bytes > element_bytes) {
    assert(strips.aligned);
    const int64_t width = strip_bytes / element_bytes;
    std::array<int64_t, kOperands> strides = strides_of(*loop);
    for (int64_t &stride : strides) stride *= width;
    wrap_strips(strips, loop->count / width, strides);
    ++loop;
  } else {
    wrap_strips(strips, element_bytes / strip_bytes, {strip_bytes, strip_bytes, strip_bytes});
  }
  for (; loop != loops.rend(); ++loop) wrap_strips(strips, loop->count, strides_of(*loop));
  return strips;
}

} // namespace strew
