/* Finds the back end for a device. */
#ifndef STREW_CORE_DEVICE_H
#define STREW_CORE_DEVICE_H

#include "core/backend.h"

extern const strew_backend strew_cpu_backend;

/* Loads the CUDA library on first use; STREW_ERROR_DEVICE with a message if it cannot. */
strew_status strew_cuda_backend(const strew_backend **backend);

/* The CUDA back end if it has been loaded, else NULL. */
const strew_backend *strew_loaded_cuda_backend(void);

#endif
