/* Finds the back end for a device. */
#ifndef STREW_API_BACKENDS_H
#define STREW_API_BACKENDS_H

#include "core/backend.h"

/* Loads the CUDA library on first use. If it fails, it leaves `backend` alone. */
strew_status strew_find_backend(strew_device_type type, const strew_backend **backend);

/* Frees the idle memory of each back end that is in use. */
void strew_release_backends_memory(void);

/* Returns NULL if no call has needed it yet. */
const strew_backend *strew_loaded_cuda_backend(void);

#endif
