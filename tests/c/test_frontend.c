/* The private options and functions, which only the front ends use. */
#include "helpers.h"

static const strew_byte_order swapped_32 = {{4}};

static int32_t swap_if(bool swaps, int32_t value) {
  return swaps ? (int32_t)__builtin_bswap32((uint32_t)value) : value;
}

static strew_byte_order order_if(bool swaps) {
  return swaps ? swapped_32 : (strew_byte_order){{0}};
}

/* ---- Byte order and converted values ---- */

enum { CELLS = 64, UPDATES = 4 };

/* These all stand for the cells 1, 1, 5 and 9, except that a mask has 0 for the first. */
typedef enum index_form { INTEGERS, MASK, INDEX_PLAN, OFFSETS_PLAN, FORMS } index_form;

typedef struct some_index {
  strew_tensor tensor;
  strew_plan *plan;
  int64_t cells[UPDATES];
} some_index;

static void open_index(some_index *index, index_form form) {
  static const int64_t updates = UPDATES, cells = CELLS;
  static const bool mask[CELLS] = {[0] = true, [1] = true, [5] = true, [9] = true};
  *index = (some_index){{index->cells, STREW_INT64, 1, &updates, NULL, {STREW_CPU, 0}},
                        NULL,
                        {form == MASK ? 0 : 1, 1, 5, 9}};
  int64_t offsets[CELLS + 1];
  for (int k = 0; k <= CELLS; k++) offsets[k] = 2 * (k > 1) + (k > 5) + (k > 9);
  if (form == MASK) {
    index->tensor = (strew_tensor){(void *)mask, STREW_BOOL, 1, &cells, NULL, {STREW_CPU, 0}};
  } else if (form == INDEX_PLAN) {
    CHECK(!strew_plan_create(NULL, &index->tensor, CELLS, NULL, &index->plan));
  } else if (form == OFFSETS_PLAN) {
    CHECK(!strew_plan_from_offsets(NULL, &VECTOR(STREW_INT64, offsets), NULL, &index->plan));
  }
  if (index->plan) index->tensor = *strew_plan_index(index->plan);
}

typedef struct variant {
  bool data_swapped, values_swapped, out_swapped, in_place, adds, converts, strided;
} variant;

enum { VARIANTS = 128 };

static variant variant_of(int bits) {
  return (variant){bits & 1, bits & 2, bits & 4, bits & 8, bits & 16, bits & 32, bits & 64};
}

typedef struct operands {
  int32_t data[2 * CELLS], other[2 * CELLS];
} operands;

static void set_up(variant v, operands *memory, strew_private_options *options) {
  for (int i = 0; i < 2 * CELLS; i++) {
    memory->data[i] = swap_if(v.data_swapped, 200 + i);
    memory->other[i] = -1;
  }
  strew_private_options_init(options);
  options->values_name = "values";
  options->data_order = order_if(v.data_swapped);
  options->values_order = order_if(v.values_swapped);
  options->out_order = order_if(v.out_swapped);
}

/* Makes the next allocation in turn fail, once the call before has changed nothing. */
static void fail_next(hooks *caller, strew_status status, const operands *now,
                      const operands *before) {
  CHECK(status == STREW_ERROR_MEMORY && same_bits(now, before, sizeof *now));
  caller->allocations = 0;
  caller->failing_allocation++;
}

static void start_failing(hooks *caller, strew_private_options *options) {
  /* In miniature no scratch comes from the stack, so all of it can fail. */
  static strew_probe probe = {.miniature = true};
  options->probe = &probe;
  caller->allocations = 0;
  caller->failing_allocation = 1;
}

static void check_write(hooks *caller, const some_index *index, variant v) {
  operands memory;
  strew_private_options options;
  set_up(v, &memory, &options);
  const operands before = memory;
  int64_t step = v.strided ? 2 : 1;
  int32_t values[UPDATES], expected[CELLS], *written = v.in_place ? memory.data : memory.other;
  for (int i = 0; i < CELLS; i++) expected[i] = 200 + i * (int)step;
  for (int u = 0; u < UPDATES; u++) {
    values[u] = swap_if(v.values_swapped, 100 + u);
    expected[index->cells[u]] = (v.adds ? expected[index->cells[u]] : 0) + 100 + u;
  }
  strew_tensor data = TENSOR(STREW_INT32, memory.data, CELLS);
  data.strides = LIST(4 * step);
  strew_tensor out = data, src = VECTOR(v.converts ? STREW_UINT32 : STREW_INT32, values);
  out.data = written;
  const strew_tensor *indices[] = {&index->tensor};
  strew_status status;
  start_failing(caller, &options);
  while ((status = strew_index_put(caller->context, &out, &data, indices, 1, &src,
                                   v.adds ? STREW_ADD : STREW_ASSIGN, &options.base))) {
    fail_next(caller, status, &memory, &before);
  }
  for (int i = 0; i < CELLS; i++) CHECK(swap_if(v.out_swapped, written[i * step]) == expected[i]);
}

