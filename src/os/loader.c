#include "os/loader.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char in_this_module;

static void locate(const char *library, char path[PATH_MAX]) {
  Dl_info module;
  const char *slash = dladdr(&in_this_module, &module) ? strrchr(module.dli_fname, '/') : NULL;
  if (slash) {
    int length = (int)(slash - module.dli_fname);
    (void)snprintf(path, PATH_MAX, "%.*s/%s", length, module.dli_fname, library);
  }
  if (!slash || access(path, F_OK) != 0) (void)snprintf(path, PATH_MAX, "%s", library);
}

void strew_load_symbol(const char *library, const char *symbol, strew_loaded *loaded) {
  locate(library, loaded->path);
  void *handle = dlopen(loaded->path, RTLD_NOW | RTLD_LOCAL);
  loaded->address = handle ? dlsym(handle, symbol) : NULL;
  loaded->reason = loaded->address ? NULL : dlerror();
}

/* A linker flag would not reach a user's own module that holds the static library. */
void strew_stay_loaded(void) {
  Dl_info module;
  if (!dladdr(&in_this_module, &module)) return;
  /* This fails for a main program, which is never unloaded, so the error is cleared. */
  if (!dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)) (void)dlerror();
}
