/* The target and the indices of a generated case. */
#ifndef SUPPORT_GEOMETRY_H
#define SUPPORT_GEOMETRY_H

#include "support/operands.h"

/* Adds `data` (or `values`, where there is no target) and the indices, and sets the axis, size and
 * plan. The case's function, reduction, options and destination are already chosen. */
void add_target_and_indices(test_case *test, choices *draws, const case_limits *limits,
                            strew_dtype dtype);

/* A shape that broadcasts to `full`: it may lack leading axes, and have length 1 along others. */
shape choose_narrower(choices *draws, const shape *full);

#endif
