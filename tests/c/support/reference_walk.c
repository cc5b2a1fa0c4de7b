/* Which elements each function visits, and which shapes it takes. */
#include <stdlib.h>

#include "support/reference.h"

/* Views `of` with the shape `space`, its own axes starting at axis `first` of that. */
static array spread(const array *of, const shape *space, int first) {
  array view = {.present = true, .data = of->data, .dtype = of->dtype, .shape = *space};
  for (int d = 0; d < of->shape.rank; d++) {
    if (of->shape.dims[d] != 1) view.strides[first + d] = of->strides[d];
  }
  return view;
}

static shape at_least_1d(const shape *of) { return of->rank > 0 ? *of : (shape){1, {1}}; }

static bool find_axis(int64_t given, int rank, int *axis) {
  if (given < -rank || given >= rank) return false;
  *axis = (int)(given < 0 ? given + rank : given);
  return true;
}

/* The walk covers these axes of the target in full. */
static void follow(walk *path, int first, int end) {
  for (int d = first; d < end; d++) {
    path->rules[d].follows = path->space.rank;
    shape_append(&path->space, path->target.dims[d]);
  }
}

static strew_status walk_elements(walk *path, const test_case *test, bool broadcasts) {
  const array *index = &test->indices[0];
  path->target = at_least_1d(&path->target);
  path->space = at_least_1d(&index->shape);
  int axis;
  if (!find_axis(test->axis, path->target.rank, &axis)) return STREW_ERROR_AXIS;
  if (path->space.rank != path->target.rank) return STREW_ERROR_VALUE;
  for (int d = 0; d < path->target.rank; d++) {
    int64_t length = path->target.dims[d];
    int64_t *visited = &path->space.dims[d];
    if (d == axis) continue;
    if (broadcasts && *visited == 1) *visited = length;
    if (broadcasts ? *visited != length && length != 1 : *visited > length) {
      return STREW_ERROR_VALUE;
    }
    path->rules[d].follows = length == 1 ? -1 : d;
  }
  path->rules[axis].index = spread(index, &path->space, 0);
  return STREW_OK;
}

static strew_status walk_slices(walk *path, const test_case *test) {
  const array *index = &test->indices[0];
  int axis;
  if (!find_axis(test->axis, path->target.rank, &axis)) return STREW_ERROR_AXIS;
  follow(path, 0, axis);
  shape_extend(&path->space, &index->shape, 0, index->shape.rank);
  follow(path, axis + 1, path->target.rank);
  path->rules[axis].index = spread(index, &path->space, axis);
  return STREW_OK;
}

static strew_status walk_tuples(walk *path, const test_case *test) {
  array tuples = test->indices[0];
  int64_t batch = test->function == CALL_GATHER_ND ? test->axis : 0;
  int last = --tuples.shape.rank;
  if (batch < 0 || batch > last) return STREW_ERROR_VALUE;
  int64_t length = tuples.shape.dims[last];
  if (batch + length > path->target.rank) return STREW_ERROR_VALUE;
  for (int d = 0; d < batch; d++) {
    if (tuples.shape.dims[d] != path->target.dims[d]) return STREW_ERROR_VALUE;
  }
  follow(path, 0, (int)batch);
  shape_extend(&path->space, &tuples.shape, (int)batch, last);
  follow(path, (int)(batch + length), path->target.rank);
  for (int64_t k = 0; k < length; k++) {
    array *component = &path->rules[batch + k].index;
    *component = spread(&tuples, &path->space, 0);
    if (shape_count(&tuples.shape) > 0) component->data += k * tuples.strides[last];
  }
  return STREW_OK;
}

/* NumPy's nonzero: a row of coordinates for each true element. */
static int64_t *list_true(const array *mask, int64_t *count) {
  int rank = mask->shape.rank;
  int64_t *list = must_allocate((size_t)(shape_count(&mask->shape) * rank) * sizeof *list);
  int64_t at[STREW_MAX_RANK] = {0};
  *count = 0;
  for (bool more = shape_count(&mask->shape) > 0; more; more = advance(at, &mask->shape)) {
    if (*element_at(mask, at) == 0) continue;
    for (int d = 0; d < rank; d++) list[*count * rank + d] = at[d];
    ++*count;
  }
  return list;
}

