/* Threads that fork, cannot start, share a context or run in an odd floating-point mode. */
#include <fenv.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "core/context.h"
#include "core/numbers.h"
#include "helpers.h"
#include "os/stack.h"
#include "system.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

enum { CALLERS = 4, MAX_CALLER_THREADS = 7 };

/* Checks a run of cases, most of which take threaded paths. */
static void run_cases(strew_context *context, const placement *where, int64_t first, int count) {
  strew_probe probe = {.miniature = true};
  int threaded = 0;
  strew_set_probe(&probe);
  for (int64_t seed = first; seed < first + count; seed++) {
    choices draws = choices_from_seed((uint64_t)seed);
    test_case test;
    case_generate(&test, &draws, &(case_limits){.elements = 2000, .large = true});
    bool right = case_check(&test, context, where);
    if (!right) case_print(&test);
    CHECK(right);
    threaded += probe.threads > 1;
    case_free(&test);
  }
  strew_set_probe(NULL);
  CHECK(threaded > 0);
}

static strew_context *own_context;

static void run_on_both_contexts(void) {
  run_cases(NULL, &on_host, 0, 30);
  run_cases(own_context, &on_host, 30, 30);
}

static void work_then_destroy(void) {
  int threads = count_threads();
  run_on_both_contexts();
  CHECK(count_threads() > threads);
  strew_context_destroy(own_context);
}

static void only_destroy(void) { strew_context_destroy(own_context); }

TEST(threads_start_again_after_fork) {
  CHECK(!strew_set_num_threads(NULL, 3));
  CHECK(!strew_context_create(&(strew_context_options){.threads = 3}, &own_context));
  run_on_both_contexts();
  CHECK(passes_in_child(work_then_destroy));
  CHECK(passes_in_child(only_destroy));
  run_on_both_contexts();
  strew_context_destroy(own_context);
}

static void *do_nothing(void *argument) { return argument; }

TEST(threads_that_cannot_start_are_done_without) {
  pthread_t thread;
  set_default_stack((size_t)1 << 60);
  CHECK(pthread_create(&thread, NULL, do_nothing, NULL) != 0);
  CHECK(!strew_set_num_threads(NULL, 7));
  int threads = count_threads();
  run_cases(NULL, &on_host, 0, 40);
  CHECK(count_threads() == threads);

  set_default_stack((size_t)8 << 20);
  run_cases(NULL, &on_host, 0, 40);
  CHECK(count_threads() > threads);
}

TEST(threads_share_a_single_cpu) {
  pin_thread();
  CHECK(!strew_set_num_threads(NULL, 7));
  run_cases(NULL, &on_host, 0, 40);
}

#if defined(__linux__)

static cpu_set_t all_cpus;

static void *call_while_pinned(void *unused) {
  pin_thread();
  CHECK(!strew_context_create(&(strew_context_options){.threads = 3}, &own_context));
  run_cases(own_context, &on_host, 0, 40);
  CHECK(own_context->pool.worker_count == 2);
  for (int i = 0; i < 2; i++) {
    /* A worker that is leaving a CPU narrows its own affinity for a moment. */
    cpu_set_t cpus;
    for (int tries = 0;; tries++, usleep(10000)) {
      CHECK(tries < 500 &&
            !pthread_getaffinity_np(own_context->pool.workers[i], sizeof cpus, &cpus));
      if (CPU_EQUAL(&cpus, &all_cpus)) break;
    }
  }
  strew_context_destroy(own_context);
  return unused;
}

TEST(threads_are_not_pinned_with_the_one_that_starts_them) {
  CHECK(sched_getaffinity(0, sizeof all_cpus, &all_cpus) == 0);
  if (CPU_COUNT(&all_cpus) == 1) skip_test("it needs two CPUs");
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, call_while_pinned, NULL) && !pthread_join(thread, NULL));
}

TEST(threads_get_enough_stack_whatever_the_default) {
  set_default_stack(strew_max(16 << 10, PTHREAD_STACK_MIN));
  CHECK(!strew_context_create(&(strew_context_options){.threads = 2}, &own_context));
  run_cases(own_context, &on_host, 0, 40);
  pthread_attr_t attributes;
  size_t bytes;
  CHECK(!pthread_getattr_np(own_context->pool.workers[0], &attributes));
  CHECK(!pthread_attr_getstacksize(&attributes, &bytes) && !pthread_attr_destroy(&attributes));
  CHECK(bytes >= STREW_ROOMY_STACK_BYTES);
  strew_context_destroy(own_context);
}

#endif

TEST(threads_wake_after_a_rest) {
  CHECK(!strew_context_create(NULL, &own_context));
  for (int64_t threads = 7; threads > 1; threads--) {
    CHECK(!strew_set_num_threads(own_context, threads));
    run_cases(own_context, &on_host, 0, 15);
    usleep(10000);
  }
  strew_context_destroy(own_context);
}

