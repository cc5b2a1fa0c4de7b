/* The error that a device keeps for the host, once a deferred check has failed. */
#ifndef STREW_CUDA_CHECK_RECORD_H
#define STREW_CUDA_CHECK_RECORD_H

#include "cuda/platform/platform.h"

namespace strew {

/* It is in host memory, so that the host can look at it without a wait. */
struct Record {
  enum : uint32_t { kEmpty, kBeingWritten, kFull };

  uint32_t state;
  strew_index_error error;

  /* Lets `describe` write the error, unless an earlier one is still there. */
  template <class Describe>
  STREW_KERNEL void write(Describe describe) {
    if (platform::atomic_compare_swap(&state, kEmpty, kBeingWritten) != kEmpty) return;
    describe(error);
    platform::fence_for_host();
    *static_cast<volatile uint32_t *>(&state) = kFull;
  }
};

/* The device must be current. */
Record *record_of(const strew_env &env);

/* As backend.h describes them. Each returns whether it found an error. */
bool take_error(const strew_env &env, strew_index_error &error);
bool await_error(const strew_env &env, strew_index_error &error);

} // namespace strew

#endif
