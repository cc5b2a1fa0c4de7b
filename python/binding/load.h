/* Turns a Python object into an operand, without a copy wherever it has memory of its own. */
#ifndef STREW_BINDING_LOAD_H
#define STREW_BINDING_LOAD_H

#include "call.h"

typedef enum role { ROLE_DATA, ROLE_OUT, ROLE_INDEX, ROLE_SUBSCRIPT, ROLE_VALUES } role;

/* Values may come back with any type, and all but an index in any byte order. */
bool load_operand(call *c, PyObject *object, const char *name, role use, operand *result);
bool load_argument(call *c, slot argument, role use, operand *result);

bool has_type_of_data(const call *c, const operand *other);

/* Replaces an operand on the CPU by a copy of this type in the machine's byte order. Returns the
 * NumPy array, which the call holds. An axis that is only broadcast has length 1 in it. */
PyObject *copy_operand(call *c, const char *name, operand *given, strew_dtype dtype,
                       PyArray_Descr *descr);

/* Replaces an operand on a GPU by a copy on the CPU, and leaves one on the CPU alone.
 * `gpu_adapter` gets what `upload` needs to bring it back, or NULL if it was on the CPU. */
bool download(call *c, const char *name, operand *given, PyObject **gpu_adapter);

/* Copies a NumPy array to the device of an adapter's tensor, and broadcasts it to `shape`. The
 * elements keep their width, but not their type. */
bool upload(call *c, const char *name, PyObject *adapter, PyObject *array, const int64_t *shape,
            operand *result);

#endif
