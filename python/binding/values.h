/* Loads the operands that are converted to the data's type: values, weights and `fill`. */
#ifndef STREW_BINDING_VALUES_H
#define STREW_BINDING_VALUES_H

#include "call.h"

/* If `corner` is not NULL, the call uses only the leading corner of the values that has its shape.
 */
bool load_values(call *c, const strew_tensor *corner, operand *values);

/* Loads an argument, and converts all of it to the data's type now. */
bool load_converted(call *c, slot argument, operand *result);
/* The same, but only a list may have another type. */
bool load_same_type(call *c, slot argument, operand *result);
bool load_fill(call *c);

/* NumPy converts the types that the core only moves. `corner` is as for load_values. */
bool numpy_converts(const operand *given, strew_dtype to);
bool load_cast(call *c, slot argument, PyArray_Descr *descr, const strew_tensor *corner,
               operand *result);

/* Cuts the values down to their leading corner, wherever they are larger than it. */
void crop_values(operand *values, const strew_tensor *corner);

#endif
