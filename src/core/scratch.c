#include "core/scratch.h"

#include <assert.h>

#include "core/numbers.h"

void strew_scratch_begin(const strew_env *env, const strew_backend *backend) {
  strew_scratch *scratch = env->scratch;
  /* In miniature every allocation reaches the allocator, where the tests can make it fail. */
  bool uses_stack = env->device.type == STREW_CPU && !(env->probe && env->probe->miniature);
  scratch->backend = backend;
  scratch->status = STREW_OK;
  scratch->block_count = 0;
  scratch->stack_used = uses_stack ? 0 : STREW_STACK_SCRATCH_BYTES;
}

void strew_scratch_end(const strew_env *env) {
  const strew_scratch *scratch = env->scratch;
  for (int i = scratch->block_count - 1; i >= 0; i--) {
    scratch->backend->release(env, scratch->blocks[i].memory, scratch->blocks[i].bytes);
  }
}

void *strew_scratch_allocate(const strew_env *env, int64_t bytes) {
  strew_scratch *scratch = env->scratch;
  if (scratch->status != STREW_OK) return NULL;
  bytes = strew_max(bytes, 1);
  if (bytes <= STREW_STACK_SCRATCH_BYTES - scratch->stack_used) {
    char *memory = scratch->stack + scratch->stack_used;
    scratch->stack_used += strew_round_up(bytes, 64);
    return memory;
  }
  assert(scratch->block_count < STREW_MAX_BLOCKS);
  void *memory = NULL;
  scratch->status = scratch->backend->allocate(env, (size_t)bytes, &memory);
  if (scratch->status != STREW_OK) return NULL;
  scratch->blocks[scratch->block_count].memory = memory;
  scratch->blocks[scratch->block_count++].bytes = (size_t)bytes;
  return memory;
}
