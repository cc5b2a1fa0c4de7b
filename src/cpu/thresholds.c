#include "cpu/thresholds.h"

#include "core/numbers.h"

/* With these, a few thousand updates take the paths of millions. */
static const strew_thresholds miniature = {.core_bytes = 512,
                                           .shared_bytes = 2048,
                                           .block_bytes = 512,
                                           .far_bytes = 1024,
                                           .bypass_bytes = 1024,
                                           .tile = 24,
                                           .thread_bytes = 256,
                                           .task_bytes = 512,
                                           .sample_bytes = 64,
                                           .piece_bytes = 32,
                                           .run = 3,
                                           .chunk = 100,
                                           .entry_bits = 16};

strew_thresholds strew_thresholds_for(const strew_probe *probe) {
  if (probe && probe->miniature) return miniature;
  const strew_caches *caches = probe && probe->caches ? probe->caches : strew_machine_caches();
  /* Other cores fill the shared cache too. Beyond 8 MiB, a core also runs out of translations for
   * small pages, which is what a virtual machine's memory often has underneath. */
  int64_t shared_bytes = strew_clamp(caches->shared_bytes / 4, caches->core_bytes, 8 << 20);
  return (strew_thresholds){
      .core_bytes = caches->core_bytes / 2, /* The index and the values need room as well. */
      .shared_bytes = shared_bytes,
      .block_bytes = strew_max(caches->core_bytes / 2, shared_bytes / 16),
      .far_bytes = shared_bytes * 3 / 8,
      .bypass_bytes = shared_bytes * 3 / 2,
      .tile = STREW_TILE,
      .thread_bytes = 192 << 10, /* One core moves this in about 15 us. */
      .task_bytes = 256 << 10,
      .sample_bytes = 64 << 10,
      .piece_bytes = 1024, /* Shorter bursts read memory much more slowly. */
      .run = 16,
      .chunk = 32 << 10, /* Its keys and entries fit in L2, and a position in 16 bits. */
      .entry_bits = 64};
}
