#include "api/backends.h"

#include <stdatomic.h>
#include <string.h>

#include "core/cuda_entry.h"
#include "core/error.h"
#include "cpu/backend.h"
#include "os/loader.h"

/* Threads that race to load get the same library, so there is no lock. Failures are not kept. */
static _Atomic(const strew_backend *) cuda;

static strew_status load_cuda(void) {
  strew_loaded loaded;
  strew_load_symbol(STREW_CUDA_LIBRARY, STREW_CUDA_SYMBOL, &loaded);
  const strew_cuda_entry *entry = loaded.address;
  if (!entry) {
    return strew_fail(STREW_ERROR_DEVICE,
                      "strew has no CUDA back end; build it again with nvcc on the PATH (%s)",
                      loaded.reason);
  }
  if (strcmp(entry->backend.version, STREW_VERSION) != 0) {
    return strew_fail(STREW_ERROR_DEVICE, "the CUDA back end %s has version %s, but strew has %s",
                      loaded.path, entry->backend.version, STREW_VERSION);
  }
  strew_env env = {.device = {STREW_CUDA, 0}, .message = strew_clear_message()};
  STREW_TRY(entry->require_device(&env));
  atomic_store(&cuda, &entry->backend);
  return STREW_OK;
}

strew_status strew_find_backend(strew_device_type type, const strew_backend **backend) {
  switch (type) {
    case STREW_CPU:
      *backend = &strew_cpu_backend;
      return STREW_OK;
    case STREW_CUDA:
      if (!atomic_load(&cuda)) STREW_TRY(load_cuda());
      *backend = atomic_load(&cuda);
      return STREW_OK;
  }
  return strew_fail(STREW_ERROR_VALUE, "unknown device type %d", (int)type);
}

const strew_backend *strew_loaded_cuda_backend(void) { return atomic_load(&cuda); }

void strew_release_backends_memory(void) {
  strew_cpu_backend.release_memory();
  const strew_backend *loaded = atomic_load(&cuda);
  if (loaded) loaded->release_memory();
}
