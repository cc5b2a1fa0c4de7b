/* Each refusal has the right status, names its cause and leaves the target alone. */
#include <sys/resource.h>

#include "helpers.h"

static float target[6] = {1, 2, 3, 4, 5, 6};
static const int64_t grid_shape[] = {2, 3};
static const strew_tensor grid = {
    .data = target, .dtype = STREW_FLOAT32, .rank = 2, .shape = grid_shape};
static const float nine = 9;
static const strew_tensor scalar = {.data = (void *)&nine, .dtype = STREW_FLOAT32};

#define REFUSES(call, status, words) \
  CHECK(refused(call, STREW_ERROR_##status, words) && HOLDS(float, target, 1, 2, 3, 4, 5, 6))

static strew_status add_rows(const strew_tensor *index, const strew_tensor *src,
                             const strew_options *options) {
  return strew_scatter_slices(NULL, &grid, &grid, index, src, 0, STREW_ADD, options);
}

static strew_status add_in_place(const strew_tensor *data) {
  return strew_scatter_slices(NULL, data, data, &INDEX(0), &scalar, 0, STREW_ADD, NULL);
}

static strew_status put(const strew_tensor *first, const strew_tensor *second) {
  const strew_tensor *entries[] = {first, second};
  return strew_index_put(NULL, &grid, &grid, entries, 2, &scalar, STREW_ASSIGN, NULL);
}

TEST(errors_of_index_values) {
  const uint64_t largest[] = {0, UINT64_MAX};
  REFUSES(add_rows(&INDEX(0, 2, 3), &scalar, NULL), INDEX,
          "index 2 at position 1 is out of range for axis 0 of length 2");
  REFUSES(add_rows(&INDEX(-2, -3), &scalar, NULL), INDEX, "index -3 at position 1 ");
  REFUSES(add_rows(&INDEX(INT64_MIN), &scalar, NULL), INDEX, "index -9223372036854775808 ");
  REFUSES(add_rows(&VECTOR(STREW_UINT64, largest), &scalar, NULL), INDEX,
          "index 18446744073709551615 ");
  REFUSES(add_rows(&INDEX(-1), &scalar, &(strew_options){.forbid_negative = true}), INDEX,
          "negative");
  REFUSES(add_rows(&TENSOR(STREW_INT64, LIST(0, 1, 5, 7), 2, 2), &scalar, NULL), INDEX,
          "index 5 at position (1, 0) ");
  REFUSES(strew_scatter_nd(NULL, &grid, &grid, &TENSOR(STREW_INT64, LIST(0, 3, 2, 0), 2, 2),
                           &scalar, STREW_ADD, NULL),
          INDEX, "index 3 at position (0, 1) is out of range for axis 1 of length 3");
  REFUSES(add_in_place(&TENSOR(STREW_FLOAT32, target, 0, 3)), INDEX, "of length 0");
  strew_tensor no_columns = TENSOR(STREW_FLOAT32, target, 2, 0);
  REFUSES(
      strew_scatter_slices(NULL, &no_columns, &no_columns, &INDEX(2), &scalar, 0, STREW_ADD, NULL),
      INDEX, "index 2 ");
}

TEST(errors_of_axes) {
  const int64_t axes[] = {2, -3, INT64_MAX, INT64_MIN, INT64_C(1) << 32};
  strew_tensor index = TENSOR(STREW_INT64, LIST(0), 1, 1);
  for (int i = 0; i < COUNT_OF(axes); i++) {
    REFUSES(strew_scatter(NULL, &grid, &grid, &index, &scalar, axes[i], STREW_ADD, NULL), AXIS,
            "rank 2");
    REFUSES(strew_gather_slices(NULL, &grid, &grid, &INDEX(0, 1), axes[i], NULL), AXIS, "rank 2");
    REFUSES(strew_segment_reduce(NULL, &grid, &grid, &INDEX(0, 1), 2, axes[i], STREW_ADD, NULL),
            AXIS, "rank 2");
  }
}

TEST(errors_of_shapes) {
  const int64_t zeros[8] = {0};
  strew_tensor wide = TENSOR(STREW_INT64, zeros, 1, 4);
  strew_tensor narrow = TENSOR(STREW_INT64, zeros, 1, 2);
  REFUSES(strew_scatter(NULL, &grid, &grid, &INDEX(0), &scalar, 0, STREW_ADD, NULL), VALUE, "rank");
  REFUSES(strew_scatter(NULL, &grid, &grid, &wide, &scalar, 0, STREW_ADD, NULL), VALUE, "(1, 4)");
  REFUSES(strew_scatter(NULL, &grid, &grid, &narrow, &FLOATS(1, 2), 0, STREW_ADD, NULL), VALUE,
          "src");
  REFUSES(strew_put_along_axis(NULL, &grid, &grid, &narrow, &scalar, 0, STREW_ADD, NULL), VALUE,
          "broadcast");
  REFUSES(add_rows(&INDEX(0), &FLOATS(1, 2), NULL), VALUE, "does not broadcast to (1, 3)");
  REFUSES(add_rows(&TENSOR(STREW_INT64, NULL, 0), &FLOATS(1, 2), NULL), VALUE, "(0, 3)");
  REFUSES(strew_scatter_nd(NULL, &grid, &grid, &wide, &scalar, STREW_ADD, NULL), VALUE, "length 4");
  REFUSES(strew_scatter_nd(NULL, &grid, &grid, &narrow, &FLOATS(1, 2), STREW_ADD, NULL), VALUE,
          "updates");
  REFUSES(
      strew_scatter_nd(NULL, &grid, &grid, &SCALAR(STREW_INT64, zeros), &scalar, STREW_ADD, NULL),
      VALUE, "rank");
  REFUSES(strew_gather_nd(NULL, &grid, &grid, &narrow, 2, NULL), VALUE, "batch_dims");
  REFUSES(strew_gather_nd(NULL, &grid, &grid, &narrow, 1, NULL), VALUE, "batch axes");
  REFUSES(add_in_place(&TENSOR(STREW_FLOAT32, target, 2, -3)), VALUE, "negative");
}

TEST(errors_of_subscripts) {
  const bool truths[] = {true, false, true};
  const strew_tensor *three[] = {&INDEX(0), NULL, NULL};
  REFUSES(put(&INDEX(0, 1), &INDEX(0, 1, 2)), INDEX, "broadcast");
  REFUSES(put(&VECTOR(STREW_BOOL, truths), NULL), INDEX, "mask");
  REFUSES(put(&INDEX(0, 1, 0), &VECTOR(STREW_BOOL, truths)), INDEX, "broadcast");
  REFUSES(put(NULL, &FLOATS(0)), TYPE, "float32");
  REFUSES(strew_index_get(NULL, &grid, &grid, three, 3, NULL), INDEX, "too many");
  REFUSES(strew_index_get(NULL, &grid, &grid, three, -1, NULL), VALUE, "count");
  REFUSES(strew_index_get(NULL, &grid, &grid, NULL, 1, NULL), VALUE, "null");
}

TEST(errors_of_types) {
  strew_tensor opaque = TENSOR(STREW_BITS32, target, 2, 3);
  REFUSES(add_rows(&FLOATS(0), &scalar, NULL), TYPE, "float32");
  REFUSES(add_rows(&TENSOR(STREW_BOOL, LIST(0), 1), &scalar, NULL), TYPE, "bool");
  REFUSES(add_rows(&TENSOR(STREW_FLOAT64, NULL, 0), &scalar, NULL), TYPE, "float64");
  REFUSES(add_rows(&INDEX(0), &INDEX(1), NULL), TYPE, "int64");
  REFUSES(add_in_place(&TENSOR((strew_dtype)0, target, 1)), TYPE, "unknown");
  REFUSES(add_in_place(&TENSOR((strew_dtype)99, target, 1)), TYPE, "99");
  REFUSES(strew_scatter_slices(NULL, &opaque, &opaque, &INDEX(0, 1), &opaque, 0, STREW_MAX, NULL),
          TYPE, "assigned");
}

TEST(errors_of_groups) {
  int64_t places[6];
  strew_tensor positions = TENSOR(STREW_INT64, places, 2, 3);
  strew_tensor pair = INDEX(0, 1);
  strew_tensor complex = TENSOR(STREW_COMPLEX64, target, 2);
  REFUSES(strew_segment_reduce(NULL, &grid, &grid, &INDEX(0), 2, 0, STREW_ADD, NULL), VALUE,
          "(2,)");
  REFUSES(strew_segment_reduce(NULL, &grid, &grid, &pair, -1, 0, STREW_ADD, NULL), VALUE, "size");
  REFUSES(strew_segment_reduce(NULL, &grid, &grid, &INDEX(1, -1), STREW_DEFAULT_SIZE, 0, STREW_ADD,
                               NULL),
          INDEX, "index -1 ");
  REFUSES(strew_segment_reduce_arg(NULL, &grid, &positions, &grid, &pair, 2, 0, STREW_ADD, NULL),
          VALUE, "min and max");
  REFUSES(strew_segment_reduce_arg(NULL, &complex, &pair, &complex, &pair, 2, 0, STREW_MAX, NULL),
          TYPE, "complex64");
  REFUSES(strew_segment_reduce_arg(NULL, &TENSOR(STREW_FLOAT32, places, 2, 3), &positions, &grid,
                                   &pair, 2, 0, STREW_MAX, NULL),
          VALUE, "overlaps positions");
  REFUSES(strew_propagate(NULL, &grid, &positions, &pair, &pair, NULL, 2, STREW_ADD, NULL), TYPE,
          "int64");
  REFUSES(strew_propagate(NULL, &grid, &(strew_tensor){.data = &(float){1}, .dtype = STREW_FLOAT32},
                          &pair, &pair, NULL, 2, STREW_ADD, NULL),
          VALUE, "rank 1 or more");
  REFUSES(strew_edge_dot(NULL, &grid, &FLOATS(1), &FLOATS(1), &pair, &pair, NULL), VALUE,
          "rank 2 or more");
  REFUSES(strew_edge_dot(NULL, &grid, &grid, &FLOATS(1), &pair, &pair, NULL), VALUE,
          "only their lengths");
  REFUSES(strew_edge_dot(NULL, &grid, &grid, &positions, &pair, &pair, NULL), TYPE,
          "y must have the type of x");
  REFUSES(strew_segment_softmax(NULL, &pair, &pair, &pair, 2, 0, false, NULL), TYPE, "real floats");
  REFUSES(strew_propagate(NULL, &grid, &grid, &pair, &INDEX(0), NULL, 2, STREW_ADD, NULL), VALUE,
          "dst_index");
  REFUSES(strew_propagate(NULL, &grid, &grid, &pair, &pair, &FLOATS(1, 2, 3), 2, STREW_ADD, NULL),
          VALUE, "weights");
  REFUSES(strew_propagate(NULL, &grid, &grid, &pair, &pair, &pair, 2, STREW_ADD, NULL), TYPE,
          "weights");
  REFUSES(strew_propagate(NULL, &grid, &grid, &INDEX(0, 4), &pair, NULL, 2, STREW_ADD, NULL), INDEX,
          "index 4 ");
}

TEST(errors_of_options) {
  strew_tensor row = INDEX(0);
  REFUSES(add_rows(&row, &scalar, &(strew_options){.bounds = (strew_bounds)5}), VALUE, "bounds");
  REFUSES(add_rows(&row, &scalar, &(strew_options){.order = (strew_order)2}), VALUE, "order");
  REFUSES(add_rows(&row, &scalar, &(strew_options){.skip_nan = true}), VALUE,
          "only segment_reduce");
  REFUSES(add_rows(&row, &scalar, &(strew_options){.reserved[9] = 1}), VALUE, "reserved");
  REFUSES(strew_scatter_slices(NULL, &grid, &grid, &row, &scalar, 0,
                               (strew_reduce)reduction_count(), NULL),
          VALUE, "reduction");
}

TEST(errors_of_pointers_and_devices) {
  strew_tensor row = INDEX(0);
  strew_tensor elsewhere = row;
  elsewhere.device.type = STREW_CUDA;
  strew_tensor nowhere = grid;
  nowhere.device.type = (strew_device_type)9;
  REFUSES(add_in_place(NULL), VALUE, "null");
  REFUSES(add_rows(NULL, &scalar, NULL), VALUE, "index");
  REFUSES(add_rows(&row, NULL, NULL), VALUE, "src");
  REFUSES(add_rows(&TENSOR(STREW_INT64, NULL, 1), &scalar, NULL), VALUE, "null data");
  REFUSES(add_rows(&(strew_tensor){.data = target, .dtype = STREW_INT8, .rank = 1}, &scalar, NULL),
          VALUE, "null shape");
  REFUSES(add_rows(&TENSOR(STREW_PLAN, NULL, 1), &scalar, NULL), VALUE, "null plan");
  REFUSES(add_rows(&elsewhere, &scalar, NULL), VALUE, "different devices");
  REFUSES(add_in_place(&nowhere), VALUE, "device");
}

static void *supply_nothing(void *user, const strew_tensor *result) {
  (void)result;
  ++*(int *)user;
  return NULL;
}

TEST(errors_of_outputs) {
  int asked = 0;
  strew_options no_memory = {.new_result = supply_nothing, .new_result_user = &asked};
  strew_tensor pair = INDEX(0, 1);
  REFUSES(strew_gather_slices(NULL, NULL, &grid, &pair, 0, NULL), VALUE, "new_result");
  REFUSES(strew_gather_slices(NULL, NULL, &grid, &pair, 2, &no_memory), AXIS, "axis 2");
  CHECK(asked == 0);
  REFUSES(strew_gather_slices(NULL, NULL, &grid, &pair, 0, &no_memory), MEMORY, "(2, 3)");
  CHECK(asked == 1);
  REFUSES(strew_gather_slices(NULL, &grid, &grid, &pair, 1, NULL), VALUE, "(2, 2)");
  REFUSES(strew_gather_slices(NULL, &TENSOR(STREW_INT32, target, 2, 3), &grid, &pair, 0, NULL),
          VALUE, "int32");
}

/* Marks the bytes of each element, to see whether any is met twice. */
static bool overlaps_itself(const array *out, const unsigned char *base) {
  bool used[2048] = {false};
  int64_t at[STREW_MAX_RANK] = {0};
  do {
    for (int i = 0; i < facts_of(out->dtype).bytes; i++) {
      bool *byte = &used[element_at(out, at) - base + i];
      if (*byte) return true;
      *byte = true;
    }
  } while (advance(at, &out->shape));
  return false;
}

TEST(only_an_out_that_overlaps_itself_is_refused) {
  static unsigned char memory[2048];
  seed_range range = seeds(20000);
  for (int64_t seed = range.first; seed < range.end; seed++) {
    note("--seed %d", (int)seed);
    choices draws = choices_from_seed((uint64_t)seed);
    array out = {.data = memory + 1024, .dtype = (strew_dtype)(STREW_INT8 + choose(&draws, 4))};
    for (int64_t d = 0, rank = 1 + choose(&draws, 4); d < rank; d++) {
      shape_append(&out.shape, 1 + choose(&draws, 5));
      out.strides[d] = choose(&draws, 121) - 60;
    }
    strew_tensor data = {out.data, out.dtype, out.shape.rank, out.shape.dims, out.strides, {0}};
    strew_status status = strew_scatter_slices(NULL, &data, &data, &INDEX(0),
                                               &SCALAR(out.dtype, LIST(1)), 0, STREW_ADD, NULL);
    CHECK(overlaps_itself(&out, memory) ? refused(status, STREW_ERROR_VALUE, "overlaps itself")
                                        : status == STREW_OK);
  }
}

/* Sanitizers and macOS reserve many addresses from the start, so they go without the cap. */
static void cap_memory(void) {
#if !defined(SANITIZED) && defined(__linux__)
  CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){1 << 30, 1 << 30}) == 0);
