/* Draws one kind of work, then phrases it in the terms of the case's function. */
#include "support/geometry.h"

/* `count` indices into an axis of `extent`, between the axes `before` and `after`. */
typedef struct work {
  strew_dtype dtype;
  shape before;
  shape after;
  int64_t count;
  int64_t extent;
} work;

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

/* Axes whose lengths multiply to `count`, or to a little less if `rank` is above 1. */
static shape split(choices *draws, int64_t count, int rank) {
  shape parts = {0};
  for (int d = 1; d < rank; d++) {
    int64_t length = 1 + choose(draws, smaller(count, 6));
    shape_append(&parts, length);
    count /= length;
  }
  if (rank == 0) return parts;
  shape_append(&parts, count);
  int long_axis = (int)choose(draws, rank);
  parts.dims[rank - 1] = parts.dims[long_axis];
  parts.dims[long_axis] = count;
  return parts;
}

static int choose_rank(choices *draws, int64_t count) {
  static const int ranks[] = {1, 1, 1, 1, 1, 2, 2, 3};
  return count == 1 && !one_in(draws, 4) ? 0 : PICK(draws, ranks);
}

static int64_t choose_width(choices *draws, int64_t most) {
  static const int64_t widths[] = {1,  1,  1,  1,  1,  1,  2,  3,  4,   7,   8,  9,
                                   15, 16, 17, 31, 32, 33, 64, 65, 100, 128, 257};
  return one_in(draws, 16) ? choose_size(draws, smaller(most, 5000))
                           : smaller(PICK(draws, widths), most);
}

static work choose_work(choices *draws, const case_limits *limits, bool has_batches) {
  bool tiny = !limits->large && one_in(draws, 5);
  int64_t budget = tiny ? 24 : limits->elements;
  int64_t width = choose_width(draws, budget / 2);
  int64_t batches = has_batches && one_in(draws, 3) ? choose_size(draws, budget / width / 2) : 1;
  if (!limits->large && one_in(draws, 40)) *(one_in(draws, 2) ? &width : &batches) = 0;
  int64_t room = budget / (width * batches > 0 ? width * batches : 1);
  work job = {0};
  job.after = split(draws, width, choose_rank(draws, width));
  if (has_batches) job.before = split(draws, batches, choose_rank(draws, batches));
  job.count = limits->large ? room - choose(draws, room / 2) : choose_size(draws, room);
  job.extent = choose_size(draws, one_in(draws, 4) ? 6 * room : job.count);
  if (!limits->large && one_in(draws, 40)) job.count = 0;
  if (!limits->large && one_in(draws, 60)) job.extent = 0;
  return job;
}

static shape around(const work *job, const shape *middle) {
  shape whole = job->before;
  shape_extend(&whole, middle, 0, middle->rank);
  shape_extend(&whole, &job->after, 0, job->after.rank);
  return whole;
}

static strew_dtype choose_index_type(choices *draws) {
  if (one_in(draws, 3)) return (strew_dtype)(STREW_INT8 + choose(draws, 8));
  return one_in(draws, 3) ? STREW_INT32 : STREW_INT64;
}

static array add_values(test_case *test, choices *draws, strew_dtype dtype, const shape *of) {
  bool written = test->destination == OUT_IN_PLACE;
  array made = add_array(test, draws, dtype, of, written ? LAYOUT_OUTPUT : LAYOUT_INPUT, 0);
  fill_values(test, draws, &made);
  return made;
}

static void add_index(test_case *test, choices *draws, const shape *of, const index_recipe *recipe,
                      axis_set expanded) {
  strew_dtype dtype = choose_index_type(draws);
  layout_freedom freedom = recipe->ascending || recipe->tuples ? LAYOUT_OUTPUT : LAYOUT_INPUT;
  array *index = &test->indices[test->index_count++];
  *index = add_array(test, draws, dtype, of, freedom, expanded);
  fill_index(test, draws, index, recipe);
}

static void choose_axis(test_case *test, choices *draws, const work *job) {
  test->axis = one_in(draws, 3) ? -1 - job->after.rank : job->before.rank;
}

