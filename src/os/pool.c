#include "os/pool.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "arch/hints.h"
#include "os/cpus.h"
#include "os/loader.h"
#include "os/stack.h"

/* Long enough to bridge the phases of a call, and calls made back to back. */
enum { SPIN_NANOSECONDS = 200000, SPINS_PER_YIELD = 64 };

/* A forked child has none of its parent's threads, so every pool there starts again. */
static unsigned generation = 1;
static void enter_child(void) { generation++; }
static void watch_forks(void) { pthread_atfork(NULL, NULL, enter_child); }

static int64_t read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static int64_t nanoseconds(void) { return read_clock(CLOCK_MONOTONIC); }

/* This stands still while the thread runs, and goes on while it is off its CPU. */
static int64_t nanoseconds_off_cpu(void) {
  return nanoseconds() - read_clock(CLOCK_THREAD_CPUTIME_ID);
}

/* Yields now and then, in case the awaited thread shares this CPU. */
static void relax(int64_t spins) {
  if (spins % SPINS_PER_YIELD == 0) sched_yield();
  strew_spin_pause();
}

/* A claimed task keeps the job alive, so `task` and `argument` are read only after the claim. */
static void run_unclaimed(strew_pool *pool, bool is_worker) {
  long long left = atomic_load(&pool->unclaimed);
  while (left > 0) {
    if (!atomic_compare_exchange_weak(&pool->unclaimed, &left, left - 1)) continue;
    int64_t before = is_worker ? nanoseconds_off_cpu() : 0;
    pool->task(pool->argument, left - 1);
    if (is_worker) atomic_fetch_add(&pool->lost, nanoseconds_off_cpu() - before);
    atomic_fetch_sub(&pool->unfinished, 1);
    left = atomic_load(&pool->unclaimed);
  }
}

static bool is_called(strew_pool *pool) {
  return atomic_load(&pool->unclaimed) > 0 || atomic_load(&pool->stopping);
}

static void await_call(strew_pool *pool) {
  int64_t deadline = nanoseconds() + SPIN_NANOSECONDS;
  for (int64_t spins = 1; nanoseconds() < deadline; spins++) {
    if (is_called(pool)) return;
    relax(spins);
  }
  pthread_mutex_lock(&pool->lock);
  atomic_fetch_add(&pool->sleepers, 1);
  if (!is_called(pool)) pthread_cond_wait(&pool->wake, &pool->lock);
  atomic_fetch_sub(&pool->sleepers, 1);
  pthread_mutex_unlock(&pool->lock);
}

static void *work(void *argument) {
  strew_pool *pool = argument;
  while (!atomic_load(&pool->stopping)) {
    /* A scheduler may wake a worker on its caller's CPU and leave it there for milliseconds, as
     * those of virtual machines do after an idle spell. */
    if (atomic_load(&pool->unclaimed) > 0) strew_leave_cpu(atomic_load(&pool->callers_cpu));
    run_unclaimed(pool, true);
    await_call(pool);
  }
  return NULL;
}

static void create_workers(strew_pool *pool, int64_t wanted) {
  /* The default stack may be too small: musl's has 128 KiB, and glibc's follows `ulimit -s`. */
  pthread_attr_t attributes;
  size_t stack_bytes = 0;
  if (pthread_attr_init(&attributes) != 0) return;
  pthread_attr_getstacksize(&attributes, &stack_bytes);
  if (stack_bytes < STREW_ROOMY_STACK_BYTES) {
    pthread_attr_setstacksize(&attributes, STREW_ROOMY_STACK_BYTES);
  }
  /* Signals sent to the process belong to the application's threads; faults stay with ours. */
  sigset_t blocked, saved;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  pthread_sigmask(SIG_SETMASK, &blocked, &saved);
  while (pool->worker_count < wanted &&
         pthread_create(&pool->workers[pool->worker_count], &attributes, work, pool) == 0) {
    pool->worker_count++;
  }
  pthread_sigmask(SIG_SETMASK, &saved, NULL);
  pthread_attr_destroy(&attributes);
}

