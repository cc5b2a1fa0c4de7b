/* The kernel that copies strips of bytes, and so depends on no data type. */
#ifndef STREW_CUDA_KERNELS_MOVE_H
#define STREW_CUDA_KERNELS_MOVE_H

#include "cuda/exec/job.h"
#include "cuda/exec/writes.h"

namespace strew {

struct Transfer {
  char *to;         /* If it is NULL, nothing is written. */
  const char *from; /* If it is NULL, the fill is written. */
};

/* A Route says where the strips of each row go. `fetch` starts the loads that the answer needs, and
 * `transfer` uses them. They are apart so that a thread can have several loads in flight. */
template <class Route, class Strip>
struct Move {
  Route route;
  Strips strips;
  ThreadMap map;
  Pattern fill;

  STREW_KERNEL void operator()(int64_t thread) const {
    ThreadMap::Place places[kLoadsInFlight];
    typename Route::Fetched fetched[kLoadsInFlight];
    STREW_UNROLL
    for (int j = 0; j < kLoadsInFlight; j++) {
      places[j] = map.at(at_most(nth_item(thread, j), map.count - 1));
      fetched[j] = route.fetch(places[j].row);
    }
    char *to[kLoadsInFlight];
    Strip moved[kLoadsInFlight];
    STREW_UNROLL
    for (int j = 0; j < kLoadsInFlight; j++) {
      const Transfer transfer =
          route.transfer(places[j].row, fetched[j], strips.nest.at(places[j].strip));
      to[j] = nth_item(thread, j) < map.count ? transfer.to : nullptr;
      moved[j] = transfer.from ? load<Strip>(transfer.from) : fill.on_strip<Strip>(places[j].strip);
    }
    STREW_UNROLL
    for (int j = 0; j < kLoadsInFlight; j++) {
      if (to[j]) store(to[j], moved[j]);
    }
  }
};

/* The rows to move, and their stride in the operand that is walked in order. */
struct Rows {
  int64_t count;
  Operand operand;
  int64_t stride;
};

/* Moves with the widest strips that the slice allows. */
template <int kBytes = kVectorBytes, class Route>
void move(Writes &writes, const Route &route, const Slice &slice, Rows rows, const Pattern &fill) {
  if constexpr (kBytes > 1) {
    if (slice.widest_strip() < kBytes) return move<kBytes / 2>(writes, route, slice, rows, fill);
  }
  const Strips strips = slice.cut(kBytes);
  const ThreadMap map = strips.map(rows.count, rows.operand, rows.stride);
  writes.add(threads_for(map.count), Move<Route, Unit<kBytes>>{route, strips, map, fill});
}

/* The transfer for a key that no update reaches. */
STREW_KERNEL Transfer keep_data(const Target &target, int64_t key, const SliceOffsets &at) {
  if (!target.copies_data) return {nullptr, nullptr};
  return {target.cells[key] + at.of[kTarget],
          target.data.first ? target.data[key] + at.of[kData] : nullptr};
}

} // namespace strew

#endif
