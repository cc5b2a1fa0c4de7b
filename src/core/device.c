#include "core/device.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/error.h"
#include "cuda/entry.h"

/* Threads that race to load get the same library, so there is no lock. Failures are not kept. */
static _Atomic(const strew_backend *) loaded;

/* The library beside the module that holds this code, if there is one. Otherwise its bare name,
 * which leaves the search to the dynamic loader. */
static const char *library_path(char path[PATH_MAX]) {
  Dl_info module;
  const char *slash = dladdr(&loaded, &module) ? strrchr(module.dli_fname, '/') : NULL;
  if (!slash) return STREW_CUDA_LIBRARY;
  int length = (int)(slash - module.dli_fname);
  (void)snprintf(path, PATH_MAX, "%.*s/%s", length, module.dli_fname, STREW_CUDA_LIBRARY);
  return access(path, F_OK) == 0 ? path : STREW_CUDA_LIBRARY;
}

static strew_status load(void) {
  char buffer[PATH_MAX];
  const char *path = library_path(buffer);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  const strew_cuda_entry *entry = library ? dlsym(library, STREW_CUDA_SYMBOL) : NULL;
  if (!entry) {
    return strew_fail(STREW_ERROR_DEVICE,
                      "strew has no CUDA back end; build it again with nvcc on the PATH (%s)",
                      dlerror());
  }
  if (strcmp(entry->backend.version, STREW_VERSION) != 0) {
    return strew_fail(STREW_ERROR_DEVICE, "the CUDA back end %s has version %s, but strew has %s",
                      path, entry->backend.version, STREW_VERSION);
  }
  strew_site site = {.device = {STREW_CUDA, 0}, .message = strew_clear_message()};
  STREW_TRY(entry->require_device(&site));
  atomic_store(&loaded, &entry->backend);
  return STREW_OK;
}

strew_status strew_cuda_backend(const strew_backend **backend) {
  if (!atomic_load(&loaded)) STREW_TRY(load());
  *backend = atomic_load(&loaded);
  return STREW_OK;
}

const strew_backend *strew_loaded_cuda_backend(void) { return atomic_load(&loaded); }
