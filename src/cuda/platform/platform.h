/* Everything that the back end asks of CUDA. gpu/ implements it, and so does tests/cuda/simulator,
 * which lets the rest of the back end run without a GPU.
 *
 * The build picks the <launch.h> of one or the other, which adds atomics and two launchers:
 *
 * launch(env, guard, threads, kernel) calls kernel(t) for each t in [0, threads), in any order.
 *
 * launch_blocks(env, guard, blocks, extra_bytes, kernel) calls kernel(block, shared) once for each
 * block. `shared` is a Kernel::Shared, which `extra_bytes` more follow. `block` is a
 * Block<Kernel::kThreads>, and Kernel::kBlocksAtOnce of them should fit a multiprocessor.
 *
 * Neither does anything if the guard is not NULL and points to a word that is not 0.
 *
 * A block's kernel is written for the block as a whole. Outside the steps that it hands to these,
 * all threads must compute the same values and write no memory.
 *
 *   block.number, block.count  say which of the launch's blocks it is.
 *   Block::Each<T> x           holds a T for each thread, which is x[thread].
 *   block.run(step)            calls step(thread) on every thread, with a barrier after it.
 *   block.prepare(step)        has no barrier, so no thread may read what another writes in it.
 *   block.any(step)            is `run`, and says whether the step returned true on any thread.
 *   block.scan(x)              makes each x the sum of those before it, and returns the sum of all.
 *   block.rank(ranking, x, each, bits)
 *                              is a stable counting sort. x[thread][j], for j < each, is the digit
 *                              of the item Block::item(thread, j, each), and becomes its place. A
 *                              digit has `bits` bits and is below kThreads, or is kNoDigit, which
 *                              stays. The items with digit d then start at ranking.starts[d]. */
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

struct Limits {
  int multiprocessors;
  int64_t shared_bytes; /* A block can have this much. */
};

Limits limits(const strew_env &env);

/* Whether the stream is the one that means another stream on each thread. */
bool is_per_thread(const strew_env &env);
bool is_capturing(const strew_env &env);
/* Each waits for the whole device. Only the second reports a failure. */
void wait_for_device() noexcept;
void finish_work(const strew_env &env);

/* Zeroed host memory that kernels can reach at the same address. It lasts as long as the process.
 */
void *allocate_mapped(const strew_env &env, size_t bytes);

/* An event marks the work that is on the stream so far, so that another stream can follow it. */
void *record_event(const strew_env &env);
void follow_event(const strew_env &env, void *event, bool was_captured);
void destroy_event(void *event) noexcept;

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
