/* Asks the dynamic loader for another library of strew's, or to keep this one. */
#ifndef STREW_OS_LOADER_H
#define STREW_OS_LOADER_H

#include <limits.h>

typedef struct strew_loaded {
  const void *address; /* It is NULL if loading failed. */
  const char *reason;  /* This is then the loader's message. */
  char path[PATH_MAX]; /* This is what the loader was asked for. */
} strew_loaded;

/* Looks for `library` beside the module that holds this code, and then wherever the dynamic loader
 * looks. */
void strew_load_symbol(const char *library, const char *symbol, strew_loaded *loaded);

/* After this, dlclose leaves the module that holds this code in place. */
void strew_stay_loaded(void);

#endif