static void check_read(hooks *caller, variant v, int count) {
  operands memory;
  strew_private_options options;
  set_up(v, &memory, &options);
  const operands before = memory;
  const int32_t fill = 7;
  options.base.fill = &fill;
  options.base.bounds = STREW_BOUNDS_DROP;
  int64_t index[CELLS], step = v.strided ? 2 : 1;
  for (int i = 0; i < count; i++) index[i] = (19 - 3 * i) & 31;
  int32_t *written = v.in_place ? memory.data : memory.other;
  strew_tensor out = TENSOR(STREW_INT32, written, count);
  out.strides = LIST(4 * step);
  strew_status status;
  start_failing(caller, &options);
  while ((status = strew_gather(caller->context, &out, &TENSOR(STREW_INT32, memory.data, 16),
                                &TENSOR(STREW_INT64, index, count), 0, &options.base))) {
    fail_next(caller, status, &memory, &before);
  }
  for (int i = 0; i < count; i++) {
    CHECK(swap_if(v.out_swapped, written[i * step]) == (index[i] < 16 ? 200 + index[i] : fill));
  }
}

TEST(frontend_writes_in_every_byte_order) {
  hooks caller;
  hooks_open(&caller, 1, TASKS_REVERSED);
  for (index_form form = INTEGERS; form < FORMS; form++) {
    some_index index;
    open_index(&index, form);
    for (int bits = 0; bits < VARIANTS; bits++) {
      note("form %d, variant %d", (int)form, bits);
      check_write(&caller, &index, variant_of(bits));
    }
    strew_plan_destroy(index.plan);
  }
  hooks_close(&caller);
  CHECK(caller.live_bytes == 0);
}

TEST(frontend_reads_in_every_byte_order) {
  hooks caller;
  hooks_open(&caller, 1, TASKS_REVERSED);
  for (int bits = 0; bits < VARIANTS; bits++) {
    note("variant %d", bits);
    check_read(&caller, variant_of(bits), 3);
    check_read(&caller, variant_of(bits), CELLS);
  }
  hooks_close(&caller);
  CHECK(caller.live_bytes == 0);
}

TEST(frontend_restores_swapped_cells_after_a_bad_index) {
  operands memory;
  strew_private_options options;
  set_up((variant){.data_swapped = true, .out_swapped = true}, &memory, &options);
  const operands before = memory;
  strew_tensor data = VECTOR(STREW_INT32, memory.data);
  CHECK(refused(strew_scatter(NULL, &data, &data, &INDEX(3, 3, 999), &INDEX(1, 2, 3), 0, STREW_ADD,
                              &options.base),
                STREW_ERROR_INDEX, "index 999 at position 2"));
  CHECK(same_bits(&memory, &before, sizeof memory));
}

TEST(frontend_refuses_a_misfit_through_every_form_of_index) {
  strew_private_options options;
  strew_private_options_init(&options);
  options.values_name = "these";
  int8_t cells[CELLS] = {0};
  strew_tensor data = VECTOR(STREW_INT8, cells);
  for (index_form form = INTEGERS; form < FORMS; form++) {
    some_index index;
    open_index(&index, form);
    const strew_tensor *indices[] = {&index.tensor};
    CHECK(refused(strew_index_put(NULL, &data, &data, indices, 1, &INDEX(1, 2, -300, 400),
                                  STREW_ASSIGN, &options.base),
                  STREW_ERROR_VALUE, "these holds -300, which does not fit int8"));
    CHECK(same_bits(cells, (int8_t[CELLS]){0}, sizeof cells));
    strew_plan_destroy(index.plan);
  }
}

TEST(frontend_finds_swapped_cells_through_a_mask_of_two_axes) {
  operands memory;
  strew_private_options options;
  set_up((variant){.data_swapped = true, .out_swapped = true}, &memory, &options);
  const bool mask[8][8] = {[0][3] = true, [5][2] = true};
  strew_tensor data = TENSOR(STREW_INT32, memory.data, 8, 8);
  data.strides = LIST(64, 4);
  const strew_tensor *indices[] = {&TENSOR(STREW_BOOL, mask, 8, 8)};
  CHECK(!strew_index_put(NULL, &data, &data, indices, 1, &INDEX(100), STREW_ADD, &options.base));
  for (int i = 0; i < 2 * CELLS; i++) {
    CHECK(swap_if(true, memory.data[i]) == 200 + i + (i == 3 || i == 82 ? 100 : 0));
  }
}

TEST(frontend_ignores_a_misfit_that_is_dropped) {
  strew_private_options options;
  strew_private_options_init(&options);
  options.values_name = "src";
  options.base.bounds = STREW_BOUNDS_DROP;
  int8_t cells[3] = {0};
  strew_tensor data = VECTOR(STREW_INT8, cells);
  CHECK(!strew_scatter(NULL, &data, &data, &INDEX(5, 1), &INDEX(300, 4), 0, STREW_ASSIGN,
                       &options.base));
  CHECK(HOLDS(int8_t, cells, 0, 4, 0));
  CHECK(refused(
      strew_scatter(NULL, &data, &data, &INDEX(1), &FLOATS(1), 0, STREW_ASSIGN, &options.base),
      STREW_ERROR_TYPE, "src has type float32"));
}

