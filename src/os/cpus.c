#include "os/cpus.h"

#include "core/numbers.h"
#include "os/environment.h"

static int64_t default_threads;

static void find_default_threads(void) {
  int64_t threads = strew_environment_number("STREW_NUM_THREADS", 0);
  if (threads == 0) threads = strew_environment_list_head("OMP_NUM_THREADS", 0);
  if (threads == 0) threads = strew_count_allowed_cpus();
  default_threads = strew_clamp(threads, 1, STREW_MAX_THREADS);
}

int64_t strew_default_threads(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_default_threads);
  return default_threads;
}

/* These sizes serve where the system reports none, as in many Arm virtual machines. */
static strew_caches caches = {.core_bytes = 1 << 20, .shared_bytes = 16 << 20};

static void find_caches(void) { strew_read_caches(&caches); }

const strew_caches *strew_machine_caches(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_caches);
  return &caches;
}
