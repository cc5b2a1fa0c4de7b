/* The steps that every function shares, before and after its call into the core. */
#ifndef STREW_BINDING_STEPS_H
#define STREW_BINDING_STEPS_H

#include "call.h"

/* Loads the operands that only its own function has, and calls the core. */
typedef PyObject *body_fn(call *c);

/* Loads the options, `data`, `out` and `fill` from the bound arguments, and then runs `body`. */
PyObject *run_call(call *c, body_fn *body);

bool read_reduction(const call *c, strew_reduce *reduce);

/* These two surround the call into the core. The second returns the function's result. */
bool enter_core(call *c);
PyObject *leave_core(call *c, strew_status status);

/* The core's functions that take one index tensor have one of these two forms. */
typedef strew_status write_fn(strew_context *, const strew_tensor *out, const strew_tensor *data,
                              const strew_tensor *index, const strew_tensor *values, int64_t axis,
                              strew_reduce, const strew_options *);
typedef strew_status read_fn(strew_context *, const strew_tensor *out, const strew_tensor *data,
                             const strew_tensor *index, int64_t axis, const strew_options *);

#endif
