/* Memory on a call's device that lasts until the call ends. */
#ifndef STREW_CORE_SCRATCH_H
#define STREW_CORE_SCRATCH_H

#include <stdalign.h>

#include "core/backend.h"

enum {
  STREW_STACK_SCRATCH_BYTES = 16 << 10, /* Small calls then allocate nothing. */
  /* That is a copy and a list of keys for each index, and a few for the strategy. */
  STREW_MAX_BLOCKS = 2 * STREW_MAX_TERMS + 24
};

struct strew_scratch {
  const strew_backend *backend;
  strew_status status; /* It stays set once an allocation has failed. */
  int block_count;
  struct {
    void *memory;
    size_t bytes;
  } blocks[STREW_MAX_BLOCKS];
  int64_t stack_used;
  alignas(64) char stack[STREW_STACK_SCRATCH_BYTES];
};

void strew_scratch_begin(const strew_env *env, const strew_backend *backend);
void strew_scratch_end(const strew_env *env);

/* Returns NULL on failure. Several allocations can share one look at strew_scratch_status. */
void *strew_scratch_allocate(const strew_env *env, int64_t bytes);

static inline strew_status strew_scratch_status(const strew_env *env) {
  return env->scratch->status;
}

#endif
