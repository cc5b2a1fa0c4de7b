/* The state of one public call: its options, back end and scratch memory. */
#ifndef STREW_CORE_CALL_H
#define STREW_CORE_CALL_H

#include <stdalign.h>

#include "core/backend.h"
#include "core/context.h"
#include "core/float_mode.h"

enum {
  STREW_STACK_SCRATCH_BYTES = 16 << 10, /* so that small calls allocate nothing */
  /* A copy and a key list for each index, and a few for the strategy. */
  STREW_MAX_BLOCKS = 2 * STREW_MAX_TERMS + 24
};

typedef struct strew_call {
  strew_site site; /* first, so that the CPU back end can get from it to the call */
  strew_context *context;
  const strew_options *options;
  const strew_backend *backend;
  strew_float_mode caller_mode;
  strew_status scratch_status; /* stays set once an allocation has failed */
  int block_count;
  struct {
    void *memory;
    size_t bytes;
  } blocks[STREW_MAX_BLOCKS];
  int64_t stack_used;
  alignas(64) char stack[STREW_STACK_SCRATCH_BYTES];
} strew_call;

/* `first` is the operand that decides the device. strew_call_end must follow, whatever happens. */
strew_status strew_call_begin(strew_call *call, strew_context *context,
                              const strew_options *options, const strew_tensor *first);
strew_status strew_call_end(strew_call *call, strew_status status);

/* Memory on the call's device until the call ends; NULL, with `scratch_status` set, on failure. */
void *strew_call_scratch(strew_call *call, int64_t bytes);

static inline bool strew_call_is_dry(const strew_call *call) {
  return call->site.probe && call->site.probe->dry_run;
}

#endif
