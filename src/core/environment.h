/* Settings that come from the environment and the machine. */
#ifndef STREW_CORE_ENVIRONMENT_H
#define STREW_CORE_ENVIRONMENT_H

#include <stdint.h>

enum { STREW_MAX_THREADS = 1024 };

/* The variable's value if it is a whole number, or starts a list of them; else `otherwise`. */
int64_t strew_environment_number(const char *name, int64_t otherwise);

/* Read once. */
int64_t strew_default_threads(void);

#endif
