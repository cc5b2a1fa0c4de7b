/* Marks a small function that both back ends compile: as C for the CPU, and as CUDA C++. */
#ifndef STREW_CORE_PORTABLE_H
#define STREW_CORE_PORTABLE_H

#include "strew.h"

#ifdef __CUDACC__
#define STREW_INLINE static inline __host__ __device__
#else
#define STREW_INLINE static inline __attribute__((always_inline))
#endif

#endif
