/* The one symbol that the CUDA library exports. Valid C and C++. */
#ifndef STREW_CORE_CUDA_ENTRY_H
#define STREW_CORE_CUDA_ENTRY_H

#include "core/backend.h"

#define STREW_CUDA_LIBRARY "libstrew_cuda.so"
#define STREW_CUDA_SYMBOL "strew_cuda_library"

typedef struct strew_cuda_entry {
  /* Its `version` is the only thing here that may be read before the versions are compared. */
  strew_backend backend;
  /* Says whether the driver or the device is missing, if one is. */
  strew_status (*require_device)(const strew_env *env);
} strew_cuda_entry;

#endif
