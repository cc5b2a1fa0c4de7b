/* One step of the back end: its device, its stream and the memory that it holds. */
#ifndef STREW_CUDA_CALL_H
#define STREW_CUDA_CALL_H

#include <vector>

#include "cuda/platform.h"
#include "cuda/thresholds.h"

namespace strew {

struct Block {
  void *memory;
  size_t bytes;
};

/* Through the site's allocator, if it has one. */
Block allocate_block(const strew_env &site, size_t bytes);
void release_block(const strew_env &site, Block block) noexcept;

class Call {
 public:
  explicit Call(const strew_env &site);
  ~Call();
  Call(const Call &) = delete;
  Call &operator=(const Call &) = delete;

  const strew_env &site;
  const Thresholds &thresholds;

  /* Scratch, which lasts as long as the call. */
  void *allocate(int64_t count, size_t item_bytes);
  template <class T>
  T *allocate(int64_t count) {
    return static_cast<T *>(allocate(count, sizeof(T)));
  }
  Words allocate_words(int64_t count, int64_t largest);

  /* One word of scratch, with every byte set to `byte`. */
  uint64_t *allocate_word(int byte);

  /* Hands over a block of scratch, to outlive the call. */
  Block keep(const void *memory) noexcept;

  template <class Kernel>
  void launch(int64_t threads, const Kernel &kernel) const {
    static_assert(sizeof(Kernel) <= kParameterBytes);
    platform::launch(site, threads, kernel);
  }

  template <class Kernel>
  void launch_blocks(int64_t most_tasks, const Kernel &kernel) const {
    static_assert(sizeof(Kernel) <= kParameterBytes);
    platform::launch_blocks(site, std::min(most_tasks, thresholds.most_blocks), kernel);
  }

  void sort(Pairs &pairs, int64_t count, int bits);
  void scan(Words words, int64_t count);

  /* Refuses a stream that is being captured. Comes before any work that leads to `read`. */
  void expect_to_wait(const char *reason) const;
  uint64_t read(const uint64_t *word) const;
  int64_t read(Words words, int64_t i) const;

 private:
  /* The 4 KiB that every driver allows a kernel, less the launcher's own arguments. */
  static constexpr size_t kParameterBytes = 4096 - 16;

  int previous_device_;
  std::vector<Block> blocks_;
};

/* The bits needed to write `value`. */
inline int bit_width(uint64_t value) { return value ? 64 - __builtin_clzll(value) : 0; }

inline int64_t divide_up(int64_t a, int64_t b) { return a / b + (a % b != 0); }

} // namespace strew

#endif
