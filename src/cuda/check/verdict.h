/* What a device does about a bad index when the host is not waiting: it finds the first bad value,
 * records it, and clears the call's new results. One block does all that, since it is rare. */
#ifndef STREW_CUDA_CHECK_VERDICT_H
#define STREW_CUDA_CHECK_VERDICT_H

#include "cuda/check/record.h"
#include "cuda/index/reader.h"

namespace strew {

/* The outcome of a deferred check. Its first word is the guard of every write. */
struct Finding {
  uint64_t is_bad;
  strew_index_error error; /* Only a plan keeps this. */
};

static_assert(sizeof(Finding) <= STREW_FINDING_BYTES);

struct Bytes {
  char *first;
  int64_t count;
};

class Verdict {
 public:
  /* It searches nothing. */
  Verdict() = default;
  /* It searches one term, or all the `count` terms that are the components of ND tuples. */
  Verdict(const strew_env &env, const strew_term *terms, int count);

  Bytes new_results[2] = {};
  strew_index_error *copy = nullptr; /* If it is not NULL, it gets the error too. */

  /* `first` is in shared memory. */
  template <int kThreads>
  STREW_RARE_KERNEL void deliver(Block<kThreads> block, uint64_t &first) const {
    const auto count = static_cast<uint64_t>(count_);
    block.run([&](int thread) {
      if (thread == 0) first = count;
    });
    for (uint64_t base = 0; base < count; base += kThreads * kRound) {
      const bool found = block.any([&](int thread) {
        for (uint64_t i = base + thread; i < count && i < base + kThreads * kRound; i += kThreads) {
          if (index_.is_within(value_at(i, nullptr), extents_[i % components_])) continue;
          platform::atomic_min(&first, i);
          return true;
        }
        return false;
      });
      if (found) break;
    }
    block.run([&](int thread) {
      for (const Bytes &result : new_results) {
        for (int64_t i = thread; i < result.count; i += kThreads) result.first[i] = 0;
      }
      if (thread != 0 || first == count) return;
      if (copy) describe(first, *copy);
      record_->write([&](strew_index_error &error) { describe(first, error); });
    });
  }

 private:
  static constexpr int kRound = 64; /* Each thread looks at this many between barriers. */

  STREW_KERNEL uint64_t value_at(uint64_t position, int64_t *coordinates) const {
    int64_t offset = 0;
    for (int d = rank_ - 1; d >= 0; d--) {
      const auto coordinate = static_cast<int64_t>(position % shape_[d]);
      position /= shape_[d];
      offset += coordinate * strides_[d];
      if (coordinates) coordinates[d] = coordinate;
    }
    return index_.fetch(offset);
  }

  STREW_KERNEL void describe(uint64_t position, strew_index_error &error) const {
    const auto component = static_cast<int>(position % components_);
    error.bits = index_.extend(value_at(position, error.coordinates));
    error.extent = extents_[component];
    error.axis = axis_ + component;
    error.is_signed = index_.is_signed();
    error.allow_negative = index_.allows_negative();
    error.rank = rank_;
  }

  Record *record_ = nullptr;
  Index index_;
  int64_t count_ = 0;
  int components_ = 1;
  int axis_ = 0;
  int rank_ = 0;
  uint64_t shape_[STREW_MAX_RANK] = {};
  int64_t strides_[STREW_MAX_RANK] = {};
  int64_t extents_[STREW_MAX_TERMS] = {};
};

} // namespace strew

#endif