static void *given_memory(void *user, const strew_tensor *result) {
  (void)result;
  return user;
}

TEST(frontend_makes_new_results_in_the_machines_order) {
  int32_t cells[] = {swap_if(true, 255), swap_if(true, 2)}, result[2];
  strew_private_options options;
  strew_private_options_init(&options);
  options.values_name = "src";
  options.data_order = swapped_32;
  options.base.new_result = given_memory;
  options.base.new_result_user = result;
  strew_tensor data = VECTOR(STREW_INT32, cells);
  CHECK(!strew_scatter(NULL, NULL, &data, &INDEX(0, 0), &INDEX(1, 2), 0, STREW_ADD, &options.base));
  CHECK(HOLDS(int32_t, result, 258, 2));
  CHECK(!strew_gather(NULL, NULL, &data, &INDEX(1, 0), 0, &options.base));
  CHECK(HOLDS(int32_t, result, 2, 255));
}

TEST(frontend_finds_positions_of_swapped_extremes) {
  int32_t src[] = {swap_if(true, 1), swap_if(true, 256), swap_if(true, 3)}, result[3], fill = 7;
  int64_t positions[3];
  strew_private_options options;
  strew_private_options_init(&options);
  options.values_order = options.out_order = swapped_32;
  options.base.fill = &fill;
  CHECK(!strew_segment_reduce_arg(NULL, &VECTOR(STREW_INT32, result),
                                  &VECTOR(STREW_INT64, positions), &VECTOR(STREW_INT32, src),
                                  &INDEX(0, 0, 2), 3, 0, STREW_MAX, &options.base));
  CHECK(HOLDS(int32_t, result, src[1], swap_if(true, 7), src[2]));
  CHECK(HOLDS(int64_t, positions, 1, -1, 2));
}

/* ---- Shapes and positions ---- */

TEST(frontend_asks_for_a_shape_without_running) {
  strew_shape asked;
  strew_private_options options;
  strew_private_options_init(&options);
  options.result_shape = &asked;
  float cells[6] = {0};
  strew_tensor data = TENSOR(STREW_FLOAT32, cells, 2, 3);
  CHECK(!strew_gather_slices(NULL, NULL, &data, &INDEX(9, 9, 9, 9), 1, &options.base));
  CHECK(asked.rank == 2 && asked.lengths[0] == 2 && asked.lengths[1] == 4);
  CHECK(!strew_scatter_slices(NULL, &data, &data, &INDEX(0), &FLOATS(1), 1, STREW_ADD,
                              &options.base));
  CHECK(asked.rank == 2 && asked.lengths[0] == 2 && asked.lengths[1] == 3);
  CHECK(HOLDS(float, cells, 0, 0, 0, 0, 0, 0));
  CHECK(strew_gather_slices(NULL, NULL, &data, &INDEX(0), 2, &options.base) == STREW_ERROR_AXIS);
}

TEST(frontend_resolves_an_index_by_each_rule) {
  int64_t positions[4];
  strew_options options = {.new_result = given_memory, .new_result_user = positions};
  const strew_indexed_axis axis = {2, 5};
  strew_tensor transposed = TENSOR(STREW_INT8, ((int8_t[]){1, 7, -1, -7}), 2, 2);
  transposed.strides = LIST(1, 2);
  CHECK(refused(strew_find_positions(&transposed, LIST(10, 20), axis, &options), STREW_ERROR_INDEX,
                "index 7 at position (11, 20) is out of range for axis 2 of length 5"));
  options.bounds = STREW_BOUNDS_DROP;
  CHECK(!strew_find_positions(&transposed, NULL, axis, &options));
  CHECK(HOLDS(int64_t, positions, 1, 4, -1, -1));
  options.bounds = STREW_BOUNDS_WRAP;
  CHECK(!strew_find_positions(&transposed, NULL, axis, &options));
  CHECK(HOLDS(int64_t, positions, 1, 4, 2, 3));
  options.bounds = STREW_BOUNDS_CLIP;
  const uint64_t huge[] = {0, 3, UINT64_MAX, UINT64_C(1) << 63};
  CHECK(!strew_find_positions(&VECTOR(STREW_UINT64, huge), NULL, axis, &options));
  CHECK(HOLDS(int64_t, positions, 0, 3, 4, 4));
}

TEST(frontend_does_not_resolve_a_plan) {
  int64_t positions[UPDATES];
  strew_options options = {.new_result = given_memory, .new_result_user = positions};
  some_index index;
  open_index(&index, OFFSETS_PLAN);
  CHECK(refused(strew_find_positions(&index.tensor, NULL, (strew_indexed_axis){0, CELLS}, &options),
                STREW_ERROR_TYPE, "cannot be a plan"));
  strew_plan_destroy(index.plan);
}
