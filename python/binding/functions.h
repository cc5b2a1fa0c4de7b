/* The functions that take tensors: each one's parameters, and its call into the core. */
#ifndef STREW_BINDING_FUNCTIONS_H
#define STREW_BINDING_FUNCTIONS_H

#include "call.h"

bool add_functions(PyObject *module);

/* Calls `callable`, which must be one of those functions, in a private mode. `caller` names the
 * wrapper, for the error if it is not. */
PyObject *call_in_mode(const char *caller, PyObject *callable, call_mode mode,
                       PyObject *const *args, Py_ssize_t count, PyObject *keywords);

#endif
