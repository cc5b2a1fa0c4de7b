/* The part of a problem that no index moves in, cut into strips of one thread each. */
#ifndef STREW_CUDA_SLICE_H
#define STREW_CUDA_SLICE_H

#include "cuda/access.h"
#include "cuda/nest.h"

namespace strew {

enum Operand { kTable, kValues, kInitial, kOperands };

struct Strips {
  Nest<kOperands> nest; /* byte offsets */
  int64_t count;
  bool aligned;                     /* every strip is aligned to its own size */
  int64_t inner_strides[kOperands]; /* from one strip to the next, without sign */

  /* `row_stride` is the distance in `operand` between consecutive rows. */
  Spread spread(int64_t rows, Operand operand, int64_t row_stride) const {
    return Spread(rows, count, row_stride != 0 && std::abs(row_stride) < inner_strides[operand]);
  }
};

struct Slice {
  struct Axis {
    int64_t count;
    std::array<int64_t, kOperands> strides;
  };

  int64_t item_bytes;
  std::vector<Axis> axes;          /* innermost first */
  uint64_t address_bits = 0;       /* the OR of every address and step that leads to a slice */
  bool is_pattern[kOperands] = {}; /* an operand that is one element, repeated over 16 bytes */

  /* Sorts the axes by their stride in the table, and merges those that continue each other. */
  void simplify();

  int64_t count() const;

  /* The most bytes that every operand can move at once. */
  int64_t widest_strip() const;

  /* `strip_bytes` divides an element, or is at most `widest_strip`. */
  Strips cut(int64_t strip_bytes) const;

 private:
  bool is_contiguous() const;
  int64_t alignment(bool as_one_run) const;
};

} // namespace strew

#endif