static void phrase_elements(test_case *test, choices *draws, const work *job, bool broadcasts) {
  int axis = job->before.rank;
  shape data = around(job, &(shape){1, {job->extent}});
  shape index = around(job, &(shape){1, {job->count}});
  axis_set others = ~((axis_set)1 << axis);
  const axis_set repeats[] = {0, 0, 0, others, others, others << axis, (axis_set)choose(draws, 64)};
  index_recipe recipe = {.extents = &job->extent, .constant = PICK(draws, repeats)};
  bool expanded = one_in(draws, 2);
  bool reshaped = one_in(draws, 4);
  for (int d = 0; d < data.rank; d++) {
    if (d == axis) continue;
    if (broadcasts && expanded && recipe.constant >> d & 1) {
      index.dims[d] = 1;
    } else if (reshaped && one_in(draws, 2)) {
      data.dims[d] = broadcasts ? 1 : data.dims[d] + 1 + choose(draws, 2);
    }
  }
  if (data.rank == 1 && job->extent == 1 && one_in(draws, 2)) data.rank = 0;
  if (index.rank == 1 && job->count == 1 && one_in(draws, 2)) index.rank = 0;
  choose_axis(test, draws, job);
  test->data = add_values(test, draws, job->dtype, &data);
  add_index(test, draws, &index, &recipe, expanded ? recipe.constant : 0);
}

static void add_offsets(test_case *test, choices *draws) {
  const array *index = &test->indices[0];
  strew_dtype dtype = choose_index_type(draws);
  if (largest_integer(dtype) < index->shape.dims[0]) dtype = STREW_UINT32;
  shape of = {1, {test->plan_size + 1}};
  test->offsets = add_array(test, draws, dtype, &of, LAYOUT_OUTPUT, 0);
  int64_t start = 0;
  for (int64_t group = 0; group <= test->plan_size; group++) {
    while (start < index->shape.dims[0] &&
           load_integer(index->dtype, element_at(index, &start)) < group) {
      start++;
    }
    store_integer(dtype, element_at(&test->offsets, &group), start);
  }
}

/* A 1-D index, which may become a plan. */
static void add_list(test_case *test, choices *draws, const work *job, bool decides_size) {
  if (one_in(draws, 3)) test->plan = PLAN_OF_INDEX;
  if (test->plan != PLAN_NONE && job->extent > 0 && one_in(draws, 3)) {
    test->plan = PLAN_OF_OFFSETS;
    test->options.bounds = STREW_BOUNDS_RAISE;
  }
  test->plan_size = job->extent;
  index_recipe recipe = {.extents = &job->extent,
                         .ascending = test->plan == PLAN_OF_OFFSETS,
                         .modest = decides_size && test->plan == PLAN_NONE};
  add_index(test, draws, &(shape){1, {job->count}}, &recipe, 0);
  if (test->plan == PLAN_OF_OFFSETS) add_offsets(test, draws);
}

static void phrase_slices(test_case *test, choices *draws, const work *job) {
  shape data = around(job, &(shape){1, {job->extent}});
  shape index = split(draws, job->count, choose_rank(draws, job->count));
  choose_axis(test, draws, job);
  test->data = add_values(test, draws, job->dtype, &data);
  if (index.rank == 1) {
    add_list(test, draws, job, false);
  } else {
    add_index(test, draws, &index, &(index_recipe){.extents = &job->extent}, 0);
  }
}

static void phrase_tuples(test_case *test, choices *draws, const work *job) {
  bool whole = test->function == CALL_SCATTER_ND && one_in(draws, 12);
  shape extents = split(draws, job->extent, whole ? 0 : 1 + (int)choose(draws, 3));
  shape listed = split(draws, job->count, choose_rank(draws, job->count));
  shape data = around(job, &extents);
  shape index = job->before;
  shape_extend(&index, &listed, 0, listed.rank);
  shape_append(&index, extents.rank);
  test->axis = job->before.rank;
  test->data = add_values(test, draws, job->dtype, &data);
  add_index(test, draws, &index, &(index_recipe){.extents = extents.dims, .tuples = true}, 0);
}

static void add_mask(test_case *test, choices *draws, const shape *of, int64_t count, bool alone) {
  array *mask = &test->indices[test->index_count++];
  *mask = add_array(test, draws, STREW_BOOL, of, alone ? LAYOUT_INPUT : LAYOUT_OUTPUT, 0);
  fill_mask(draws, mask, count);
}

static void phrase_lone_mask(test_case *test, choices *draws, const work *job) {
  shape mask = split(draws, job->count, choose_rank(draws, job->count));
  shape data = around(job, &mask);
  int64_t size = shape_count(&mask);
  const int64_t counts[] = {size / 2, size, size - size / 50, size / 50, choose(draws, size + 1)};
  test->data = add_values(test, draws, job->dtype, &data);
  test->index_count = job->before.rank;
  add_mask(test, draws, &mask, PICK(draws, counts), true);
}

shape choose_narrower(choices *draws, const shape *full) {
  shape narrow = {0};
  shape_extend(&narrow, full, (int)choose(draws, full->rank + 1), full->rank);
  for (int d = 0; d < narrow.rank; d++) {
    if (one_in(draws, 3)) narrow.dims[d] = 1;
  }
  return narrow;
}

