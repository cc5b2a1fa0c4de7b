#include "cuda/exec/copy.h"

#include "cuda/kernels/move.h"

namespace strew {
namespace {

/* There is one row, and its slice is the whole view. */
struct CopyRoute {
  char *to;
  const char *from;

  struct Fetched {};

  STREW_KERNEL Fetched fetch(int64_t /*row*/) const { return {}; }

  STREW_KERNEL Transfer transfer(int64_t /*row*/, Fetched /*nothing*/,
                                 const SliceOffsets &at) const {
    return {to + at.of[kTarget], from ? from + at.of[kValues] : nullptr};
  }
};

} // namespace

void copy(Writes &writes, const strew_view &to, const strew_view &from) {
  const CopyRoute route = {to.data, from.on_host ? nullptr : from.data};
  Slice slice;
  slice.element_bytes = strew_dtype_bytes(to.dtype);
  slice.address_bits =
      reinterpret_cast<uintptr_t>(route.to) | reinterpret_cast<uintptr_t>(route.from);
  slice.is_pattern[kValues] = from.on_host;
  for (int d = 0; d < to.rank; d++) {
    strew_loop &loop = slice.loops.emplace_back();
    loop.count = to.shape[d];
    loop.target = loop.data = to.strides[d];
    loop.values = from.strides[d];
  }
  slice.simplify();
  move(writes, route, slice, {1, kTarget, 0},
       from.on_host ? Pattern(from.data, slice.element_bytes) : Pattern{});
}

} // namespace strew
