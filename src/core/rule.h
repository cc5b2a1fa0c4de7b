/* Marks a small function that holds a rule for the host and the device alike. */
#ifndef STREW_CORE_RULE_H
#define STREW_CORE_RULE_H

#include "strew.h"

#ifdef __CUDACC__
#define STREW_RULE static inline __host__ __device__
#else
#define STREW_RULE static inline __attribute__((always_inline))
#endif

#endif