/* Integer arrays and masks that broadcast together, perhaps with whole axes between them. */
static void phrase_subscript(test_case *test, choices *draws, const work *job) {
  shape extents = split(draws, job->extent, one_in(draws, 30) ? 0 : 1 + (int)choose(draws, 3));
  shape listed = split(draws, job->count, choose_rank(draws, job->count));
  shape data = job->before;
  int taken = 0; /* of the axes after */
  test->index_count = job->before.rank;
  for (int d = 0; d < extents.rank; d++) {
    if (d > 0 && taken < job->after.rank && one_in(draws, 3)) {
      shape_append(&data, job->after.dims[taken++]);
      test->index_count++;
    }
    shape spanned = {1, {extents.dims[d]}};
    if (one_in(draws, 4)) {
      if (d + 1 < extents.rank && one_in(draws, 2)) shape_append(&spanned, extents.dims[++d]);
      int64_t size = shape_count(&spanned);
      int64_t *last = &listed.dims[listed.rank > 0 ? listed.rank - 1 : 0];
      if (test->index_count == job->before.rank) *last = smaller(*last, size);
      add_mask(test, draws, &spanned, *last <= size ? *last : smaller(size, 1), false);
    } else {
      shape own = one_in(draws, 3) ? choose_narrower(draws, &listed) : listed;
      add_index(test, draws, &own, &(index_recipe){.extents = spanned.dims}, 0);
    }
    shape_extend(&data, &spanned, 0, spanned.rank);
  }
  if (one_in(draws, 16)) add_mask(test, draws, &(shape){0}, 1, false);
  if (taken < job->after.rank && one_in(draws, 4)) test->index_count++;
  shape_extend(&data, &job->after, taken, job->after.rank);
  test->data = add_values(test, draws, job->dtype, &data);
}

static void phrase_segments(test_case *test, choices *draws, const work *job) {
  shape src = around(job, &(shape){1, {job->count}});
  choose_axis(test, draws, job);
  test->size = one_in(draws, 3) ? STREW_DEFAULT_SIZE : job->extent;
  test->values = add_values(test, draws, job->dtype, &src);
  add_list(test, draws, job, test->size == STREW_DEFAULT_SIZE);
}

/* It may lack trailing axes, and have length 1 along others. */
static shape choose_weights(choices *draws, const shape *messages) {
  shape of = *messages;
  of.rank = one_in(draws, 20) ? 0 : 1 + (int)choose(draws, of.rank);
  for (int d = 0; d < of.rank; d++) {
    if (one_in(draws, 8)) of.dims[d] = 1;
  }
  return of;
}

static void phrase_edges(test_case *test, choices *draws, const work *job) {
  bool is_dot = test->function == CALL_EDGE_DOT;
  shape y = around(job, &(shape){1, {job->extent}});
  if (is_dot && (y.rank == 1 || one_in(draws, 8))) shape_append(&y, 1);
  shape x = y;
  test->size = one_in(draws, 2) ? STREW_DEFAULT_SIZE : job->extent;
  add_list(test, draws, job, false);
  if (is_dot || test->size != STREW_DEFAULT_SIZE || test->plan != PLAN_NONE) {
    x.dims[0] = one_in(draws, 40) ? 0 : choose_size(draws, job->count);
  }
  test->values = add_values(test, draws, job->dtype, &x);
  add_index(test, draws, &(shape){1, {job->count}}, &(index_recipe){.extents = x.dims}, 0);
  if (!is_dot && one_in(draws, 3)) return;
  x.dims[0] = job->count;
  shape factors = is_dot ? y : choose_weights(draws, &x);
  test->weights = add_values(test, draws, job->dtype, &factors);
}

void add_target_and_indices(test_case *test, choices *draws, const case_limits *limits,
                            strew_dtype dtype) {
  function f = test->function;
  work job = choose_work(draws, limits, f != CALL_SCATTER_ND && !has_sources(f));
  job.dtype = dtype;
  if (f == CALL_SCATTER || f == CALL_GATHER) {
    phrase_elements(test, draws, &job, false);
  } else if (f == CALL_PUT_ALONG_AXIS || f == CALL_TAKE_ALONG_AXIS) {
    phrase_elements(test, draws, &job, true);
  } else if (f == CALL_SCATTER_SLICES || f == CALL_GATHER_SLICES) {
    phrase_slices(test, draws, &job);
  } else if (f == CALL_SCATTER_ND || f == CALL_GATHER_ND) {
    phrase_tuples(test, draws, &job);
  } else if (f == CALL_INDEX_PUT || f == CALL_INDEX_GET) {
    (one_in(draws, 3) ? phrase_lone_mask : phrase_subscript)(test, draws, &job);
  } else {
    (has_sources(f) ? phrase_edges : phrase_segments)(test, draws, &job);
  }
}
