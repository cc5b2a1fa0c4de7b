/* Reads numbers from environment variables. This header is valid C++, and is all inline because
 * the CUDA library reads them too. */
#ifndef STREW_OS_ENVIRONMENT_H
#define STREW_OS_ENVIRONMENT_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static inline const char *strew_environment_text(const char *name) { return getenv(name); }

/* The variable's value if it starts with a whole number that `separator` or its end follows. */
static inline int64_t strew_environment_until(const char *name, char separator, int64_t otherwise) {
  const char *text = strew_environment_text(name);
  if (!text) return otherwise;
  char *end;
  long long value = strtoll(text, &end, 10);
  char next = end[strspn(end, " \t\r\n")];
  return end != text && value >= 0 && (next == '\0' || next == separator) ? value : otherwise;
}

static inline int64_t strew_environment_number(const char *name, int64_t otherwise) {
  return strew_environment_until(name, '\0', otherwise);
}

/* OpenMP's variables hold a list, with a number for each level of nesting. */
static inline int64_t strew_environment_list_head(const char *name, int64_t otherwise) {
  return strew_environment_until(name, ',', otherwise);
}

/* How many idle bytes may be kept between calls, on the host or on one device. */
static inline int64_t strew_cache_limit(void) {
  return strew_environment_number("STREW_CACHE_BYTES", INT64_C(512) << 20);
}

#endif