static void start_workers(strew_pool *pool, int64_t wanted) {
  if (pool->started_in != generation) {
    pool->started_in = generation;
    pool->worker_count = 0;
    atomic_store(&pool->unclaimed, 0);
    atomic_store(&pool->sleepers, 0);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
  }
  if (pool->worker_count >= wanted) return;
  /* This list waits for the first worker, since many contexts only ever borrow threads. */
  pthread_t *workers = realloc(pool->workers, (size_t)wanted * sizeof *workers);
  if (!workers) return;
  pool->workers = workers;
  int first_new = pool->worker_count;
  create_workers(pool, wanted);
  if (pool->worker_count == first_new) return;
  strew_unpin_threads(workers + first_new, pool->worker_count - first_new);
  if (first_new == 0) strew_stay_loaded(); /* Workers outlive a call, and their code must too. */
}

static void wake(strew_pool *pool, int64_t count) {
  if (atomic_load(&pool->sleepers) == 0) return;
  pthread_mutex_lock(&pool->lock);
  if (count >= pool->worker_count) {
    pthread_cond_broadcast(&pool->wake);
  } else {
    for (int64_t i = 0; i < count; i++) pthread_cond_signal(&pool->wake);
  }
  pthread_mutex_unlock(&pool->lock);
  sched_yield(); /* A worker that woke on this CPU can then leave it. */
}

/* Returns how long the caller was held up by threads that had lost their CPU, itself included. */
static int64_t run_together(strew_pool *pool, int64_t count, strew_task_fn task, void *argument) {
  atomic_store(&pool->callers_cpu, strew_current_cpu());
  pool->task = task;
  pool->argument = argument;
  atomic_store(&pool->lost, 0);
  atomic_store(&pool->unfinished, count);
  atomic_store(&pool->unclaimed, count);
  int64_t start = nanoseconds();
  wake(pool, count - 1);
  int64_t woken = nanoseconds();
  run_unclaimed(pool, false);
  int64_t done = nanoseconds();
  for (int64_t spins = 1; atomic_load(&pool->unfinished) > 0; spins++) {
    /* Yielding to another program would cost a whole time slice, so it is a last resort. */
    relax(nanoseconds() - done < SPIN_NANOSECONDS ? 1 : spins);
  }
  int64_t waited = nanoseconds() - done, lost = atomic_load(&pool->lost);
  int64_t held_up = woken - start + (waited < lost ? waited : lost);
  return held_up > done - woken ? held_up : 0;
}

void strew_pool_run(strew_pool *pool, int64_t count, strew_task_fn task, void *argument) {
  /* Resting for this many hold-ups keeps trying again down to a small part of the time. */
  enum { TIME_SLICE_NANOSECONDS = 1000000, HOLD_UPS_PER_REST = 16 };
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);
  if (atomic_exchange(&pool->busy_in, generation) == generation) {
    for (int64_t i = 0; i < count; i++) task(argument, i);
    return;
  }
  start_workers(pool, count - 1);
  int64_t held_up = run_together(pool, count, task, argument);
  if (held_up > TIME_SLICE_NANOSECONDS) {
    /* One hold-up may be chance, so a rest takes a second one soon after it. */
    int64_t now = nanoseconds(), rest = HOLD_UPS_PER_REST * held_up;
    bool is_repeated = now - atomic_load(&pool->rests_until) < rest;
    atomic_store(&pool->rests_until, now + (is_repeated ? rest : 0));
  }
  atomic_store(&pool->busy_in, 0);
}

bool strew_pool_is_resting(const strew_pool *pool) {
  return nanoseconds() < atomic_load_explicit(&pool->rests_until, memory_order_relaxed);
}

static void join_workers(strew_pool *pool) {
  atomic_store(&pool->stopping, true);
  wake(pool, pool->worker_count);
  for (int i = 0; i < pool->worker_count; i++) pthread_join(pool->workers[i], NULL);
  pthread_mutex_destroy(&pool->lock);
  pthread_cond_destroy(&pool->wake);
}

void strew_pool_stop(strew_pool *pool) {
  if (pool->started_in == generation) join_workers(pool);
  free(pool->workers);
}
