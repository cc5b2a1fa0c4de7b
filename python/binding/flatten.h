/* put_along_axis and take_along_axis with axis=None, which count positions in row-major order. */
#ifndef STREW_BINDING_FLATTEN_H
#define STREW_BINDING_FLATTEN_H

#include "call.h"

/* The call writes if it has values. Without `broadcast` it has the rules of scatter or gather. */
PyObject *run_flattened(call *c, bool broadcast);

#endif
