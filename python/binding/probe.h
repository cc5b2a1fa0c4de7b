/* Lets `explain`, tests and benchmarks force the path that calls take, and see it. */
#ifndef STREW_BINDING_PROBE_H
#define STREW_BINDING_PROBE_H

#include "common.h"

extern PyMethodDef probe_methods[];

#endif
