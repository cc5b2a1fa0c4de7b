/* Reads the values of an index operand in a kernel. */
#ifndef STREW_CUDA_INDEX_READER_H
#define STREW_CUDA_INDEX_READER_H

#include "core/index_rule.h"
#include "core/problem.h"
#include "cuda/platform/access.h"

namespace strew {

/* It reads any index type under any bounds mode. A whole launch takes the same branches, so they
 * cost little, and no kernel has to be compiled once for each type. */
class Index {
 public:
  /* The index that is always 0. */
  Index() = default;
  explicit Index(const strew_view &operand);
  /* Under "raise", a value out of range sets `*bad`, and is then treated as dropped. */
  Index(const strew_term &term, uint64_t *bad);
  /* A packed list of positions, with -1 for what is dropped. */
  explicit Index(Words positions);

  bool can_fail() const { return bad_ != nullptr; }

  /* It does not look at the loaded value, so several fetches can be in flight. */
  STREW_KERNEL uint64_t fetch(int64_t offset) const {
    if (!data_) return 0;
    if (bytes_ == 8) return load<uint64_t>(data_ + offset, aligned_);
    if (bytes_ == 4) return load<uint32_t>(data_ + offset, aligned_);
    if (bytes_ == 2) return load<uint16_t>(data_ + offset, aligned_);
    assert(bytes_ == 1);
    return load<uint8_t>(data_ + offset);
  }

  STREW_KERNEL uint64_t extend(uint64_t fetched) const { return (fetched ^ sign_) - sign_; }

  STREW_KERNEL bool is_negative(uint64_t fetched) const { return (fetched & sign_) != 0; }

  STREW_KERNEL bool is_signed() const { return sign_ != 0; }
  STREW_KERNEL bool allows_negative() const { return allow_negative_; }

  STREW_KERNEL bool is_within(uint64_t fetched, int64_t extent) const {
    return strew_resolve_index(extend(fetched), is_signed(), extent, STREW_BOUNDS_RAISE,
                               allow_negative_) >= 0;
  }

  /* Returns a position in the axis, or -1. */
  STREW_KERNEL int64_t resolve(uint64_t fetched) const {
    const int64_t position =
        strew_resolve_index(extend(fetched), is_signed(), extent_, bounds_, allow_negative_);
    if (position < 0 && bad_) *bad_ = 1;
    return position;
  }

 private:
  const char *data_ = nullptr;
  uint64_t sign_ = 0; /* This is the type's sign bit, or 0 if it has none. */
  int64_t extent_ = 1;
  uint64_t *bad_ = nullptr;
  int bytes_ = 8;
  strew_bounds bounds_ = STREW_BOUNDS_DROP;
  bool allow_negative_ = false;
  bool aligned_ = true;
};

inline bool can_fail(const strew_term &term) {
  return term.bounds == STREW_BOUNDS_RAISE && !term.in_range;
}

inline bool can_drop(const strew_term &term) {
  return term.bounds == STREW_BOUNDS_DROP && !term.in_range;
}

} // namespace strew

#endif
