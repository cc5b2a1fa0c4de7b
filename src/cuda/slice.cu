#include "cuda/slice.h"

namespace strew {
namespace {

bool continues(const Slice::Axis &inner, const Slice::Axis &outer) {
  for (int k = 0; k < kOperands; k++) {
    if (outer.strides[k] != inner.strides[k] * inner.count) return false;
  }
  return true;
}

} // namespace

void Slice::simplify() {
  std::sort(axes.begin(), axes.end(), [](const Axis &a, const Axis &b) {
    return std::abs(a.strides[kTable]) < std::abs(b.strides[kTable]);
  });
  std::vector<Axis> merged;
  for (const Axis &axis : axes) {
    if (axis.count == 1) continue;
    if (!merged.empty() && continues(merged.back(), axis)) {
      merged.back().count *= axis.count;
    } else {
      merged.push_back(axis);
    }
  }
  axes = merged;
}

int64_t Slice::count() const {
  int64_t count = 1;
  for (const Axis &axis : axes) count *= axis.count;
  return count;
}

bool Slice::is_contiguous() const {
  if (axes.empty()) return false;
  for (int k = 0; k < kOperands; k++) {
    if (!is_pattern[k] && axes[0].strides[k] != item_bytes) return false;
  }
  return true;
}

/* The largest power of two, up to 16, that divides the address and the size of every element, or
 * of every run along the innermost axis. */
int64_t Slice::alignment(bool as_one_run) const {
  uint64_t bits = address_bits | kVectorBytes | item_bytes * (as_one_run ? axes[0].count : 1);
  for (size_t a = as_one_run; a < axes.size(); a++) {
    for (const int64_t stride : axes[a].strides) bits |= stride;
  }
  return static_cast<int64_t>(bits & -bits);
}

int64_t Slice::widest_strip() const { return alignment(is_contiguous()); }

Strips Slice::cut(int64_t strip_bytes) const {
  std::vector<Axis> loops = axes;
  if (strip_bytes > item_bytes) {
    loops[0].count /= strip_bytes / item_bytes;
    for (int64_t &stride : loops[0].strides) stride *= strip_bytes / item_bytes;
  } else {
    loops.insert(loops.begin(),
                 {item_bytes / strip_bytes, {strip_bytes, strip_bytes, strip_bytes}});
  }

  Strips strips = {};
  strips.count = 1;
  strips.aligned = strip_bytes <= widest_strip();
  for (const Axis &loop : loops) {
    for (int k = 0; k < kOperands && strips.count == 1; k++) {
      strips.inner_strides[k] = std::abs(loop.strides[k]);
    }
    strips.nest.wrap(loop.count, loop.strides);
    strips.count *= loop.count;
  }
  return strips;
}

} // namespace strew
