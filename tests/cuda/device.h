/* What the tests need from a device. gpu/ and simulator/ each implement it. */
#ifndef TESTS_CUDA_DEVICE_H
#define TESTS_CUDA_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A stream that does not synchronise with the default one. Copies are ordered on it, and wait. */
void *device_stream(void);

/* Aligned to 256 bytes, and full of junk. Freeing waits for the device. */
void *device_allocate(size_t bytes);
void device_free(void *memory);
void device_upload(void *to, const void *from, size_t bytes);
void device_download(void *to, const void *from, size_t bytes);

/* Between the first two, work on the stream is recorded in place of the last graph, and not run. */
void device_begin_capture(void);
void device_end_capture(void);
void device_replay(void);

/* What the back end has asked for so far. A clearing, a sort and a scan are one launch each. */
typedef struct device_counts {
  int64_t waits, launches, allocations;
} device_counts;

/* Returns false if the device does not count, which only the simulated one does. */
bool device_count(device_counts *counts);

#ifdef __cplusplus
}
#endif

#endif
