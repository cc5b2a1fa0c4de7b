/* The device of one back-end function, which is current while this object lives. It launches
 * kernels on the caller's stream and owns the scratch memory. */
#ifndef STREW_CUDA_EXEC_DEVICE_H
#define STREW_CUDA_EXEC_DEVICE_H

#include <vector>

#include "core/numbers.h"
#include "cuda/platform/platform.h"
#include "cuda/thresholds.h"

namespace strew {

struct Allocation {
  void *memory;
  size_t bytes;
};

/* These use the caller's allocator if there is one. */
Allocation allocate_memory(const strew_env &env, size_t bytes);
void release_memory(const strew_env &env, Allocation allocation) noexcept;

struct Grid {
  int64_t blocks;
  size_t extra_bytes = 0; /* This much shared memory follows each block's Shared. */
};

class Device {
 public:
  explicit Device(const strew_env &env);
  ~Device();
  Device(const Device &) = delete;
  Device &operator=(const Device &) = delete;

  const strew_env &env;
  const Thresholds &thresholds;

  /* Scratch is released by the destructor. */
  void *allocate(int64_t count, size_t element_bytes);
  template <class T>
  T *allocate(int64_t count) {
    return static_cast<T *>(allocate(count, sizeof(T)));
  }
  Words allocate_words(int64_t count, int64_t largest);

  /* Makes one allocation of the next `arrays`, which have `bytes` in all. They cannot be kept. */
  void reserve(int64_t bytes, int arrays);

  /* One word of scratch, with every byte set to `byte`. */
  uint64_t *allocate_word(int byte);

  /* Hands an allocation over to the caller, so that the destructor does not release it. */
  Allocation keep(const void *memory) noexcept;

  /* platform.h says what a guard does. */
  template <class Kernel>
  void launch(int64_t threads, const Kernel &kernel, const uint64_t *guard = nullptr) const {
    static_assert(sizeof(Kernel) <= kParameterBytes);
    platform::launch(env, guard, threads, kernel);
  }

  template <class Kernel>
  void launch_blocks(Grid grid, const Kernel &kernel, const uint64_t *guard = nullptr) const {
    static_assert(sizeof(Kernel) <= kParameterBytes);
    platform::launch_blocks(env, guard, grid.blocks, grid.extra_bytes, kernel);
  }

  void sort(Pairs &pairs, int64_t count, int bits);
  void scan(Words words, int64_t count);

  /* Refuses a stream that is being captured. Call it before any work that leads to `read`, so that
   * a refused call leaves nothing in the graph. */
  void expect_to_wait(const char *reason) const;
  uint64_t read(const uint64_t *word) const;
  int64_t read(Words words, int64_t i) const;

 private:
  /* Every CUDA driver allows a kernel 4 KiB of arguments, of which the launcher takes 32 bytes. */
  static constexpr size_t kParameterBytes = 4096 - 32;

  int previous_device_;
  std::vector<Allocation> allocations_;
  char *reserve_ = nullptr;
  int64_t reserved_bytes_ = 0;
};

} // namespace strew

#endif