static bool broadcast_together(shape *common, const shape *other) {
  shape longer = common->rank >= other->rank ? *common : *other;
  const shape *shorter = common->rank >= other->rank ? other : common;
  for (int d = 0; d < shorter->rank; d++) {
    int64_t *length = &longer.dims[longer.rank - shorter->rank + d];
    if (*length == 1) *length = shorter->dims[d];
    if (*length != shorter->dims[d] && shorter->dims[d] != 1) return false;
  }
  *common = longer;
  return true;
}

/* Gives the axes from `axis` on the index arrays that one entry stands for, and their shape. */
static bool read_entry(walk *path, const array *entry, int axis, int64_t **list, shape *listed) {
  if (entry->dtype != STREW_BOOL) {
    path->rules[axis].index = *entry;
    *listed = entry->shape;
    return true;
  }
  *listed = (shape){.rank = 1};
  *list = list_true(entry, &listed->dims[0]);
  for (int d = 0; d < entry->shape.rank; d++) {
    if (entry->shape.dims[d] != path->target.dims[axis + d]) return false;
    array *column = &path->rules[axis + d].index;
    *column = contiguous_array(listed->dims[0] > 0 ? *list + d : NULL, STREW_INT64, listed);
    column->strides[0] *= entry->shape.rank;
  }
  return true;
}

static strew_status walk_subscript(walk *path, const test_case *test) {
  shape common = {0};
  int axis = 0;
  int place = -1; /* where the indices' shape goes among the whole axes */
  int previous = -1;
  for (int i = 0; i < test->index_count; i++) {
    const array *entry = &test->indices[i];
    int spans = entry->present && entry->dtype == STREW_BOOL ? entry->shape.rank : 1;
    if (axis + spans > path->target.rank) return STREW_ERROR_INDEX;
    if (entry->present) {
      shape listed;
      if (!read_entry(path, entry, axis, &path->mask_lists[i], &listed) ||
          !broadcast_together(&common, &listed)) {
        return STREW_ERROR_INDEX;
      }
      if (previous < 0) place = axis;
      if (previous >= 0 && previous != i - 1) place = 0;
      previous = i;
    }
    axis += spans;
  }
  if (place < 0 || test->options.index_axes_first) place = 0;
  follow(path, 0, place);
  shape_extend(&path->space, &common, 0, common.rank);
  for (int d = place; d < path->target.rank; d++) {
    if (!path->rules[d].index.present) follow(path, d, d + 1);
  }
  for (int d = place; d < path->target.rank; d++) {
    array *index = &path->rules[d].index;
    int first = place + common.rank - index->shape.rank;
    if (index->present) *index = spread(index, &path->space, first);
  }
  return STREW_OK;
}

static int64_t largest_plus_one(const array *index) {
  wide_int end = 0;
  for (int64_t i = 0; i < index->shape.dims[0]; i++) {
    wide_int value = load_integer(index->dtype, element_at(index, &i));
    if (value >= end) end = value + 1;
  }
  return (int64_t)end;
}

static bool edges_agree(const test_case *test) {
  const shape *edges = &test->indices[0].shape, *x = &test->values.shape;
  const shape *weights = &test->weights.shape;
  if (x->rank < 1 || !same_shape(&test->indices[1].shape, edges)) return false;
  bool is_dot = test->function == CALL_EDGE_DOT;
  bool agree = is_dot ? x->rank > 1 && weights->rank == x->rank : weights->rank <= x->rank;
  for (int d = is_dot; agree && d < weights->rank; d++) {
    agree = weights->dims[d] == (d == 0 ? edges : x)->dims[d] || (!is_dot && weights->dims[d] == 1);
  }
  return agree;
}

static strew_status walk_groups(walk *path, const test_case *test) {
  const array *index = &test->indices[0];
  bool propagates = has_sources(test->function);
  int axis = 0;
  path->target = test->values.shape;
  if (!propagates && !find_axis(test->axis, path->target.rank, &axis)) return STREW_ERROR_AXIS;
  if (index->shape.rank != 1) return STREW_ERROR_VALUE;
  if (propagates ? !edges_agree(test) : index->shape.dims[0] != path->target.dims[axis]) {
    return STREW_ERROR_VALUE;
  }
  int64_t *size = &path->target.dims[axis];
  if (test->function == CALL_EDGE_DOT) {
    *size = test->weights.shape.dims[0];
  } else if (test->size != STREW_DEFAULT_SIZE) {
    *size = test->size;
  } else if (test->plan != PLAN_NONE) {
    *size = test->plan_size;
  } else if (!propagates) {
    *size = largest_plus_one(index);
    path->allow_negative = false;
  }
  if (*size < 0) return STREW_ERROR_VALUE;
  follow(path, 0, axis);
  shape_append(&path->space, index->shape.dims[0]);
  follow(path, axis + 1, path->target.rank);
  path->rules[axis].index = spread(index, &path->space, axis);
  return STREW_OK;
}