TEST(threads_may_far_outnumber_the_work) {
  hooks caller;
  hooks_open(&caller, 1024, TASKS_SHUFFLED);
  run_cases(caller.context, &on_host, 0, 100);
  hooks_close(&caller);
}

static void run_together(int count, void *(*body)(void *number)) {
  pthread_t threads[MAX_CALLER_THREADS];
  int64_t numbers[MAX_CALLER_THREADS];
  for (int i = 0; i < count; i++) {
    numbers[i] = i;
    CHECK(pthread_create(&threads[i], NULL, body, &numbers[i]) == 0);
  }
  for (int i = 0; i < count; i++) CHECK(pthread_join(threads[i], NULL) == 0);
}

/* The cases include failures, so this also shows that each thread has its own message. */
static void *use_default_context(void *number) {
  int64_t caller = *(int64_t *)number;
  for (int64_t round = 0; round < 4; round++) {
    CHECK(!strew_set_num_threads(NULL, 2 + (caller + round) % 4));
    run_cases(NULL, &on_host, 1000 * caller + 30 * round, 30);
    strew_release_memory();
  }
  return NULL;
}

TEST(threads_share_the_default_context) { run_together(CALLERS, use_default_context); }

enum { PLANNED = 3000, GROUPS = 10, WIDTH = 40 };
static strew_plan *shared_plan;

static void *use_shared_plan(void *number) {
  float value = (float)*(int64_t *)number;
  strew_probe probe = {.miniature = true};
  strew_set_probe(&probe);
  for (int round = 0; round < 20; round++) {
    float d[GROUPS * WIDTH] = {0};
    strew_tensor data = TENSOR(STREW_FLOAT32, d, GROUPS, WIDTH);
    CHECK(!strew_scatter_slices(NULL, &data, &data, strew_plan_index(shared_plan),
                                &SCALAR(STREW_FLOAT32, &value), 0, STREW_ADD, NULL));
    for (int i = 0; i < COUNT_OF(d); i++) CHECK(d[i] == value * PLANNED / GROUPS);
  }
  strew_set_probe(NULL);
  return NULL;
}

TEST(threads_share_a_plan) {
  int32_t index[PLANNED];
  for (int i = 0; i < PLANNED; i++) index[i] = i * 7 % GROUPS;
  CHECK(!strew_plan_create(NULL, &VECTOR(STREW_INT32, index), GROUPS, NULL, &shared_plan));
  run_together(CALLERS, use_shared_plan);
  strew_plan_destroy(shared_plan);
}

/* Flushes subnormals, as -ffast-math does, and rounds toward zero. */
static void enter_odd_mode(void) {
  CHECK(fesetround(FE_TOWARDZERO) == 0);
#ifdef __x86_64__
  _mm_setcsr(_mm_getcsr() | 0x8040);
#else
  uint64_t mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  __asm__ volatile("msr fpcr, %0" : : "r"(mode | 1 << 24));
#endif
}

static bool in_odd_mode(void) {
  volatile float smallest_normal = 0x1p-126F;
  volatile float three = 3;
  return smallest_normal / 2 == 0 && 1 / three == 0x1.555554p-2F;
}

/* The reference and the comparison need the default mode, so it changes only around the call. */
static void *upload_and_enter(void *user, const void *bytes, size_t size) {
  ++*(int *)user;
  enter_odd_mode();
  return on_host.upload(NULL, bytes, size);
}

static void download_and_leave(void *user, void *bytes, void *copy, size_t size) {
  CHECK(in_odd_mode());
  if (--*(int *)user == 0) CHECK(fesetenv(FE_DFL_ENV) == 0);
  on_host.download(NULL, bytes, copy, size);
}

TEST(threads_ignore_the_callers_float_mode) {
  int buffers = 0;
  placement odd = {.upload = upload_and_enter, .download = download_and_leave, .user = &buffers};
  CHECK(!in_odd_mode());
  CHECK(!strew_set_num_threads(NULL, 3));
  run_cases(NULL, &odd, 0, 300);
}

static struct {
  strew_task_fn task;
  void *argument;
} caller_job;

static void *run_task_in_odd_mode(void *number) {
  enter_odd_mode();
  caller_job.task(caller_job.argument, *(int64_t *)number);
  CHECK(in_odd_mode());
  return NULL;
}

static void thread_per_task(void *user, int64_t count, strew_task_fn task, void *argument) {
  (void)user;
  CHECK(count <= MAX_CALLER_THREADS);
  caller_job.task = task;
  caller_job.argument = argument;
  run_together((int)count, run_task_in_odd_mode);
}

TEST(the_callers_threads_may_be_in_any_float_mode) {
  strew_context_options options = {.threads = 3, .parallel_for = thread_per_task};
  CHECK(!strew_context_create(&options, &own_context));
  run_cases(own_context, &on_host, 0, 300);
  strew_context_destroy(own_context);
}
