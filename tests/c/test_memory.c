/* What calls cost: scratch, pages of the target, and the cache between calls. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "core/cache.h"
#include "helpers.h"
#include "support/operands.h"

enum { MIB = 1 << 20 };

TEST(small_calls_neither_allocate_nor_wake_threads) {
  hooks caller;
  hooks_open(&caller, 7, TASKS_REVERSED);
  seed_range range = seeds(3000);
  for (int64_t seed = range.first; seed < range.end; seed++) {
    test_case test;
    seeded_case(&test, seed, 32);
    caller.allocations = 0;
    if (test.plan == PLAN_NONE) require_case(&test, caller.context);
    if (caller.allocations > 0) case_print(&test);
    CHECK(caller.allocations == 0 && caller.parallel_calls == 0);
    case_free(&test);
  }
  hooks_close(&caller);
}

static void update_three_rows(hooks *caller, void *target, int64_t bytes, strew_dtype dtype,
                              int64_t width) {
  static const char updates[3 * 4 * MAX_ELEMENT_BYTES] = {1};
  int64_t rows = bytes / facts_of(dtype).bytes / width;
  strew_tensor data = TENSOR(dtype, target, rows, width);
  for (int variant = 0; variant < reduction_count() * 4; variant++) {
    strew_reduce reduce = (strew_reduce)(variant / 4);
    reduction_rule rule = rule_of(reduce);
    if (rule.is_statistic || !rule_takes(&rule, facts_of(dtype).kind)) continue;
    strew_options options = {.exclude_self = variant & 1, .order = (strew_order)(variant >> 1 & 1)};
    note("(%s, width %d, variant %d)", facts_of(dtype).name, (int)width, variant);
    CHECK(!strew_scatter_slices(caller->context, &data, &data, &INDEX(rows / 2, 0, -1),
                                &TENSOR(dtype, updates, 3, width), 0, reduce, &options));
  }
}

/* Any access to the target outside the three windows is a segmentation fault. */
TEST(a_few_updates_touch_little_of_a_huge_target) {
  const int64_t bytes = INT64_C(4) << 30;
  const int64_t windows[] = {0, bytes / 2, bytes - MIB};
  char *target = map_lazily((size_t)bytes, PROT_NONE);
  for (int i = 0; i < COUNT_OF(windows); i++) {
    CHECK(mprotect(target + windows[i], MIB, PROT_READ | PROT_WRITE) == 0);
  }
  hooks caller;
  hooks_open(&caller, 7, TASKS_REVERSED);
  for (strew_dtype dtype = STREW_BOOL; dtype <= STREW_COMPLEX128; dtype++) {
    update_three_rows(&caller, target, bytes, dtype, 1);
    update_three_rows(&caller, target, bytes, dtype, 4);
  }
  CHECK(caller.peak_bytes < MIB);
  hooks_close(&caller);
}

enum { TARGET_BYTES = 96 * MIB, MOST_UPDATES = 1 << 20 };

typedef enum work_form {
  FORM_ROWS,
  FORM_ROWS_WITH_SCALAR,
  FORM_INNER_BATCHES,
  FORM_OUTER_BATCHES,
  FORM_PAIRS,
  FORM_SEGMENTS,
  FORM_EDGES,
  FORM_GATHER,
  FORMS
} work_form;

typedef struct workload {
  work_form form;
  strew_dtype dtype;
  strew_reduce reduce;
  strew_options options;
  int64_t count, width, extent;
  void *target, *updates;
  int32_t *index;
} workload;

static int64_t index_count(const workload *job) {
  bool batches = job->form == FORM_INNER_BATCHES || job->form == FORM_OUTER_BATCHES;
  return batches ? job->count * job->width : job->count;
}

static strew_status run_workload(strew_context *context, const workload *job) {
  const strew_options *options = &job->options;
  strew_tensor data = TENSOR(job->dtype, job->target, job->extent, job->width);
  strew_tensor src = TENSOR(job->dtype, job->updates, job->count, job->width);
  strew_tensor index = TENSOR(STREW_INT32, job->index, job->count);
  strew_tensor batches = TENSOR(job->dtype, job->target, job->width, job->extent);
  const strew_tensor *pair[] = {&index, &index};
  switch (job->form) {
    case FORM_ROWS:
    case FORM_ROWS_WITH_SCALAR:
      if (job->form == FORM_ROWS_WITH_SCALAR) src.rank = 0;
      return strew_scatter_slices(context, &data, &data, &index, &src, 0, job->reduce, options);
    case FORM_INNER_BATCHES:
      return strew_scatter(context, &data, &data,
                           &TENSOR(STREW_INT32, job->index, job->count, job->width), &src, 0,
                           job->reduce, options);
    case FORM_OUTER_BATCHES:
      return strew_scatter(
          context, &batches, &batches, &TENSOR(STREW_INT32, job->index, job->width, job->count),
          &TENSOR(job->dtype, job->updates, job->width, job->count), 1, job->reduce, options);
    case FORM_PAIRS:
      return strew_index_put(context, &data, &data, pair, 2,
                             &TENSOR(job->dtype, job->updates, job->count), job->reduce,
                             &(strew_options){.bounds = STREW_BOUNDS_WRAP});
    case FORM_SEGMENTS:
      return strew_segment_reduce(context, &data, &src, &index, job->extent, 0, job->reduce,
                                  options);
    case FORM_EDGES:
      return strew_propagate(context, &data, &src, &index, &index, NULL, job->extent, job->reduce,
                             &(strew_options){.bounds = STREW_BOUNDS_WRAP});
    default:
      return strew_gather_slices(context, &src, &data, &index, 0, options);
  }
}