#endif
}

TEST(ranks_stop_at_the_limit) {
  cap_memory();
  int64_t ones[STREW_MAX_RANK + 1];
  for (int d = 0; d < COUNT_OF(ones); d++) ones[d] = 1;
  float d[] = {1};
  strew_tensor data = {.data = d, .dtype = STREW_FLOAT32, .rank = STREW_MAX_RANK, .shape = ones};
  strew_tensor index = {(void *)LIST(0), STREW_INT64, STREW_MAX_RANK, ones, NULL, {0}};
  const strew_tensor *every_axis[STREW_MAX_RANK];
  for (int i = 0; i < STREW_MAX_RANK; i++) every_axis[i] = &index;
  CHECK(!strew_scatter(NULL, &data, &data, &index, &scalar, -1, STREW_ADD, NULL));
  CHECK(!strew_index_put(NULL, &data, &data, every_axis, STREW_MAX_RANK, &scalar, STREW_ADD, NULL));
  CHECK(d[0] == 19);
  REFUSES(add_rows(&index, &scalar, NULL), VALUE, "32");
  data.rank = STREW_MAX_RANK + 1;
  REFUSES(add_in_place(&data), VALUE, "rank 33");
  data.rank = -1;
  REFUSES(add_in_place(&data), VALUE, "rank -1");
}

