/* The strategy that each kind of call must take. Every strategy gives the right bits, so only this
 * notices a call that has fallen onto a slow one. The caches are fixed, and nothing is timed. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "helpers.h"

#define K INT64_C(1000)
#define M (K * K)
#define MOST_INDICES (4 * M)

typedef enum form {
  SLICES,               /* scatter_slices, in place, along the middle of (batches, keys, width) */
  ELEMENTS,             /* scatter, likewise */
  TRANSPOSED,           /* scatter_slices of float32 values in Fortran order */
  TAKE,                 /* gather_slices */
  TAKE_EACH,            /* gather */
  SEGMENTS,             /* segment_reduce */
  POSITIONS,            /* segment_reduce_arg */
  EDGES,                /* propagate */
  WITH_PLAN,            /* scatter_slices with a plan */
  WITH_OFFSETS,         /* segment_reduce with a plan from offsets */
  WITH_OFFSETS_IN_PLACE /* scatter_slices with such a plan */
} form;

typedef enum pattern { UNIFORM, SORTED, STRAYS, PERIODIC, FEW_KEYS, HALF_HOT } pattern;

typedef struct choice {
  const char *what;
  const char *strategies[3]; /* These are for 1, 2 and 16 threads. */
  form form;
  strew_dtype dtype;
  strew_reduce reduce;
  int64_t batches, updates, keys, width;
  pattern pattern;
} choice;