static void choose_workload(workload *job, choices *draws) {
  static const int64_t widths[] = {1, 1, 1, 2, 4, 16, 100, 3000};
  job->form = (work_form)choose(draws, FORMS);
  job->dtype = (strew_dtype)(STREW_BOOL + choose(draws, STREW_COMPLEX128));
  if (job->form == FORM_EDGES) job->dtype = STREW_FLOAT32;
  job->reduce = one_in(draws, 3) ? STREW_MEAN : choose_reduction(draws, false);
  reduction_rule rule = rule_of(job->reduce);
  if (!rule_takes(&rule, facts_of(job->dtype).kind)) job->reduce = STREW_ASSIGN;
  job->options.exclude_self = one_in(draws, 2);
  job->options.order = (strew_order)one_in(draws, 4);
  job->width = PICK(draws, widths);
  job->count = choose_size(draws, MOST_UPDATES / job->width);
  job->extent = choose_size(draws, TARGET_BYTES / facts_of(job->dtype).bytes / job->width);
  bool sorted = one_in(draws, 4);
  bool hot = one_in(draws, 4);
  for (int64_t i = 0, count = index_count(job); i < count; i++) {
    int64_t value = sorted ? i * job->extent / count : choose(draws, job->extent);
    job->index[i] = hot && i % 2 == 0 ? 0 : (int32_t)value;
  }
}

TEST(scratch_follows_the_updates) {
  static const int64_t thread_counts[] = {1, 1, 2, 7};
  workload job = {.target = map_lazily(TARGET_BYTES, PROT_READ | PROT_WRITE),
                  .updates = must_allocate((size_t)MOST_UPDATES * MAX_ELEMENT_BYTES),
                  .index = must_allocate(MOST_UPDATES * sizeof(int32_t))};
  seed_range range = seeds(300);
  for (int64_t seed = range.first; seed < range.end; seed++) {
    choices draws = choices_from_seed((uint64_t)seed);
    hooks caller;
    hooks_open(&caller, PICK(&draws, thread_counts), TASKS_REVERSED);
    choose_workload(&job, &draws);
    size_t context_bytes = caller.live_bytes;
    strew_probe probe = {0};
    strew_set_probe(&probe);
    CHECK(run_workload(caller.context, &job) == STREW_OK);
    strew_set_probe(NULL);
    int64_t updates = job.count * (job.form == FORM_PAIRS ? 1 : job.width);
    int64_t moved = 4 * index_count(&job) + facts_of(job.dtype).bytes * updates;
    int64_t allowed = 2 * moved + 32 * index_count(&job) + caller.threads * 4 * MIB;
    int64_t used = (int64_t)(caller.peak_bytes - context_bytes);
    note("--seed %" PRId64 " (form %d, %s, reduction %d, %" PRId64 " x %" PRId64 " into %" PRId64
         ", %d threads: %s used %" PRId64 " of %" PRId64 " bytes)",
         seed, (int)job.form, facts_of(job.dtype).name, (int)job.reduce, job.count, job.width,
         job.extent, (int)caller.threads, probe.strategy, used, allowed);
    CHECK(used <= allowed);
    hooks_close(&caller);
  }
  free(job.updates);
  free(job.index);
}

TEST(the_cache_reuses_memory_within_its_bound) {
  CHECK(setenv("STREW_CACHE_BYTES", "10000000", 1) == 0);
  const size_t sizes[] = {0, 1, 5000, MIB, (size_t)3 * MIB, (size_t)7 * MIB, (size_t)20 * MIB};
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    char *memory = strew_cache_allocate(sizes[i]);
    CHECK(memory != NULL && (uintptr_t)memory % 64 == 0);
    memset(memory, 1, sizes[i]);
    strew_cache_release(memory);
    size_t idle = strew_cache_idle_bytes();
    CHECK(idle <= 10000000);
    if (sizes[i] > 10000000) continue;
    CHECK(strew_cache_allocate(sizes[i]) == memory && strew_cache_idle_bytes() < idle);
    strew_cache_release(memory);
  }
  CHECK(strew_cache_idle_bytes() > 0);
  strew_release_memory();
  CHECK(strew_cache_idle_bytes() == 0);
  CHECK(strew_cache_allocate(SIZE_MAX) == NULL && strew_cache_allocate((size_t)1 << 60) == NULL);
}

static size_t idle_after_some_calls(void) {
  strew_probe probe = {.miniature = true};
  strew_set_probe(&probe);
  for (int seed = 0; seed < 30; seed++) {
    test_case test;
    seeded_case(&test, seed, 4000);
    require_case(&test, NULL);
    case_free(&test);
  }
  strew_set_probe(NULL);
  return strew_cache_idle_bytes();
}

TEST(the_cache_keeps_scratch_by_default) {
  CHECK(unsetenv("STREW_CACHE_BYTES") == 0 && idle_after_some_calls() > 0);
}

TEST(the_cache_can_be_turned_off) {
  CHECK(setenv("STREW_CACHE_BYTES", "0", 1) == 0 && idle_after_some_calls() == 0);
}
