/* Host memory for scratch and new outputs. Freed blocks are kept, up to STREW_CACHE_BYTES, because
 * faulting in fresh pages costs more than most calls do. Safe from any thread, and across fork. */
#ifndef STREW_CORE_CACHE_H
#define STREW_CORE_CACHE_H

#include <stddef.h>

/* Aligned to 64 bytes; NULL if there is no memory. */
void *strew_cache_allocate(size_t bytes);
void strew_cache_release(void *memory);
void strew_cache_clear(void);
size_t strew_cache_idle_bytes(void);

#endif
