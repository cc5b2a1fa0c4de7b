/* What is particular to plans. The comparison test checks their results at large. */
#include "helpers.h"

static strew_plan *plan_of(const strew_tensor *index, int64_t size) {
  strew_plan *plan = NULL;
  CHECK(!strew_plan_create(NULL, index, size, NULL, &plan) && strew_plan_size(plan) == size);
  return plan;
}

TEST(a_plan_owns_its_index_and_outlives_its_context) {
  int64_t index[] = {2, 0, 2, -3};
  hooks caller;
  hooks_open(&caller, 2, TASKS_ON_POOL);
  strew_plan *plan;
  CHECK(!strew_plan_create(caller.context, &VECTOR(STREW_INT64, index), 3, NULL, &plan));
  hooks_close(&caller);
  memset(index, 0x7f, sizeof index);
  float sums[3];
  CHECK(!strew_segment_reduce(NULL, &VECTOR(STREW_FLOAT32, sums), &FLOATS(1, 2, 4, 8),
                              strew_plan_index(plan), STREW_DEFAULT_SIZE, 0, STREW_ADD, NULL));
  CHECK(HOLDS(float, sums, 10, 0, 5));
  strew_plan_destroy(plan);
  CHECK(caller.live_bytes == 0);
}

static void use_plans_elsewhere(strew_context *context) {
  strew_plan *plan = plan_of(&INDEX(1, 0, 1), 2);
  const strew_tensor *planned = strew_plan_index(plan);
  float d[] = {1, 2, 3, 4};
  float o[4];
  strew_tensor data = TENSOR(STREW_FLOAT32, d, 2, 2);
  CHECK(!strew_propagate(context, &TENSOR(STREW_FLOAT32, o, 2, 2), &data, planned, &INDEX(0, 1, 0),
                         NULL, STREW_DEFAULT_SIZE, STREW_ADD, NULL));
  CHECK(HOLDS(float, o, 6, 8, 1, 2));
  const strew_tensor *entries[] = {planned, &INDEX(0, 0, 1)};
  CHECK(!strew_index_put(context, &data, &data, entries, 2, &FLOATS(10, 20, 30), STREW_ADD, NULL));
  CHECK(HOLDS(float, d, 21, 2, 13, 34));
  strew_plan_destroy(plan);
}

TEST(a_plan_serves_as_sources_and_in_a_subscript) { on_every_path(use_plans_elsewhere); }

TEST(a_misplaced_plan_is_refused) {
  strew_plan *plan = plan_of(&INDEX(0, 1), 3);
  strew_plan *other = NULL;
  const strew_tensor *planned = strew_plan_index(plan);
  float d[] = {1, 2};
  strew_tensor data = VECTOR(STREW_FLOAT32, d);
  CHECK(refused(strew_scatter_slices(NULL, &data, &data, planned, &data, 0, STREW_ADD, NULL),
                STREW_ERROR_VALUE, "size 3"));
  CHECK(refused(strew_segment_reduce(NULL, &data, &data, planned, 2, 0, STREW_ADD, NULL),
                STREW_ERROR_VALUE, "size 3"));
  CHECK(refused(strew_gather_nd(NULL, &data, &data, planned, 0, NULL), STREW_ERROR_TYPE, "plan"));
  CHECK(refused(strew_gather(NULL, &data, planned, &INDEX(0), 0, NULL), STREW_ERROR_TYPE, "plan"));
  CHECK(refused(strew_plan_create(NULL, planned, 3, NULL, &other), STREW_ERROR_TYPE, "plan"));
  CHECK(HOLDS(float, d, 1, 2) && other == NULL);
  strew_plan_destroy(plan);
}

TEST(bad_plans_are_refused) {
  hooks caller;
  hooks_open(&caller, 2, TASKS_REVERSED);
  strew_context *context = caller.context;
  strew_plan *plan = NULL;
  CHECK(refused(strew_plan_create(context, &INDEX(0, 3), 3, NULL, &plan), STREW_ERROR_INDEX,
                "index 3 at position 1 "));
  CHECK(refused(strew_plan_create(context, &INDEX(0), -1, NULL, &plan), STREW_ERROR_VALUE, "size"));
  CHECK(refused(strew_plan_create(context, &FLOATS(0), 1, NULL, &plan), STREW_ERROR_TYPE, "float"));
  CHECK(refused(strew_plan_create(context, &TENSOR(STREW_INT64, LIST(0), 1, 1), 1, NULL, &plan),
                STREW_ERROR_VALUE, "rank 1"));
  CHECK(refused(strew_plan_create(context, &INDEX(0), 1, NULL, NULL), STREW_ERROR_VALUE, "null"));

  const uint64_t past_int64[] = {0, UINT64_MAX};
  const strew_tensor offsets[] = {TENSOR(STREW_INT64, NULL, 0), INDEX(1, 2), INDEX(0, 2, 1),
                                  INDEX(0, -1), VECTOR(STREW_UINT64, past_int64)};
  for (int i = 0; i < COUNT_OF(offsets); i++) {
    note("(offsets %d)", i);
    CHECK(refused(strew_plan_from_offsets(context, &offsets[i], NULL, &plan), STREW_ERROR_VALUE,
                  "offsets"));
  }
  CHECK(strew_plan_from_offsets(context, &INDEX(0, INT64_MAX), NULL, &plan) != STREW_OK);
  CHECK(plan == NULL);
  hooks_close(&caller);
  CHECK(caller.live_bytes == 0);
}

/* A plan of an enormous axis is either made or refused; its sizes must not wrap. */
TEST(a_plan_for_the_longest_axis_does_not_overflow) {
  strew_plan *plan = NULL;
  strew_status status = strew_plan_create(NULL, &INDEX(5, -1), INT64_MAX, NULL, &plan);
  CHECK(status == STREW_OK ? strew_plan_size(plan) == INT64_MAX : plan == NULL);
  strew_plan_destroy(plan);
}
