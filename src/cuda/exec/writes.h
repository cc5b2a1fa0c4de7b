/* The launches that write a call's output, held back until nothing can fail.
 *
 * A strategy launches a kernel on the Device only if that kernel writes nothing but scratch. It
 * puts every other kernel here, and exec/commit.cu decides whether they run. */
#ifndef STREW_CUDA_EXEC_WRITES_H
#define STREW_CUDA_EXEC_WRITES_H

#include <functional>

#include "cuda/exec/device.h"

namespace strew {

class Writes {
 public:
  template <class Kernel>
  void add(int64_t threads, const Kernel &kernel) {
    launches_.push_back([=](const Device &device, const uint64_t *guard) {
      device.launch(threads, kernel, guard);
    });
  }

  template <class Kernel>
  void add_blocks(Grid grid, const Kernel &kernel) {
    launches_.push_back([=](const Device &device, const uint64_t *guard) {
      device.launch_blocks(grid, kernel, guard);
    });
  }

  /* It allocates nothing, so it fails only if the device does. */
  void launch(const Device &device, const uint64_t *guard) const {
    for (const auto &each : launches_) each(device, guard);
  }

 private:
  std::vector<std::function<void(const Device &, const uint64_t *)>> launches_;
};

/* What a strategy hands back. */
struct Prepared {
  Writes writes;
  bool has_read_indices = false;   /* The kernels that it has launched resolved every index. */
  bool copies_data = false;        /* Its writes include the copy of the data to the output. */
  const uint64_t *guard = nullptr; /* A strategy that was handed the check may make its own. */
};

} // namespace strew

#endif
