/* An OpenMP runtime that is told to bind threads pins the first thread to one CPU, often as soon
 * as it is loaded. Only the runtime then remembers which CPUs the process was given. */
#ifndef STREW_OS_OPENMP_H
#define STREW_OS_OPENMP_H

#if defined(__linux__)

#include <sched.h>

/* Adds the CPUs of every place of every such runtime in the process. */
void strew_add_openmp_cpus(size_t set_bytes, cpu_set_t *set);

#endif

#endif
