/* Calls into Python, the references that a call holds, and the core's errors as exceptions. */
#ifndef STREW_BINDING_OBJECTS_H
#define STREW_BINDING_OBJECTS_H

#include "common.h"

/* No operand needs more than four references, and a subscript has the most operands. */
enum { MAX_REFERENCES = 4 * (STREW_MAX_RANK + 8) };

typedef struct references {
  int count;
  PyObject *objects[MAX_REFERENCES];
} references;

/* Takes over a reference until drop_references, and passes NULL through. */
PyObject *hold(references *held, PyObject *object);
void drop_references(references *held);

/* This memory lasts as long as the references do. */
void *hold_memory(references *held, Py_ssize_t bytes);

PyObject *get_attribute(PyObject *object, const char *name);

/* Each takes over the tuple `arguments`, which is NULL if building it failed. A helper runs in the
 * default float mode. */
PyObject *call_method(PyObject *object, const char *name, PyObject *arguments);
PyObject *call_helper(const char *module, const char *function, PyObject *arguments);

PyObject *integer_tuple(int count, const int64_t *integers);

bool check_status(strew_status status);

#endif
