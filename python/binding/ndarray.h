/* Reads and makes NumPy arrays. */
#ifndef STREW_BINDING_NDARRAY_H
#define STREW_BINDING_NDARRAY_H

#include "objects.h"
#include "operand.h"

bool prepare_arrays(void);

/* Returns a borrowed reference, or NULL with no error if NumPy has no such type of its own. */
PyArray_Descr *numpy_descr(strew_dtype dtype);

bool describe_array(references *held, PyObject *object, const char *name, operand *result);

/* Whether a new array of this size takes its memory from strew's cache. */
bool is_large(const strew_tensor *like);

/* Makes a C-contiguous array with the shape of `like`, whose elements are as wide as `descr`. */
PyObject *new_array(PyArray_Descr *descr, const strew_tensor *like);

#endif
