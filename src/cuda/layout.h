/* A problem as the GPU sees it. No device is involved in working this out.
 *
 * A *site* is one iteration of the loops that move an index, and the other loops form its *slice*.
 * A site's *key* numbers the slice of the table that it meets, and its *slot* numbers its slice of
 * the values. Both are byte offsets divided by the largest step that divides them all, so they take
 * few bits, and one multiplication turns them back into addresses. */
#ifndef STREW_CUDA_LAYOUT_H
#define STREW_CUDA_LAYOUT_H

#include "cuda/slice.h"

namespace strew {

/* Slices numbered from 0 to count - 1. */
struct Numbering {
  char *first;
  int64_t step;
  int64_t count;

  STREW_KERNEL char *operator[](int64_t number) const { return first + number * step; }
};

struct Layout {
  explicit Layout(const strew_problem &problem);

  /* The loops that move an index, outermost first. Only the ordered ones can meet in a cell. */
  std::vector<const strew_loop *> lane_loops;
  std::vector<const strew_loop *> ordered_loops;
  int64_t lanes = 1;
  int64_t steps = 1; /* iterations of the ordered loops */

  Numbering keys;
  Numbering slots;
  /* A key is the one index, resolved. */
  bool keys_are_indices;
  /* A slot is the site's own number. */
  bool slots_are_sites;
  /* What negative strides take away, and so what must be added to reach a key or a slot. */
  int64_t lanes_key_origin = 0;
  int64_t terms_key_origin = 0;
  int64_t slot_origin = 0;

  /* Its initial values are those in the table. */
  Slice slice;
  /* The same, but with initial values in the problem's `data`. Only if `covers_out`. */
  Slice slice_from_data;

  int64_t sites() const { return lanes * steps; }
  int64_t slice_bytes() const { return slice.count() * slice.item_bytes; }
};

} // namespace strew

#endif
