#include "os/cpus.h"

#if defined(__APPLE__)

#include <sys/sysctl.h>

/* Returns 0 for a name that the system lacks. A 32-bit value fills the low half. */
static int64_t read_number(const char *name) {
  int64_t value = 0;
  size_t bytes = sizeof value;
  return sysctlbyname(name, &value, &bytes, NULL, 0) == 0 ? value : 0;
}

int64_t strew_count_allowed_cpus(void) { return read_number("hw.activecpu"); }

/* Level 0 is that of the fastest cores. Apple's share their second level, and have no third. */
void strew_read_caches(strew_caches *caches) {
  int64_t second = read_number("hw.perflevel0.l2cachesize");
  int64_t sharers = read_number("hw.perflevel0.cpusperl2"), third = read_number("hw.l3cachesize");
  if (second == 0 || sharers == 0) return;
  caches->core_bytes = third ? second : second / sharers;
  caches->shared_bytes = third ? third : second;
}

/* macOS lets no program choose a thread's CPU, so no thread needs moving or unpinning. */
int strew_current_cpu(void) { return 0; }
void strew_leave_cpu(int cpu) { (void)cpu; }
void strew_unpin_threads(const pthread_t *threads, int count) { (void)threads, (void)count; }

#endif