#define F32 STREW_FLOAT32
// clang-format off
static const choice table[] = {
  {"a few updates", {"direct", "direct", "direct"},
   SLICES, F32, STREW_ADD, 1, 50, 16, 1, UNIFORM},
  {"a float histogram", {"direct", "direct", "partition"},
   SLICES, F32, STREW_ADD, 1, 4 * M, K, 1, UNIFORM},
  {"an integer histogram", {"direct", "private", "private"},
   SLICES, STREW_INT64, STREW_ADD, 1, 4 * M, K, 1, UNIFORM},
  {"maxima of groups", {"direct", "private", "private"},
   SEGMENTS, F32, STREW_MAX, 1, 4 * M, 10 * K, 1, UNIFORM},
  {"means of many groups", {"direct", "paired", "partition"},
   SEGMENTS, STREW_FLOAT64, STREW_MEAN, 1, 4 * M, 200 * K, 1, UNIFORM},
  {"variances of groups", {"direct", "paired", "partition"},
   SEGMENTS, STREW_FLOAT64, STREW_VAR, 1, 4 * M, K, 1, UNIFORM},
  {"a huge target", {"partition", "partition", "partition"},
   SLICES, F32, STREW_ADD, 1, 4 * M, 30 * M, 1, UNIFORM},
  {"few keys of many", {"direct", "direct", "partition"},
   SLICES, F32, STREW_ADD, 1, 4 * M, 30 * M, 1, FEW_KEYS},
  {"a sorted index", {"direct", "owners", "owners"},
   SLICES, F32, STREW_ADD, 1, 4 * M, 30 * M, 1, SORTED},
  {"a sorted index with strays", {"direct", "direct", "direct"},
   SLICES, F32, STREW_ADD, 1, 4 * M, 100 * K, 1, STRAYS},
  {"long sorted rows with strays", {"direct", "owners", "owners"},
   SLICES, F32, STREW_ADD, 1, M, 200 * K, 128, STRAYS},
  {"sparse means", {"fold", "fold", "fold"},
   SLICES, F32, STREW_MEAN, 1, 10 * K, 30 * M, 1, UNIFORM},
  {"narrow cached rows", {"direct", "direct", "partition"},
   SLICES, F32, STREW_ADD, 1, M, 10 * K, 8, UNIFORM},
  {"rows of a small graph", {"direct", "owners", "owners"},
   SLICES, F32, STREW_ADD, 1, 10 * K, 3 * K, 64, UNIFORM},
  {"rows of a large graph", {"direct", "partition", "partition"},
   SLICES, F32, STREW_ADD, 1, M, 200 * K, 128, UNIFORM},
  {"transposed rows", {"direct", "owners", "partition"},
   TRANSPOSED, F32, STREW_ADD, 1, M, 200 * K, 128, UNIFORM},
  {"rows, half on one", {"direct", "partition", "fold"},
   SLICES, F32, STREW_ADD, 1, M, 200 * K, 128, HALF_HOT},
  {"a few long rows", {"direct", "owners", "owners"},
   SLICES, F32, STREW_ADD, 1, 16 * K, 50 * K, 768, UNIFORM},
  {"very long rows", {"direct", "direct", "direct"},
   SLICES, F32, STREW_ADD, 1, 10, 4, M, UNIFORM},
  {"planned rows", {"direct", "fold", "fold"},
   WITH_PLAN, F32, STREW_ADD, 1, M, 200 * K, 128, UNIFORM},
  {"a sorted plan", {"ranges", "ranges", "ranges"},
   WITH_PLAN, F32, STREW_ADD, 1, M, K, 1, SORTED},
  {"offsets", {"ranges", "ranges", "ranges"},
   WITH_OFFSETS, F32, STREW_MAX, 1, M, K, 1, SORTED},
  {"a long last axis", {"direct", "direct", "direct"},
   ELEMENTS, F32, STREW_ADD, K, K, K, 1, UNIFORM},
  {"top-2", {"flat", "flat", "flat"},
   ELEMENTS, STREW_FLOAT16, STREW_ADD, 100 * K, 2, 64, 1, UNIFORM},
  {"small batches", {"flat", "flat", "flat"},
   SLICES, F32, STREW_ASSIGN, 100 * K, 2, 8, 3, UNIFORM},
  {"three lanes", {"flat", "flat", "flat"},
   ELEMENTS, F32, STREW_ADD, 1, M, K, 3, UNIFORM},
  {"means of three lanes", {"direct", "direct", "direct"},
   ELEMENTS, F32, STREW_MEAN, 1, M, K, 3, UNIFORM},
  {"means of twelve lanes", {"columns", "columns", "direct"},
   ELEMENTS, F32, STREW_MEAN, 1, 100 * K, K, 12, UNIFORM},
  {"a first axis", {"columns", "columns", "columns"},
   ELEMENTS, F32, STREW_ADD, 1, K, K, K, UNIFORM},
  {"reading rows", {"read", "read", "read"},
   TAKE, F32, STREW_ASSIGN, 1, M, 100 * K, 64, UNIFORM},
  {"reading small batches", {"flat", "flat", "flat"},
   TAKE, F32, STREW_ASSIGN, 100 * K, 2, 8, 3, UNIFORM},
  {"reading a first axis", {"columns", "columns", "columns"},
   TAKE_EACH, F32, STREW_ASSIGN, 1, K, K, K, UNIFORM},
  {"positions of float scalars", {"direct", "private", "private"},
   POSITIONS, F32, STREW_MAX, 1, M, K, 1, UNIFORM},
  {"positions of a few rows", {"direct", "direct", "direct"},
   POSITIONS, F32, STREW_MAX, 1, M, 4, 5, UNIFORM},
  {"positions along a short axis", {"flat", "flat", "flat"},
   POSITIONS, F32, STREW_MAX, 100 * K, 4, 2, 1, UNIFORM},
  {"complex products", {"direct", "direct", "partition"},
   SEGMENTS, STREW_COMPLEX64, STREW_MUL, 1, M, 100, 1, UNIFORM},
  {"offsets of mostly empty groups", {"direct", "direct", "direct"},
   WITH_OFFSETS_IN_PLACE, F32, STREW_ADD, 32, 300, 500 * K, 1, SORTED},
  {"narrow features of a small graph", {"direct", "paired", "partition"},
   EDGES, F32, STREW_ADD, 1, M, K, 4, UNIFORM},
  {"a large matrix by a vector", {"direct", "paired", "partition"},
   EDGES, F32, STREW_ADD, 1, 3 * M, 2 * M, 1, UNIFORM},
  {"a matrix by a vector", {"direct", "paired", "partition"},
   EDGES, F32, STREW_ADD, 1, M, 100 * K, 1, UNIFORM},
};
// clang-format on

static void draw_index(const choice *c, int64_t count, int64_t *index) {
  choices random = choices_from_seed(1);
  CHECK(count <= MOST_INDICES);
  for (int64_t i = 0; i < count; i++) {
    index[i] = choose(&random, c->keys);
    if (c->pattern == SORTED) index[i] = i * c->keys / count;
    if (c->pattern == STRAYS && !one_in(&random, 200)) index[i] = i * c->keys / count;
    if (c->pattern == PERIODIC) index[i] = i % c->keys;
    if (c->pattern == FEW_KEYS) index[i] = choose(&random, 100) * (c->keys / 100);
    if (c->pattern == HALF_HOT && one_in(&random, 2)) index[i] = c->keys / 3;
  }
}

static strew_plan *make_plan(strew_context *context, const choice *c, int64_t *index) {
  strew_plan *plan = NULL;
  if (c->form == WITH_PLAN) {
    CHECK(
        !strew_plan_create(context, &TENSOR(STREW_INT64, index, c->updates), c->keys, NULL, &plan));
  } else if (c->form == WITH_OFFSETS || c->form == WITH_OFFSETS_IN_PLACE) {
    for (int64_t k = 0; k <= c->keys; k++) index[k] = k * c->updates / c->keys;
    CHECK(!strew_plan_from_offsets(context, &TENSOR(STREW_INT64, index, c->keys + 1), NULL, &plan));
  }
  return plan;
}