static strew_status walk_function(walk *path, const test_case *test) {
  switch (test->function) {
    case CALL_SCATTER:
    case CALL_GATHER:
      return walk_elements(path, test, false);
    case CALL_PUT_ALONG_AXIS:
    case CALL_TAKE_ALONG_AXIS:
      return walk_elements(path, test, true);
    case CALL_SCATTER_SLICES:
    case CALL_GATHER_SLICES:
      return walk_slices(path, test);
    case CALL_SCATTER_ND:
    case CALL_GATHER_ND:
      return walk_tuples(path, test);
    case CALL_INDEX_PUT:
    case CALL_INDEX_GET:
      return walk_subscript(path, test);
    default:
      return walk_groups(path, test);
  }
}

strew_status walk_create(walk *path, const test_case *test) {
  function f = test->function;
  *path = (walk){.target = test->data.shape, .allow_negative = !test->options.forbid_negative};
  for (int i = 0; i < test->index_count; i++) {
    const array *index = &test->indices[i];
    bool mask = index->dtype == STREW_BOOL && (f == CALL_INDEX_PUT || f == CALL_INDEX_GET);
    if (index->present && !mask && !is_integer_type(index->dtype)) return STREW_ERROR_TYPE;
  }
  strew_status status = walk_function(path, test);
  path->result = writes(f)                   ? test->data.shape
                 : reads(f) || maps_edges(f) ? path->space
                                             : path->target;
  if (f == CALL_EDGE_DOT && status == STREW_OK) path->result.rank--;
  if ((f == CALL_GATHER || f == CALL_TAKE_ALONG_AXIS) && test->indices[0].shape.rank == 0) {
    path->result.rank = 0;
  }
  return status;
}

void walk_free(walk *path) {
  for (int i = 0; i < MAX_INDICES; i++) free(path->mask_lists[i]);
}

static strew_status take_corner(const shape *space, const array *src, array *updates) {
  shape given = at_least_1d(&src->shape);
  if (given.rank != space->rank) return STREW_ERROR_VALUE;
  for (int d = 0; d < space->rank; d++) {
    if (given.dims[d] < space->dims[d]) return STREW_ERROR_VALUE;
  }
  *updates = spread(src, space, 0);
  return STREW_OK;
}

/* As in an assignment in NumPy, surplus leading axes of length 1 do no harm. */
static strew_status broadcast_to(const shape *space, const array *src, array *updates) {
  *updates = (array){.present = true, .data = src->data, .dtype = src->dtype, .shape = *space};
  for (int d = 0; d < src->shape.rank; d++) {
    int axis = space->rank - src->shape.rank + d;
    if (src->shape.dims[d] == 1) continue;
    if (axis < 0 || src->shape.dims[d] != space->dims[axis]) return STREW_ERROR_VALUE;
    updates->strides[axis] = src->strides[d];
  }
  return STREW_OK;
}

strew_status walk_updates(const walk *path, const test_case *test, array *updates) {
  const array *src = &test->values;
  bool scalar = src->shape.rank == 0;
  if (has_sources(test->function)) {
    /* The first row of x throughout: the loop moves on to each edge's own. */
    *updates = spread(src, &path->space, 0);
    updates->strides[0] = 0;
    return STREW_OK;
  }
  if (test->function == CALL_SCATTER && !scalar) return take_corner(&path->space, src, updates);
  if (test->function == CALL_SCATTER_ND && !scalar && !same_shape(&src->shape, &path->space)) {
    return STREW_ERROR_VALUE;
  }
  if (test->function == CALL_SCATTER_SLICES && src->shape.rank > path->space.rank) {
    return STREW_ERROR_VALUE;
  }
  return broadcast_to(&path->space, src, updates);
}
