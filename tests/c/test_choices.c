/* The strategy that each kind of call must take. Every strategy gives the right bits, so only this
 * notices a call that has fallen onto a slow one. The caches are fixed, and nothing is timed. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "helpers.h"

enum { K = 1000, M = 1000 * K, MOST_INDICES = 4 * M };

typedef enum form {
  SLICES,      /* scatter_slices, in place, along the middle of (batches, keys, width) */
  ELEMENTS,    /* scatter, likewise */
  TAKE,        /* gather_slices */
  TAKE_EACH,   /* gather */
  SEGMENTS,    /* segment_reduce */
  POSITIONS,   /* segment_reduce_arg */
  EDGES,       /* propagate */
  WITH_PLAN,   /* scatter_slices with a plan */
  WITH_OFFSETS /* segment_reduce with a plan from offsets */
} form;

typedef enum pattern { UNIFORM, SORTED, FEW_KEYS, HALF_HOT } pattern;

typedef struct choice {
  const char *what;
  form form;
  strew_dtype dtype;
  strew_reduce reduce;
  int64_t batches, updates, keys, width;
  pattern pattern;
  const char *strategies[3]; /* These are for 1, 2 and 16 threads. */
} choice;

#define F32 STREW_FLOAT32
static const choice table[] = {
    {"a few updates",
     SLICES,
     F32,
     STREW_ADD,
     1,
     50,
     16,
     1,
     UNIFORM,
     {"direct", "direct", "direct"}},
    {"a float histogram",
     SLICES,
     F32,
     STREW_ADD,
     1,
     4 * M,
     K,
     1,
     UNIFORM,
     {"direct", "direct", "direct"}},
    {"an integer histogram",
     SLICES,
     STREW_INT64,
     STREW_ADD,
     1,
     4 * M,
     K,
     1,
     UNIFORM,
     {"direct", "private", "private"}},
    {"maxima of groups",
     SEGMENTS,
     F32,
     STREW_MAX,
     1,
     4 * M,
     10 * K,
     1,
     UNIFORM,
     {"direct", "private", "private"}},
    {"means of many groups",
     SEGMENTS,
     STREW_FLOAT64,
     STREW_MEAN,
     1,
     4 * M,
     200 * K,
     1,
     UNIFORM,
     {"direct", "owners", "direct"}},
    {"a huge target",
     SLICES,
     F32,
     STREW_ADD,
     1,
     4 * M,
     30 * M,
     1,
     UNIFORM,
     {"partition", "partition", "partition"}},
    {"few keys of many",
     SLICES,
     F32,
     STREW_ADD,
     1,
     4 * M,
     30 * M,
     1,
     FEW_KEYS,
     {"direct", "direct", "direct"}},
    {"a sorted index",
     SLICES,
     F32,
     STREW_ADD,
     1,
     4 * M,
     30 * M,
     1,
     SORTED,
     {"direct", "owners", "owners"}},
    {"sparse means",
     SLICES,
     F32,
     STREW_MEAN,
     1,
     10 * K,
     30 * M,
     1,
     UNIFORM,
     {"fold", "fold", "fold"}},
    {"narrow cached rows",
     SLICES,
     F32,
     STREW_ADD,
     1,
     M,
     10 * K,
     8,
     UNIFORM,
     {"direct", "direct", "partition"}},
    {"rows of a large graph",
     SLICES,
     F32,
     STREW_ADD,
     1,
     M,
     200 * K,
     128,
     UNIFORM,
     {"direct", "partition", "partition"}},
    {"rows, half on one",
     SLICES,
     F32,
     STREW_ADD,
     1,
     M,
     200 * K,
     128,
     HALF_HOT,
     {"direct", "partition", "fold"}},
    {"a few long rows",
     SLICES,
     F32,
     STREW_ADD,
     1,
     16 * K,
     50 * K,
     768,
     UNIFORM,
     {"direct", "owners", "partition"}},
    {"very long rows",
     SLICES,
     F32,
     STREW_ADD,
     1,
     10,
     4,
     M,
     UNIFORM,
     {"direct", "direct", "direct"}},
    {"planned rows",
     WITH_PLAN,
     F32,
     STREW_ADD,
     1,
     M,
     200 * K,
     128,
     UNIFORM,
     {"direct", "fold", "fold"}},
    {"a sorted plan",
     WITH_PLAN,
     F32,
     STREW_ADD,
     1,
     M,
     K,
     1,
     SORTED,
     {"ranges", "ranges", "ranges"}},
    {"offsets", WITH_OFFSETS, F32, STREW_MAX, 1, M, K, 1, SORTED, {"ranges", "ranges", "ranges"}},
    {"a long last axis",
     ELEMENTS,
     F32,
     STREW_ADD,
     K,
     K,
     K,
     1,
     UNIFORM,
     {"direct", "direct", "direct"}},
    {"top-2",
     ELEMENTS,
     STREW_FLOAT16,
     STREW_ADD,
     100 * K,
     2,
     64,
     1,
     UNIFORM,
     {"flat", "flat", "flat"}},
    {"small batches",
     SLICES,
     F32,
     STREW_ASSIGN,
     100 * K,
     2,
     8,
     3,
     UNIFORM,
     {"flat", "flat", "flat"}},
    {"three lanes", ELEMENTS, F32, STREW_ADD, 1, M, K, 3, UNIFORM, {"flat", "flat", "flat"}},
    {"a first axis",
     ELEMENTS,
     F32,
     STREW_ADD,
     1,
     K,
     K,
     K,
     UNIFORM,
     {"columns", "columns", "columns"}},
    {"reading rows", TAKE, F32, STREW_ASSIGN, 1, M, 100 * K, 64, UNIFORM, {"read", "read", "read"}},
    {"reading small batches",
     TAKE,
     F32,
     STREW_ASSIGN,
     100 * K,
     2,
     8,
     3,
     UNIFORM,
     {"flat", "flat", "flat"}},
    {"reading a first axis",
     TAKE_EACH,
     F32,
     STREW_ASSIGN,
     1,
     K,
     K,
     K,
     UNIFORM,
     {"columns", "columns", "columns"}},
    {"positions of scalars",
     POSITIONS,
     F32,
     STREW_MAX,
     1,
     M,
     K,
     1,
     UNIFORM,
     {"direct", "direct", "direct"}},
    {"a matrix by a vector",
     EDGES,
     F32,
     STREW_ADD,
     1,
     M,
     100 * K,
     1,
     UNIFORM,
     {"direct", "direct", "direct"}},
};

static void draw_index(const choice *c, int64_t count, int64_t *index) {
  choices random = choices_from_seed(1);
  CHECK(count <= MOST_INDICES);
  for (int64_t i = 0; i < count; i++) {
    index[i] = choose(&random, c->keys);
    if (c->pattern == SORTED) index[i] = i * c->keys / count;
    if (c->pattern == FEW_KEYS) index[i] = choose(&random, 100) * (c->keys / 100);
    if (c->pattern == HALF_HOT && one_in(&random, 2)) index[i] = c->keys / 3;
  }
}

static strew_plan *make_plan(strew_context *context, const choice *c, int64_t *index) {
  strew_plan *plan = NULL;
  if (c->form == WITH_PLAN) {
    CHECK(
        !strew_plan_create(context, &TENSOR(STREW_INT64, index, c->updates), c->keys, NULL, &plan));
  } else if (c->form == WITH_OFFSETS) {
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
  const strew_tensor *groups = plan ? strew_plan_index(plan) : &line;

  strew_probe probe = {.caches = &caches, .dry_run = true};
  strew_set_probe(&probe);
  strew_status status = STREW_OK;
  switch (c->form) {
    case SLICES:
    case WITH_PLAN:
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
