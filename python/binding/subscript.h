/* Splits a NumPy subscript into a window, for its slices, `...` and None, and the list of index
 * tensors that the core takes. */
#ifndef STREW_BINDING_SUBSCRIPT_H
#define STREW_BINDING_SUBSCRIPT_H

#include "call.h"

typedef struct subscript {
  bool whole; /* The window is all of the data. */
  strew_window window;
  int64_t count;
  const strew_tensor *entries[2 * STREW_MAX_RANK];
  operand *indices; /* It is `few`, or memory that the call holds. */
  operand few[4];   /* Room for all that there can be would overflow a small stack. */
} subscript;

bool load_subscript(call *c, subscript *result);

#endif
