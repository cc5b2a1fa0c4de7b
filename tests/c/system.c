#include "system.h"

#include <pthread.h>

#include "harness.h"

#if defined(__linux__)

#include <dirent.h>
#include <sched.h>

int count_threads(void) {
  DIR *tasks = opendir("/proc/self/task");
  CHECK(tasks != NULL);
  int count = 0;
  for (struct dirent *entry; (entry = readdir(tasks)) != NULL;) count += entry->d_name[0] != '.';
  closedir(tasks);
  return count;
}

void pin_thread(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
}

void set_default_stack(size_t bytes) {
  pthread_attr_t attributes;
  CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, bytes) == 0);
  CHECK(pthread_setattr_default_np(&attributes) == 0 && pthread_attr_destroy(&attributes) == 0);
#if !defined(__GLIBC__)
  if (bytes > 8 << 20) skip_test("musl limits the default to 8 MiB");
#endif
}

#else

#include <mach/mach.h>

int count_threads(void) {
  thread_act_array_t threads;
  mach_msg_type_number_t count;
  CHECK(task_threads(mach_task_self(), &threads, &count) == KERN_SUCCESS);
  return (int)count;
}

void pin_thread(void) { skip_test("macOS pins no thread"); }

void set_default_stack(size_t bytes) {
  (void)bytes;
  skip_test("macOS has a fixed default");
}

#endif
