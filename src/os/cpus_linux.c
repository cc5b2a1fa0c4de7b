#include "os/cpus.h"

#if defined(__linux__)

#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/numbers.h"
#include "os/openmp.h"

enum { LINE_BYTES = 512 };

/* The first line of a file, or "" if it cannot be read. */
static void read_line(const char *path, char line[LINE_BYTES]) {
  FILE *file = fopen(path, "re");
  if (!file || !fgets(line, LINE_BYTES, file)) line[0] = '\0';
  if (file) (void)fclose(file);
}

/* The first two numbers in a file of a cgroup; 0 where there is none, as for "max". */
static void read_numbers(const char *group, const char *name, int64_t numbers[2]) {
  char path[2 * LINE_BYTES], line[LINE_BYTES];
  (void)snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", group, name);
  read_line(path, line);
  char *end;
  numbers[0] = strtoll(line, &end, 10);
  numbers[1] = strtoll(end, &end, 10);
}

/* The tightest quota of a cgroup and its ancestors, in CPUs. */
static int64_t quota_along(char *group, bool version_2) {
  int64_t cpus = STREW_MAX_THREADS;
  for (;;) {
    int64_t quota[2], period[2];
    read_numbers(group, version_2 ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (!version_2) read_numbers(group, "cpu.cfs_period_us", period);
    int64_t length = version_2 ? quota[1] : period[0];
    if (quota[0] > 0 && length > 0) cpus = strew_min(cpus, strew_divide_up(quota[0], length));
    char *parent_end = strrchr(group, '/');
    if (!parent_end) return cpus;
    *parent_end = '\0';
  }
}

static int64_t quota_cpus(void) {
  int64_t cpus = STREW_MAX_THREADS;
  FILE *file = fopen("/proc/self/cgroup", "re");
  if (!file) return cpus;
  char line[LINE_BYTES], group[LINE_BYTES + 8];
  while (fgets(line, sizeof line, file)) { /* A line is id:controllers:path. */
    line[strcspn(line, "\n")] = '\0';
    const char *path = strchr(line, '/');
    bool version_2 = strncmp(line, "0::", 3) == 0;
    if (!path || !(version_2 || strstr(line, "cpu,") || strstr(line, "cpu:"))) continue;
    (void)snprintf(group, sizeof group, "%s%s", version_2 ? "" : "/cpu", path);
    cpus = strew_min(cpus, quota_along(group, version_2));
  }
  (void)fclose(file);
  return cpus;
}

typedef struct cpu_mask {
  cpu_set_t sets[8]; /* One holds only 1024 CPUs. */
} cpu_mask;

/* The thread that happens to call first may be pinned, but it speaks for the whole process. */
static cpu_mask allowed_cpus(void) {
  cpu_mask allowed = {0}, of_main_thread = {0};
  sched_getaffinity(0, sizeof allowed, allowed.sets);
  sched_getaffinity(getpid(), sizeof of_main_thread, of_main_thread.sets);
  CPU_OR_S(sizeof allowed, allowed.sets, allowed.sets, of_main_thread.sets);
  strew_add_openmp_cpus(sizeof allowed, allowed.sets);
  return allowed;
}

int64_t strew_count_allowed_cpus(void) {
  cpu_mask allowed = allowed_cpus();
  return strew_min(CPU_COUNT_S(sizeof allowed, allowed.sets), quota_cpus());
}

void strew_unpin_threads(const pthread_t *threads, int count) {
  cpu_mask allowed = allowed_cpus();
  for (int i = 0; i < count; i++) pthread_setaffinity_np(threads[i], sizeof allowed, allowed.sets);
}

int strew_current_cpu(void) { return sched_getcpu(); }

void strew_leave_cpu(int cpu) {
  cpu_set_t allowed, others;
  if (cpu != sched_getcpu() || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  others = allowed;
  CPU_CLR((size_t)cpu, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) {
    sched_setaffinity(0, sizeof allowed, &allowed);
  }
}

/* Reads one line of the kernel's description of a cache of the first CPU; "" if there is none. */
static void read_cache_file(int cache, const char *name, char line[LINE_BYTES]) {
  char path[LINE_BYTES];
  (void)snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/%s", cache, name);
  read_line(path, line);
}

void strew_read_caches(strew_caches *caches) {
  char level[LINE_BYTES], size[LINE_BYTES];
  for (int cache = 0;; cache++) {
    read_cache_file(cache, "level", level);
    read_cache_file(cache, "size", size);
    int64_t bytes = strtoll(size, NULL, 10) << 10; /* The size reads like "512K". */
    if (bytes <= 0) return;
    if (level[0] == '2') caches->core_bytes = bytes;
    if (level[0] == '3') caches->shared_bytes = bytes;
  }
}

#endif
