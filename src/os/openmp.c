#include "os/openmp.h"

#if defined(__linux__)

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <strings.h>

#include "os/environment.h"

/* Asking a runtime may start it, so none is asked unless the environment has it bind threads. */
static bool binds_threads(void) {
  const char *policy = strew_environment_text("OMP_PROC_BIND");
  return (policy && strcasecmp(policy, "false") != 0) || strew_environment_text("OMP_PLACES") ||
         strew_environment_text("GOMP_CPU_AFFINITY") || strew_environment_text("KMP_AFFINITY");
}

static void add_places(void *runtime, size_t set_bytes, cpu_set_t *set) {
  int (*count_places)(void) = (int (*)(void))dlsym(runtime, "omp_get_num_places");
  int (*count_cpus)(int) = (int (*)(int))dlsym(runtime, "omp_get_place_num_procs");
  void (*list_cpus)(int, int *) = (void (*)(int, int *))dlsym(runtime, "omp_get_place_proc_ids");
  if (!count_places || !count_cpus || !list_cpus) return;
  for (int place = 0; place < count_places(); place++) {
    int count = count_cpus(place), *cpus = calloc((size_t)count, sizeof *cpus);
    if (!cpus) return;
    list_cpus(place, cpus);
    for (int i = 0; i < count; i++) CPU_SET_S((size_t)cpus[i], set_bytes, set);
    free(cpus);
  }
}

typedef struct search {
  int to_skip;
  char *path;
} search;

/* Wheels load their runtimes privately, and under names such as libgomp-a34b3233.so.1. */
static int find_runtime(struct dl_phdr_info *module, size_t bytes, void *argument) {
  (void)bytes;
  search *wanted = argument;
  const char *name = strrchr(module->dlpi_name, '/');
  if (!name || !strstr(name, "omp") || wanted->to_skip-- > 0) return 0;
  wanted->path = strdup(module->dlpi_name);
  return 1;
}

void strew_add_openmp_cpus(size_t set_bytes, cpu_set_t *set) {
  if (!binds_threads()) return;
  /* Opening a library during the search would take the loader's two locks in the wrong order. */
  for (int found = 0;; found++) {
    search next = {found, NULL};
    dl_iterate_phdr(find_runtime, &next);
    if (!next.path) return;
    void *runtime = dlopen(next.path, RTLD_LAZY | RTLD_NOLOAD);
    free(next.path);
    if (!runtime) continue;
    add_places(runtime, set_bytes, set);
    dlclose(runtime);
  }
}

#endif
