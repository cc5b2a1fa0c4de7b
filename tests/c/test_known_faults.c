/* Inputs that other libraries get wrong, with the right results written out. Two more kinds, a
 * hang after fork and threads that cannot start, are in test_threads.c. */
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "helpers.h"

#define TEST_ON_EVERY_PATH(name)                   \
  static void name##_body(strew_context *context); \
  TEST(name) { on_every_path(name##_body); }       \
  static void name##_body(strew_context *context)

static const strew_options without_self = {.exclude_self = true};

/* Reduces every update into the first slice of `data`, in place. */
static void reduce_into_first(strew_context *context, strew_tensor data, strew_tensor updates,
                              strew_reduce reduce, const strew_options *options) {
  int64_t *zeros = must_allocate((size_t)updates.shape[0] * sizeof *zeros);
  strew_tensor index = TENSOR(STREW_INT64, zeros, updates.shape[0]);
  CHECK(!strew_scatter_slices(context, &data, &data, &index, &updates, 0, reduce, options));
  free(zeros);
}

TEST_ON_EVERY_PATH(no_update_is_lost_under_threads) {
  enum { ROWS = 65536, WIDTH = 16 };
  static float ones[ROWS * WIDTH];
  static int64_t zeros[ROWS];
  for (int i = ones[0] == 1 ? ROWS * WIDTH : 0; i < ROWS * WIDTH; i++) ones[i] = 1;
  float d[WIDTH] = {0};
  strew_tensor data = TENSOR(STREW_FLOAT32, d, 1, WIDTH);
  CHECK(!strew_scatter_nd(context, &data, &data, &TENSOR(STREW_INT64, zeros, ROWS, 1),
                          &TENSOR(STREW_FLOAT32, ones, ROWS, WIDTH), STREW_ADD, NULL));
  for (int i = 0; i < WIDTH; i++) CHECK(d[i] == ROWS);
}

TEST_ON_EVERY_PATH(assigned_rows_are_not_torn) {
  enum { ROWS = 625, WIDTH = 65 };
  static float u[ROWS][WIDTH];
  for (int r = 0; r < ROWS; r++) {
    for (int i = 0; i < WIDTH; i++) u[r][i] = (float)r;
  }
  float d[WIDTH] = {0};
  reduce_into_first(context, TENSOR(STREW_FLOAT32, d, 1, WIDTH),
                    TENSOR(STREW_FLOAT32, u, ROWS, WIDTH), STREW_ASSIGN, NULL);
  for (int i = 0; i < WIDTH; i++) CHECK(d[i] == 624);
}

static float normals[400000];
static float sum_of_normals;

static void add_normals(strew_context *context) {
  float d[1] = {0};
  reduce_into_first(context, VECTOR(STREW_FLOAT32, d), VECTOR(STREW_FLOAT32, normals), STREW_ADD,
                    NULL);
  CHECK(HOLDS(float, d, sum_of_normals));
}

TEST(a_long_sum_keeps_its_order) {
  choices random = choices_from_seed(1);
  for (int i = 0; i < COUNT_OF(normals); i++) {
    double radius = sqrt(-2 * log((double)(1 + choose(&random, 1 << 30)) / (1 << 30)));
    normals[i] = (float)(radius * cos((double)choose(&random, 1 << 30)));
    sum_of_normals += normals[i];
  }
  on_every_path(add_normals);
}

TEST_ON_EVERY_PATH(an_expanded_index_is_read_by_its_strides) {
  float d[4] = {0};
  const float u[] = {1, 2, 4, 8, 16, 32};
  strew_tensor data = TENSOR(STREW_FLOAT32, d, 2, 2);
  strew_tensor index = TENSOR(STREW_INT64, LIST(1, 0, 1), 3, 2);
  index.strides = LIST(8, 0);
  CHECK(!strew_scatter(context, &data, &data, &index, &TENSOR(STREW_FLOAT32, u, 3, 2), 0, STREW_ADD,
                       NULL));
  CHECK(HOLDS(float, d, 4, 8, 17, 34));
}

TEST_ON_EVERY_PATH(a_write_through_a_view_arrives) {
  float a[4] = {0};
  strew_tensor column = TENSOR(STREW_FLOAT32, a + 1, 2);
  column.strides = LIST(8);
  CHECK(!strew_scatter(context, &column, &column, &INDEX(1), &FLOATS(5), 0, STREW_ASSIGN, NULL));
  CHECK(HOLDS(float, a, 0, 0, 0, 5));
}

TEST_ON_EVERY_PATH(a_smaller_index_addresses_the_leading_corner) {
  float d[8] = {0};
  const float u[] = {5, 6};
  strew_tensor data = TENSOR(STREW_FLOAT32, d, 2, 2, 2);
  CHECK(!strew_scatter(context, &data, &data, &TENSOR(STREW_INT64, LIST(1, 0), 1, 2, 1),
                       &TENSOR(STREW_FLOAT32, u, 1, 2, 1), 0, STREW_ASSIGN, NULL));
  CHECK(HOLDS(float, d, 0, 0, 6, 0, 5, 0, 0, 0));
}

TEST_ON_EVERY_PATH(an_empty_index_still_copies_and_checks) {
  float o[2] = {0};
  strew_tensor out = VECTOR(STREW_FLOAT32, o);
  strew_tensor nothing = TENSOR(STREW_FLOAT32, NULL, 0);
  CHECK(!strew_scatter(context, &out, &FLOATS(4, 5), &TENSOR(STREW_INT64, NULL, 0), &nothing, 0,
                       STREW_ASSIGN, NULL));
  CHECK(HOLDS(float, o, 4, 5));
  CHECK(refused(strew_scatter(context, &out, &FLOATS(4, 5), &TENSOR(STREW_INT64, NULL, 0, 1),
                              &nothing, 0, STREW_ASSIGN, NULL),
                STREW_ERROR_VALUE, "rank"));
}

TEST_ON_EVERY_PATH(a_count_is_not_kept_in_the_data_type) {
  enum { BFLOAT16_THREE = 0x4040 };
  uint16_t d[1] = {0};
  uint16_t u[400];
  for (int i = 0; i < COUNT_OF(u); i++) u[i] = BFLOAT16_THREE;
  reduce_into_first(context, VECTOR(STREW_BFLOAT16, d), VECTOR(STREW_BFLOAT16, u), STREW_MEAN,
                    &without_self);
  CHECK(d[0] == BFLOAT16_THREE);
}

TEST_ON_EVERY_PATH(a_float16_sum_does_not_stall) {
  enum { FLOAT16_ONE = 0x3c00, FLOAT16_3000 = 0x69dc };
  uint16_t d[1] = {0};
  uint16_t u[3000];
  for (int i = 0; i < COUNT_OF(u); i++) u[i] = FLOAT16_ONE;
  reduce_into_first(context, VECTOR(STREW_FLOAT16, d), VECTOR(STREW_FLOAT16, u), STREW_ADD, NULL);
  CHECK(d[0] == FLOAT16_3000);
}

TEST_ON_EVERY_PATH(a_mean_does_not_overflow) {
  enum { FLOAT16_40000 = 0x78e2 };
  int8_t small[] = {100};
  uint16_t half[] = {FLOAT16_40000};
  int64_t low[] = {INT64_MIN};
  uint64_t high[] = {UINT64_MAX};
  const uint64_t higher[] = {UINT64_MAX, UINT64_MAX - 1};
  reduce_into_first(context, VECTOR(STREW_INT8, small), VECTOR(STREW_INT8, small), STREW_MEAN,
                    NULL);
  reduce_into_first(context, VECTOR(STREW_FLOAT16, half), VECTOR(STREW_FLOAT16, half), STREW_MEAN,
                    NULL);
  reduce_into_first(context, VECTOR(STREW_INT64, low), INDEX(INT64_MIN, INT64_MIN + 2), STREW_MEAN,
                    NULL);
  reduce_into_first(context, VECTOR(STREW_UINT64, high), VECTOR(STREW_UINT64, higher), STREW_MEAN,
                    NULL);
  CHECK(small[0] == 100 && half[0] == FLOAT16_40000);
  CHECK(low[0] == INT64_MIN && high[0] == UINT64_MAX - 1);
}

TEST_ON_EVERY_PATH(an_integer_mean_rounds_down) {
  int16_t d[] = {-7};
  const int16_t u[] = {2};
  reduce_into_first(context, VECTOR(STREW_INT16, d), VECTOR(STREW_INT16, u), STREW_MEAN, NULL);
  CHECK(d[0] == -3);
}

TEST_ON_EVERY_PATH(a_nan_is_not_forgotten) {
  for (strew_reduce reduce = STREW_MIN; reduce <= STREW_MAX; reduce++) {
    float first[] = {1};
    float last[] = {1};
    reduce_into_first(context, VECTOR(STREW_FLOAT32, first), FLOATS(NAN, 2), reduce, NULL);
    reduce_into_first(context, VECTOR(STREW_FLOAT32, last), FLOATS(2, NAN), reduce, NULL);
    CHECK(isnan(first[0]) && isnan(last[0]));
  }
}

TEST_ON_EVERY_PATH(the_earlier_complex_value_wins_a_tie) {
  float d[] = {1, 0};
  const float unit[] = {0, 1};
  const float nan_then_five[] = {NAN, 0, 5, 0};
  strew_tensor data = TENSOR(STREW_COMPLEX64, d, 1);
  reduce_into_first(context, data, TENSOR(STREW_COMPLEX64, unit, 1), STREW_MAX, NULL);
  CHECK(HOLDS(float, d, 1, 0));
  reduce_into_first(context, data, TENSOR(STREW_COMPLEX64, nan_then_five, 2), STREW_MAX, NULL);
  CHECK(isnan(d[0]) && d[1] == 0);
}

/* C converts nothing: updates of another type are refused, whether they would fit or not. */
TEST(values_are_not_narrowed) {
  int8_t d[] = {7};
  strew_tensor data = VECTOR(STREW_INT8, d);
  CHECK(refused(strew_scatter(NULL, &data, &data, &INDEX(0), &INDEX(300), 0, STREW_ASSIGN, NULL),
                STREW_ERROR_TYPE, "int64"));
  CHECK(d[0] == 7);
}

TEST_ON_EVERY_PATH(no_identity_leaks_out) {
  float sum[] = {1};
  float most[] = {1};
  reduce_into_first(context, VECTOR(STREW_FLOAT32, sum), FLOATS(-0.0F), STREW_ADD, &without_self);
  reduce_into_first(context, VECTOR(STREW_FLOAT32, most), FLOATS(-INFINITY), STREW_MAX,
                    &without_self);
  CHECK(HOLDS(float, sum, -0.0F) && HOLDS(float, most, -INFINITY));
}

TEST_ON_EVERY_PATH(bounds_are_checked_at_full_width) {
  float d[260] = {0};
  const uint8_t i[] = {150};
  strew_tensor data = VECTOR(STREW_FLOAT32, d);
  CHECK(!strew_scatter(context, &data, &data, &VECTOR(STREW_UINT8, i), &FLOATS(1), 0, STREW_ASSIGN,
                       NULL));
  for (int k = 0; k < COUNT_OF(d); k++) CHECK(d[k] == (k == 150 ? 1 : 0));
}

TEST(offsets_pass_32_bits) {
  const int64_t width = (1 << 30) + 8;
  uint8_t *d = map_lazily((size_t)(5 * width), PROT_READ | PROT_WRITE);
  const uint8_t five[] = {5};
  uint8_t read[] = {0};
  strew_tensor data = TENSOR(STREW_UINT8, d, 5, width);
  strew_tensor flat = TENSOR(STREW_UINT8, d, 5 * width);
  for (int64_t row = 2; row <= 4; row += 2) {
    CHECK(!strew_scatter_nd(NULL, &data, &data, &TENSOR(STREW_INT32, ((int32_t[]){row, 1}), 1, 2),
                            &VECTOR(STREW_UINT8, five), STREW_ADD, NULL));
    CHECK(d[row * width + 1] == 5);
    CHECK(!strew_scatter(NULL, &flat, &flat, &INDEX(row * width + 1), &VECTOR(STREW_UINT8, five), 0,
                         STREW_MUL, NULL));
    CHECK(!strew_gather(NULL, &VECTOR(STREW_UINT8, read), &flat, &INDEX(row * width + 1), 0, NULL));
    CHECK(read[0] == 25);
  }
}

TEST(a_short_source_is_refused) {
  float d[3] = {0};
  strew_tensor data = VECTOR(STREW_FLOAT32, d);
  CHECK(
      refused(strew_scatter(NULL, &data, &data, &INDEX(0, 1, 2), &FLOATS(1, 2), 0, STREW_ADD, NULL),
              STREW_ERROR_VALUE, "(2,)"));
  CHECK(HOLDS(float, d, 0, 0, 0));
}

TEST_ON_EVERY_PATH(a_bad_index_leaves_no_partial_write) {
  float d[] = {9, 9, 9};
  strew_tensor data = VECTOR(STREW_FLOAT32, d);
  CHECK(refused(strew_scatter(context, &data, &data, &INDEX(0, 1, 7), &FLOATS(1, 2, 3), 0,
                              STREW_MAX, &without_self),
                STREW_ERROR_INDEX, "index 7 at position 2 is out of range for axis 0 of length 3"));
  CHECK(HOLDS(float, d, 9, 9, 9));
}

TEST_ON_EVERY_PATH(a_source_may_overlap_the_target) {
  float a[] = {10, 20, 30, 40};
  strew_tensor all = VECTOR(STREW_FLOAT32, a);
  CHECK(!strew_scatter(context, &all, &all, &INDEX(1, 2, 3, 0), &all, 0, STREW_ASSIGN, NULL));
  CHECK(HOLDS(float, a, 40, 10, 20, 30));
}

/* Crowded cells tell their hits by differing from the identity, which the first here never does. */
TEST_ON_EVERY_PATH(a_cell_hit_only_by_the_identity_is_still_hit) {
  enum { COUNT = 3000 };
  static const strew_reduce reductions[] = {STREW_ADD, STREW_MIN, STREW_MAX};
  const float identities[] = {-0.0F, INFINITY, -INFINITY}, others[] = {COUNT - 1, 1, 1};
  for (int r = 0; r < COUNT_OF(reductions); r++) {
    static int64_t index[COUNT];
    static float src[COUNT];
    for (int i = 0; i < COUNT; i++) {
      index[i] = i != COUNT / 3;
      src[i] = index[i] ? 1 : identities[r];
    }
    float d[] = {7, 8, 9};
    strew_tensor data = VECTOR(STREW_FLOAT32, d);
    CHECK(!strew_scatter(context, &data, &data, &VECTOR(STREW_INT64, index),
                         &VECTOR(STREW_FLOAT32, src), 0, reductions[r], &without_self));
    CHECK(HOLDS(float, d, identities[r], others[r], 9));
  }
}

/* The sum of ones stops at 2^24, and the count is rounded once, to 2^24 + 4. */
TEST(a_count_past_float32_is_rounded_once) {
  const int64_t count = (1 << 24) + 3;
  float d[] = {0};
  strew_tensor data = VECTOR(STREW_FLOAT32, d);
  strew_tensor index = TENSOR(STREW_INT8, map_lazily((size_t)count, PROT_READ), count);
  CHECK(!strew_scatter(NULL, &data, &data, &index, &SCALAR(STREW_FLOAT32, &(float){1}), 0,
                       STREW_MEAN, &without_self));
  CHECK(HOLDS(float, d, 16777216.0F / 16777220.0F));
}