/* A dry run reads only the index, so the other operands need no real memory. */
static const char *strategy_of(const choice *c, int64_t threads, int64_t *index, char *unread) {
  static const strew_caches caches = {.core_bytes = 1 << 20, .shared_bytes = 32 << 20};
  hooks caller;
  hooks_open(&caller, threads, TASKS_REVERSED);
  strew_context *context = caller.context;
  strew_plan *plan = make_plan(context, c, index);
  strew_tensor data = TENSOR(c->dtype, unread, c->batches, c->keys, c->width);
  strew_tensor values = TENSOR(c->dtype, unread + (1 << 30), c->batches, c->updates, c->width);
  strew_tensor places = TENSOR(STREW_INT64, unread + (1 << 29), c->batches, c->keys, c->width);
  strew_tensor sums = TENSOR(c->dtype, data.data, c->keys, c->width);
  strew_tensor x = TENSOR(c->dtype, values.data, c->keys, c->width);
  strew_tensor each = TENSOR(STREW_INT64, index, c->batches, c->updates, c->width);
  strew_tensor line = TENSOR(STREW_INT64, index, c->updates);
  const int64_t transposed[] = {0, sizeof(float), c->updates * (int64_t)sizeof(float)};
  const strew_tensor *groups = plan ? strew_plan_index(plan) : &line;

  strew_probe probe = {.caches = &caches, .dry_run = true};
  strew_set_probe(&probe);
  strew_status status = STREW_OK;
  switch (c->form) {
    case SLICES:
    case WITH_PLAN:
    case WITH_OFFSETS_IN_PLACE:
      status = strew_scatter_slices(context, &data, &data, groups, &values, 1, c->reduce, NULL);
      break;
    case TRANSPOSED:
      values.strides = transposed;
      status = strew_scatter_slices(context, &data, &data, groups, &values, 1, c->reduce, NULL);
      break;
    case ELEMENTS:
      status = strew_scatter(context, &data, &data, &each, &values, 1, c->reduce, NULL);
      break;
    case TAKE:
      status = strew_gather_slices(context, &values, &data, groups, 1, NULL);
      break;
    case TAKE_EACH:
      status = strew_gather(context, &values, &data, &each, 1, NULL);
      break;
    case SEGMENTS:
    case WITH_OFFSETS:
      status = strew_segment_reduce(context, &data, &values, groups, c->keys, 1, c->reduce, NULL);
      break;
    case POSITIONS:
      status = strew_segment_reduce_arg(context, &data, &places, &values, groups, c->keys, 1,
                                        c->reduce, NULL);
      break;
    case EDGES:
      status = strew_propagate(context, &sums, &x, &line, groups, NULL, c->keys, c->reduce, NULL);
      break;
  }
  strew_set_probe(NULL);
  CHECK(status == STREW_OK);
  strew_plan_destroy(plan);
  hooks_close(&caller);
  return probe.strategy;
}

TEST(each_shape_takes_its_strategy) {
  static const int64_t threads[] = {1, 2, 16};
  int64_t *index = must_allocate(MOST_INDICES * sizeof *index);
  char *unread = map_lazily((size_t)2 << 30, PROT_NONE);
  int wrong = 0;
  for (const choice *c = table; c < table + COUNT_OF(table); c++) {
    bool has_lanes = c->form == ELEMENTS || c->form == TAKE_EACH;
    draw_index(c, has_lanes ? c->batches * c->updates * c->width : c->updates, index);
    for (int t = 0; t < COUNT_OF(threads); t++) {
      note("(%s)", c->what);
      const char *taken = strategy_of(c, threads[t], index, unread);
      if (strcmp(taken, c->strategies[t]) == 0) continue;
      printf("  %s, %d threads: %s, not %s\n", c->what, (int)threads[t], taken, c->strategies[t]);
      wrong++;
    }
  }
  note("%s", "(see above)");
  CHECK(wrong == 0);
  free(index);
}

/* Two owners would each read the whole index, and write to the same lines. */
TEST(no_short_period_passes_for_a_sorted_index) {
  int64_t *index = must_allocate(MOST_INDICES * sizeof *index);
  char *unread = map_lazily((size_t)2 << 30, PROT_NONE);
  for (int64_t period = 2; period <= 600; period++) {
    choice c = {"a period", {0}, SLICES, F32, STREW_ADD, 1, 100 * K, period, 1, PERIODIC};
    draw_index(&c, c.updates, index);
    note("(period %d)", (int)period);
    CHECK(strcmp(strategy_of(&c, 2, index, unread), "direct") == 0);
  }
  free(index);
}

