/* Shorthand for tests that spell out their tensors. */
#ifndef HELPERS_H
#define HELPERS_H

#include <string.h>

#include "api/frontend.h"
#include "harness.h"
#include "support/hooks.h"
#include "support/reference.h"

#define LIST(...) ((const int64_t[]){__VA_ARGS__})
#define TENSOR(type, pointer, ...)                     \
  ((strew_tensor){.data = (void *)(pointer),           \
                  .dtype = (type),                     \
                  .rank = COUNT_OF(LIST(__VA_ARGS__)), \
                  .shape = LIST(__VA_ARGS__)})
#define VECTOR(type, elements) TENSOR(type, elements, COUNT_OF(elements))
#define SCALAR(type, pointer) ((strew_tensor){.data = (void *)(pointer), .dtype = (type)})
#define INDEX(...) VECTOR(STREW_INT64, LIST(__VA_ARGS__))
#define FLOATS(...) VECTOR(STREW_FLOAT32, ((float[]){__VA_ARGS__}))

/* Whether an array has exactly the bits of these elements. */
#define HOLDS(type, elements, ...)                            \
  (sizeof(elements) == sizeof((const type[]){__VA_ARGS__}) && \
   same_bits(elements, (const type[]){__VA_ARGS__}, sizeof(elements)))

static inline bool same_bits(const void *a, const void *b, size_t bytes) {
  return memcmp(a, b, bytes) == 0;
}

static inline bool refused(strew_status status, strew_status expected, const char *words) {
  return status == expected && strstr(strew_error_message(), words) != NULL;
}

static inline bool took(const strew_probe *probe, int strategy) {
  return strcmp(probe->strategy, strew_cpu_strategy_name(strategy)) == 0;
}

/* Calls `body` with every strategy and instruction set forced, at 1, 2 and 7 threads. */
void on_every_path(void (*body)(strew_context *context));

/* Generates the case of this seed, and notes the seed. */
void seeded_case(test_case *test, int64_t seed, int64_t elements);

/* Checks a case on the host, and ends the test if it is wrong. */
void require_case(const test_case *test, strew_context *context);

/* Zeros that take no memory until they are touched. */
void *map_lazily(size_t bytes, int protection);

#endif
