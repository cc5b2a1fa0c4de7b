/* A problem as the GPU sees it. No device is involved in working this out.
 *
 * An *entry* is one iteration of the loops that move an index, and the other loops form its
 * *slice*. In out[index[i], :] += src[i, :], each i is an entry and its slice is a row.
 *
 * An entry's *key* numbers its slice of the target, and its *slot* numbers its slice of the values.
 * Both are byte offsets divided by the largest unit that divides them all, so they take few bits,
 * and one multiplication turns them back into addresses. */
#ifndef STREW_CUDA_EXEC_LAYOUT_H
#define STREW_CUDA_EXEC_LAYOUT_H

#include "cuda/exec/slice.h"

namespace strew {

/* Slices numbered from 0 to count - 1. */
struct Numbering {
  char *first;
  int64_t unit;
  int64_t count;

  STREW_KERNEL char *operator[](int64_t number) const {
    assert(number >= 0 && number < count);
    return first + number * unit;
  }
};

struct Layout {
  /* `values` takes the place of problem.values, and is on the device. */
  Layout(const strew_problem &problem, char *values);

  /* These loops move an index. In each list the outermost comes first. */
  std::vector<const strew_loop *> lane_loops;
  std::vector<const strew_loop *> ordered_loops;
  int64_t lanes = 1;
  int64_t entries_per_lane = 1;

  Numbering keys;
  Numbering slots;
  bool keys_are_indices;  /* Each key is the resolved value of the only index. */
  bool slots_are_entries; /* Each slot is the number of its entry. */
  /* These are added to keys and slots, which negative strides would otherwise make negative. */
  int64_t lanes_key_origin = 0;
  int64_t terms_key_origin = 0;
  int64_t slot_origin = 0;

  /* Its kData operand is the target itself. */
  Slice slice;
  /* Its kData operand is the problem's `data`. It is set only if `can_copy_data`. */
  Slice slice_from_data;
  /* A kernel that visits every key can copy the data to the output as it goes. */
  bool can_copy_data;
  Numbering data =
      {}; /* These are the data's slices by key, if it can and they are on the device. */

  int64_t entries() const { return lanes * entries_per_lane; }
  int64_t slice_bytes() const { return slice.count() * slice.element_bytes; }
};

} // namespace strew

#endif
