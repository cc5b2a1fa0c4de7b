#include "core/cache.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#include "os/environment.h"
#include "os/pages.h"

enum {
  HEADER_BYTES = 64,
  MOST_IDLE_BLOCKS = 64 /* This keeps the search short. */
};

/* Lies just before the memory that it describes. */
typedef struct block {
  struct block *older;
  size_t bytes;
  void *mapping; /* It is NULL if the block is from the heap. */
} block;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static block *newest_idle;
static size_t idle_bytes, limit;

static void take_lock(void) { pthread_mutex_lock(&lock); }
static void drop_lock(void) { pthread_mutex_unlock(&lock); }

static void start(void) {
  limit = (size_t)strew_cache_limit();
  pthread_atfork(take_lock, drop_lock, drop_lock);
}

static void enter(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  take_lock();
}

static block *create(size_t bytes) {
  block *fresh;
  void *mapping = NULL;
  if (bytes < STREW_HUGE_PAGE_BYTES) {
    fresh = aligned_alloc(HEADER_BYTES, HEADER_BYTES + bytes);
    if (!fresh) return NULL;
  } else {
    /* One spare huge page lets the memory start on a boundary, with room for the header. */
    mapping = strew_map_pages(bytes + STREW_HUGE_PAGE_BYTES);
    if (!mapping) return NULL;
    char *memory =
        (char *)mapping + (STREW_HUGE_PAGE_BYTES - (uintptr_t)mapping % STREW_HUGE_PAGE_BYTES);
    strew_prefer_huge_pages(memory, bytes);
    fresh = (block *)(memory - HEADER_BYTES);
  }
  *fresh = (block){.bytes = bytes, .mapping = mapping};
  return fresh;
}

static void destroy_chain(block *chain) {
  while (chain) {
    block *older = chain->older;
    if (chain->mapping) {
      strew_unmap_pages(chain->mapping, chain->bytes + STREW_HUGE_PAGE_BYTES);
    } else {
      free(chain);
    }
    chain = older;
  }
}

/* Keeps the newest blocks that fit in `most` bytes, and destroys the rest. Drops the lock. */
static void trim_and_leave(size_t most) {
  block **link = &newest_idle;
  idle_bytes = 0;
  for (int kept = 0; *link && kept < MOST_IDLE_BLOCKS && idle_bytes + (*link)->bytes <= most;
       kept++) {
    idle_bytes += (*link)->bytes;
    link = &(*link)->older;
  }
  block *surplus = *link;
  *link = NULL;
  drop_lock();
  destroy_chain(surplus);
}

static block *reuse(size_t bytes) {
  block **best = NULL, *found = NULL;
  enter();
  for (block **link = &newest_idle; *link; link = &(*link)->older) {
    size_t has = (*link)->bytes;
    if (has >= bytes && has - bytes <= bytes / 4 && (!best || has < (*best)->bytes)) best = link;
  }
  if (best) {
    found = *best;
    *best = found->older;
    idle_bytes -= found->bytes;
  }
  drop_lock();
  return found;
}

void *strew_cache_allocate(size_t bytes) {
  if (bytes > SIZE_MAX / 2) return NULL;
  bytes = (bytes / HEADER_BYTES + 1) * HEADER_BYTES;
  block *found = reuse(bytes);
  if (!found) found = create(bytes);
  if (!found) {
    strew_cache_clear();
    found = create(bytes);
  }
  return found ? (char *)found + HEADER_BYTES : NULL;
}

void strew_cache_release(void *memory) {
  if (!memory) return;
  block *freed = (block *)((char *)memory - HEADER_BYTES);
  freed->older = NULL;
  if (freed->bytes > limit) {
    destroy_chain(freed);
    return;
  }
  enter();
  freed->older = newest_idle;
  newest_idle = freed;
  trim_and_leave(limit);
}

void strew_cache_clear(void) {
  enter();
  trim_and_leave(0);
}

size_t strew_cache_idle_bytes(void) {
  enter();
  size_t bytes = idle_bytes;
  drop_lock();
  return bytes;
}