TEST(overflowing_sizes_are_refused) {
  cap_memory();
  const int64_t huge = INT64_C(1) << 40;
  int asked = 0;
  strew_options new_result = {.new_result = supply_nothing, .new_result_user = &asked};
  REFUSES(add_in_place(&TENSOR(STREW_FLOAT32, target, huge, huge)), VALUE, "overflow");
  REFUSES(add_in_place(&TENSOR(STREW_FLOAT32, target, INT64_MAX / 2)), VALUE, "overflow");
  const int64_t strides[] = {INT64_MAX, INT64_MIN, INT64_MAX / 2, -INT64_MAX / 2};
  for (int i = 0; i < COUNT_OF(strides); i++) {
    strew_tensor spread = grid;
    spread.strides = LIST(strides[i], strides[i]);
    REFUSES(add_in_place(&spread), VALUE, "overflow");
    REFUSES(add_rows(&INDEX(0, 1), &spread, NULL), VALUE, "overflow");
  }

  /* Each operand is small in memory; only what they make together is not. */
  strew_tensor column = TENSOR(STREW_INT64, LIST(0), huge, 1);
  strew_tensor row = TENSOR(STREW_INT64, LIST(0), huge);
  column.strides = row.strides = LIST(0, 0);
  const strew_tensor *both[] = {&column, &row};
  REFUSES(put(&column, &row), VALUE, "overflow");
  REFUSES(strew_index_get(NULL, NULL, &grid, both, 2, &new_result), VALUE, "overflow");
  REFUSES(strew_segment_reduce(NULL, NULL, &grid, &INDEX(0, INT64_MAX), STREW_DEFAULT_SIZE, 0,
                               STREW_ADD, &new_result),
          VALUE, "overflow");
  CHECK(asked == 0);
}

TEST(a_success_clears_the_message) {
  CHECK(strcmp(strew_error_message(), "") == 0);
  CHECK(add_in_place(NULL) != STREW_OK && strcmp(strew_error_message(), "") != 0);
  CHECK(add_in_place(&grid) == STREW_OK && strcmp(strew_error_message(), "") == 0);
}
