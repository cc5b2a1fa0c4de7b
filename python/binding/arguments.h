/* Matches a call's arguments to its parameters, and reads those that are not tensors. */
#ifndef STREW_BINDING_ARGUMENTS_H
#define STREW_BINDING_ARGUMENTS_H

#include "common.h"

/* What an argument does, whatever each function calls it. */
typedef enum slot {
  ARG_DATA,
  ARG_INDEX,
  ARG_SOURCE_INDEX,
  ARG_VALUES,
  ARG_AXIS, /* It serves for batch_dims too. */
  ARG_REDUCE,
  ARG_INCLUDE_SELF,
  ARG_OUT,
  ARG_BOUNDS,
  ARG_ALLOW_NEGATIVE,
  ARG_ORDER,
  ARG_FILL,
  ARG_BROADCAST,
  ARG_SIZE,
  ARG_RETURN_ARG,
  ARG_LOG,
  ARG_UFUNC,
  ARG_ORIGIN,
  ARG_DTYPE,
  ARG_SKIP_NAN,
  ARG_DDOF,
  ARG_COUNT
} slot;

typedef struct signature {
  const char *function;
  int required;
  int positional;
  struct {
    const char *name; /* It is NULL after the last parameter. */
    slot slot;
  } parameters[ARG_COUNT];
  bool refuses_keywords;
  PyObject *keywords[ARG_COUNT]; /* These are the names, interned. */
  const char *names[ARG_COUNT];  /* These are the names again, by slot. */
} signature;

bool intern_keywords(signature *form);

/* `bound` gets borrowed references by slot, and NULL for what was not given. */
bool bind_arguments(const signature *form, PyObject *const *args, Py_ssize_t count,
                    PyObject *keywords, PyObject **bound);

static inline const char *parameter_name(const signature *form, slot wanted) {
  return form->names[wanted];
}

/* Each leaves its result alone if `object` is NULL. An integer beyond 64 bits saturates. */
bool read_flag(PyObject *object, bool *flag);
bool read_integer(PyObject *object, const char *name, int64_t *value);
bool read_size(PyObject *object, int64_t *size);
bool read_reduce(PyObject *object, strew_reduce *reduce);

bool read_options(PyObject *const *bound, strew_options *options);

#endif
