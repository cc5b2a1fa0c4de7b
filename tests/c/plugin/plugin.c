/* The static library exports nothing, so this module hands out the functions that a test needs. */
#include <strew.h>

#define EXPORTED __attribute__((visibility("default")))

EXPORTED __typeof__(strew_set_num_threads) *const plugin_set_num_threads = strew_set_num_threads;
EXPORTED __typeof__(strew_gather_slices) *const plugin_gather_slices = strew_gather_slices;
