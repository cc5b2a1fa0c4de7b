#include "plan_type.h"

PyTypeObject *plan_type;

const strew_plan *plan_of(PyObject *object) {
  return Py_IS_TYPE(object, plan_type) ? ((plan_object *)object)->plan : NULL;
}