/* Threads that wrote parts of the same few lines would keep taking them from each other. */
TEST(threads_never_share_the_rows_of_a_small_target) {
  int64_t *index = must_allocate(M * sizeof *index);
  for (int64_t i = 0; i < M; i++) index[i] = i % 97;
  char *unread = map_lazily(2 * M * sizeof(float), PROT_NONE);
  hooks caller;
  hooks_open(&caller, 2, TASKS_REVERSED);
  for (int64_t lanes = 16; lanes <= 500; lanes += 11) {
    strew_tensor data = TENSOR(F32, unread, 97, lanes);
    strew_tensor values = TENSOR(F32, unread + M * sizeof(float), M / lanes, lanes);
    strew_tensor each = TENSOR(STREW_INT64, index, M / lanes, lanes);
    strew_probe probe = {.dry_run = true};
    strew_set_probe(&probe);
    CHECK(!strew_scatter(caller.context, &data, &data, &each, &values, 0, STREW_ADD, NULL));
    strew_set_probe(NULL);
    /* One copy of the target guards against a bad index, and another is the threads' own. */
    note("(%d lanes)", (int)lanes);
    CHECK(probe.threads == 1 || probe.scratch_bytes >= lanes * 97 * 2 * (int64_t)sizeof(float));
  }
  hooks_close(&caller);
  free(index);
}

TEST(threads_never_sum_in_neighbouring_small_batches) {
  int64_t *index = must_allocate(100 * K * sizeof *index);
  for (int64_t i = 0; i < 100 * K; i++) index[i] = i % 2 * (5 * K - 1);
  char *unread = map_lazily(2 * M * sizeof(float), PROT_NONE);
  hooks caller;
  hooks_open(&caller, 2, TASKS_REVERSED);
  strew_tensor data = TENSOR(F32, unread, 6, 5 * K);
  strew_tensor values = TENSOR(F32, unread + M * sizeof(float), 6, 100 * K);
  strew_probe probe = {.dry_run = true};
  strew_set_probe(&probe);
  CHECK(!strew_scatter_slices(caller.context, &data, &data, &TENSOR(STREW_INT64, index, 100 * K),
                              &values, 1, STREW_ADD, NULL));
  strew_set_probe(NULL);
  /* One copy of the target guards against a bad index, and each thread has a batch of its own. */
  CHECK(probe.threads == 2 && probe.scratch_bytes >= 5 * K * (6 + 2) * (int64_t)sizeof(float));
  hooks_close(&caller);
  free(index);
}

TEST(a_mask_is_never_listed_in_full) {
  char *mask = must_allocate(M);
  for (int64_t i = 0; i < M; i++) mask[i] = (char)(i % 3 == 0);
  strew_tensor data = TENSOR(F32, map_lazily(M * sizeof(float), PROT_NONE), M);
  const strew_tensor *indices[] = {&TENSOR(STREW_BOOL, mask, M)};
  strew_probe probe = {.dry_run = true};
  strew_set_probe(&probe);
  CHECK(!strew_index_put(NULL, &data, &data, indices, 1, &FLOATS(1), STREW_ASSIGN, NULL));
  strew_set_probe(NULL);
  CHECK(strcmp(probe.strategy, "masked") == 0 && probe.scratch_bytes == 0);
  free(mask);
}

TEST(a_plan_from_offsets_costs_by_the_group) {
  hooks caller;
  hooks_open(&caller, 2, TASKS_REVERSED);
  strew_plan *plan = NULL;
  CHECK(!strew_plan_from_offsets(caller.context, &INDEX(0, 5, INT64_C(1) << 40), NULL, &plan));
  CHECK(strew_plan_index(plan)->shape[0] == INT64_C(1) << 40 && caller.peak_bytes < 4096);
  strew_plan_destroy(plan);
  hooks_close(&caller);
}

TEST(billions_of_updates_need_no_sort) {
  const int64_t count = INT64_C(3) << 30;
  float sums[4];
  strew_tensor src = TENSOR(F32, &(float){1}, count), index = TENSOR(STREW_INT8, "", count);
  src.strides = index.strides = LIST(0);
  strew_probe probe = {.dry_run = true};
  strew_set_probe(&probe);
  CHECK(!strew_segment_reduce(NULL, &VECTOR(F32, sums), &src, &index, 4, 0, STREW_MEAN, NULL));
  strew_set_probe(NULL);
  CHECK(probe.scratch_bytes < M);
}
