/* Makes new results, in the library of the call's data. */
#ifndef STREW_BINDING_RESULT_H
#define STREW_BINDING_RESULT_H

#include "call.h"

/* This is the core's strew_new_result_fn, and `user` is the call. */
void *new_result(void *user, const strew_tensor *result);

/* Returns what the caller gets once the core has succeeded: `out` or a new result, in a tuple with
 * the positions if there are any. A call that has neither gives None. */
PyObject *collect_results(call *c);

#endif
