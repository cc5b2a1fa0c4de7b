/* The way into every call that takes tensors. It finds the call enough stack. */
#ifndef STREW_API_ENTRY_H
#define STREW_API_ENTRY_H

#include "api/request.h"

/* It starts with strew_call_begin, or with a function that calls that. */
typedef strew_status strew_body_fn(strew_request *request, const void *arguments);

/* Runs the body with a request of its own, and ends the call. */
strew_status strew_enter(strew_body_fn *body, const void *arguments);

/* The arguments of the calls that have data and one index. A gather has no values. */
typedef struct strew_arguments {
  strew_context *context;
  const strew_tensor *out, *data, *index, *values;
  int64_t axis;
  strew_reduce reduce;
  const strew_options *options;
} strew_arguments;

#endif
