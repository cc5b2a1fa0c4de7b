/* The loops that move no index. They are cut into strips, and one thread moves each strip. */
#ifndef STREW_CUDA_EXEC_SLICE_H
#define STREW_CUDA_EXEC_SLICE_H

#include <vector>

#include "core/problem.h"
#include "cuda/exec/nest.h"
#include "cuda/exec/thread_map.h"
#include "cuda/platform/access.h"

namespace strew {

enum Operand { kTarget, kValues, kData, kOperands };

using SliceOffsets = Nest<kOperands>::Offsets;

struct Strips {
  Nest<kOperands> nest; /* It gives offsets in bytes. */
  int64_t count;
  bool aligned;                     /* Every strip is aligned to its own size. */
  int64_t inner_strides[kOperands]; /* These are the distances from one strip to the next. */

  /* `row_stride` is the distance in `operand` between consecutive rows. */
  ThreadMap map(int64_t rows, Operand operand, int64_t row_stride) const {
    return ThreadMap(rows, count, row_stride != 0 && std::abs(row_stride) < inner_strides[operand]);
  }
};

struct Slice {
  int64_t element_bytes;
  std::vector<strew_loop> loops;   /* The outermost comes first. */
  uint64_t address_bits = 0;       /* This is the OR of every address at which a slice starts. */
  bool is_pattern[kOperands] = {}; /* Such an operand is one element, repeated over 16 bytes. */

  void simplify();

  int64_t count() const;

  /* The most bytes that every operand can move at once. */
  int64_t widest_strip() const;

  /* `strip_bytes` divides an element, or is at most `widest_strip`. */
  Strips cut(int64_t strip_bytes) const;

 private:
  bool is_contiguous() const;
};

} // namespace strew

#endif
