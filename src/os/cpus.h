/* What the operating system says about the processors that this process may use. */
#ifndef STREW_OS_CPUS_H
#define STREW_OS_CPUS_H

#include <pthread.h>
#include <stdint.h>

enum { STREW_MAX_THREADS = 1024 };

/* The environment's thread count, or else the CPUs that are allowed. It is read once. */
int64_t strew_default_threads(void);

typedef struct strew_caches {
  int64_t core_bytes;   /* This is the second level, which a core has to itself. */
  int64_t shared_bytes; /* This is the third. */
} strew_caches;

const strew_caches *strew_machine_caches(void);

/* ---- Each system has a file that defines these ---- */

int64_t strew_count_allowed_cpus(void);

/* Leaves a size as it is if the system does not report it. */
void strew_read_caches(strew_caches *caches);

int strew_current_cpu(void);

/* Moves this thread to another allowed CPU if it is on `cpu`, and leaves its affinity as it was. */
void strew_leave_cpu(int cpu);

/* Lets new threads run on all the allowed CPUs, and not only on those of their creator. */
void strew_unpin_threads(const pthread_t *threads, int count);

#endif
