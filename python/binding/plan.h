/* The type strew.Plan. */
#ifndef STREW_BINDING_PLAN_H
#define STREW_BINDING_PLAN_H

#include "common.h"

bool add_plan_type(PyObject *module);

#endif
