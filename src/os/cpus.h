/* What the operating system says about the processors that this process may use. */
#ifndef STREW_OS_CPUS_H
#define STREW_OS_CPUS_H

#include <stdint.h>

enum { STREW_MAX_THREADS = 1024 };

/* The environment's thread count, or else the CPUs that are allowed. It is read once. */
int64_t strew_default_threads(void);

int strew_current_cpu(void);

/* Moves this thread to another allowed CPU if it is on `cpu`, and leaves its affinity as it was. */
void strew_leave_cpu(int cpu);

typedef struct strew_caches {
  int64_t core_bytes;   /* This is the second level, which a core has to itself. */
  int64_t shared_bytes; /* This is the third. */
} strew_caches;

const strew_caches *strew_machine_caches(void);

#endif
