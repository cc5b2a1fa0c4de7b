/* The layout of a strew.Plan, which loading an index needs before plan.c can build one. */
#ifndef STREW_BINDING_PLAN_TYPE_H
#define STREW_BINDING_PLAN_TYPE_H

#include "common.h"

typedef struct plan_object {
  PyObject ob_base;
  strew_plan *plan;
  PyObject
      *stream_owner;    /* It keeps alive the stream on which the plan may be freed, or is NULL. */
  PyObject *index_type; /* A pickle of a plan on a GPU uses the same library. */
} plan_object;

extern PyTypeObject *plan_type;

/* Returns NULL, with no error, for anything but a Plan. */
const strew_plan *plan_of(PyObject *object);

#endif
