#include "os/cpus.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "os/environment.h"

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

static int64_t affinity_cpus(void) {
  cpu_set_t sets[8]; /* One holds only 1024 CPUs. */
  return sched_getaffinity(0, sizeof sets, sets) == 0 ? CPU_COUNT_S(sizeof sets, sets) : 1;
}

static int64_t default_threads;

static void find_default_threads(void) {
  int64_t threads = strew_environment_number("STREW_NUM_THREADS", 0);
  if (threads == 0) threads = strew_environment_list_head("OMP_NUM_THREADS", 0);
  if (threads == 0) threads = strew_min(affinity_cpus(), quota_cpus());
  default_threads = strew_min(threads, STREW_MAX_THREADS);
}

int64_t strew_default_threads(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_default_threads);
  return default_threads;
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

/* These sizes serve where the system reports none, as in many Arm virtual machines. */
static strew_caches caches = {.core_bytes = 1 << 20, .shared_bytes = 16 << 20};

static void find_caches(void) {
  char level[LINE_BYTES], size[LINE_BYTES];
  for (int cache = 0;; cache++) {
    read_cache_file(cache, "level", level);
    read_cache_file(cache, "size", size);
    int64_t bytes = strtoll(size, NULL, 10) << 10; /* The size reads like "512K". */
    if (bytes <= 0) return;
    if (level[0] == '2') caches.core_bytes = bytes;
    if (level[0] == '3') caches.shared_bytes = bytes;
  }
}

const strew_caches *strew_machine_caches(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_caches);
  return &caches;
}
