/* Everything that the back end asks of CUDA. gpu/ implements it, and so does tests/cuda/simulator,
 * which lets the rest of the back end run without a GPU.
 *
 * The build picks the <launch.h> of one or the other, which adds atomics and two launchers:
 *
 * launch(env, threads, kernel) calls kernel(t) for each t in [0, threads), in any order.
 *
 * launch_blocks(env, blocks, kernel) runs kernel.tasks() tasks, each on one block of
 * Kernel::kThreads threads that share a Kernel::Shared and keep a Kernel::Local each. Every thread
 * calls kernel.begin(task, thread, local), which returns the task's number of phases, and then
 * kernel.run(phase, thread, shared, local) for each phase, with a barrier after it. */
#ifndef STREW_CUDA_PLATFORM_PLATFORM_H
#define STREW_CUDA_PLATFORM_PLATFORM_H

#include <cassert>

#include "core/backend.h"

#include <launch.h>

namespace strew {

/* This is thrown once the message is written, and caught in backend.cu. */
struct Failure {
  strew_status status;
};

[[noreturn]] __attribute__((format(printf, 3, 4))) void fail(const strew_env &env,
                                                             strew_status status,
                                                             const char *format, ...);

/* A device array of non-negative integers, 32 bits each unless they need 64. The width is a
 * run-time value so that it does not double the number of kernels. */
struct Words {
  void *data;
  bool wide;

  size_t word_bytes() const { return wide ? sizeof(int64_t) : sizeof(uint32_t); }

  STREW_KERNEL int64_t operator[](int64_t i) const {
    return wide ? static_cast<const int64_t *>(data)[i] : static_cast<const uint32_t *>(data)[i];
  }

  STREW_KERNEL void set(int64_t i, int64_t value) const {
    assert(wide || (value >= 0 && value <= UINT32_MAX));
    if (wide) {
      static_cast<int64_t *>(data)[i] = value;
    } else {
      static_cast<uint32_t *>(data)[i] = static_cast<uint32_t>(value);
    }
  }
};

/* Both have the same width. */
struct Pairs {
  Words keys;
  Words payloads;
};

/* Given no memory, a sort or a scan only says how many bytes it needs. */
struct Workspace {
  void *memory;
  size_t bytes;
};

namespace platform {

/* Fails with a message that says whether the driver or the device is missing. */
void require_device(const strew_env &env);

/* Makes `env.device` current, and returns the device to restore. */
int enter_device(const strew_env &env);
void leave_device(const strew_env &env, int previous) noexcept;

bool is_capturing(const strew_env &env);
void wait_for_device() noexcept;

/* These are ordered on the stream. The first returns NULL if there is no memory. */
void *allocate(const strew_env &env, size_t bytes);
void release(const strew_env &env, void *memory) noexcept;
void release_idle_memory() noexcept;

void set_bytes(const strew_env &env, void *memory, int byte, size_t bytes);

/* Waits for the stream. */
void download(const strew_env &env, void *to, const void *from, size_t bytes);

/* A stable sort on the low `bits` of the keys. It overwrites `spare`, and may swap the two. */
void sort_pairs(const strew_env &env, Workspace &workspace, Pairs &pairs, Pairs &spare,
                int64_t count, int bits);

/* An exclusive sum, in place. */
void scan(const strew_env &env, Workspace &workspace, Words words, int64_t count);

} // namespace platform
} // namespace strew

#endif
