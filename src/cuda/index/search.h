/* Searches of one index operand. */
#ifndef STREW_CUDA_INDEX_SEARCH_H
#define STREW_CUDA_INDEX_SEARCH_H

#include "cuda/exec/device.h"

namespace strew {

/* A search for the first position of something leaves this if it finds none. */
constexpr uint64_t kNowhere = UINT64_MAX;

strew_bad_index find_bad_index(Device &device, const strew_term &term);
/* Sets `*bad` if a value is bad, with no wait. */
void mark_bad_index(const Device &device, const strew_term &term, uint64_t *bad);
int64_t index_end(Device &device, const strew_view &index);

/* Searches give each thread every n-th element, so that few atomics meet on their one result. */
inline int64_t search_threads(const Device &device, int64_t count) {
  return std::min(count, device.thresholds.many_threads);
}

} // namespace strew

#endif
