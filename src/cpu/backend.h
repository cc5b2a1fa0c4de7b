/* All that the public calls see of the CPU back end. */
#ifndef STREW_CPU_BACKEND_H
#define STREW_CPU_BACKEND_H

#include "core/backend.h"

extern const strew_backend strew_cpu_backend;

/* The name of the instruction set that calls use. */
const char *strew_cpu_isa_name(void);

/* The name of the i-th strategy, or NULL past the last. */
const char *strew_cpu_strategy_at(int i);

#endif
