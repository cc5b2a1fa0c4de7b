/* The state of one public call: its options, back end and scratch memory. */
#ifndef STREW_API_CALL_H
#define STREW_API_CALL_H

#include "api/frontend.h"
#include "core/context.h"
#include "core/scratch.h"

typedef struct strew_call {
  /* strew_enter sets these two. The second is NULL unless the call has left the caller's stack. */
  strew_probe *thread_probe;
  void *callers_stack;

  strew_env env;
  const strew_options *options;
  const strew_private_options *private_options; /* They are all zero for a public caller. */
  const strew_backend *backend;
  strew_float_mode caller_mode;
  strew_scratch scratch;
} strew_call;

/* `first` is the operand that decides the device. */
strew_status strew_call_begin(strew_call *call, strew_context *context,
                              const strew_options *options, const strew_tensor *first);
strew_status strew_call_end(strew_call *call, strew_status status);

#endif
