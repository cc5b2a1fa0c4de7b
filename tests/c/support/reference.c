/* Checks a call's types, options and index values, then applies its updates one at a time. */
#include "support/reference.h"

#include <stdlib.h>
#include <string.h>

enum { REFUSED = -2 };

static int64_t resolve(wide_int value, int64_t extent, strew_bounds bounds, bool allow_negative) {
  if (allow_negative && value < 0 && value >= -extent) value += extent;
  if (value >= 0 && value < extent) return (int64_t)value;
  if (bounds == STREW_BOUNDS_DROP) return DROPPED;
  if (bounds == STREW_BOUNDS_RAISE || bounds == STREW_BOUNDS_DEFER || extent == 0) return REFUSED;
  if (bounds == STREW_BOUNDS_CLIP) return value < 0 ? 0 : extent - 1;
  return (int64_t)((value % extent + extent) % extent);
}

static int64_t resolve_at(const test_case *test, const walk *path, const array *index,
                          const int64_t *at, int64_t extent) {
  wide_int value = load_integer(index->dtype, element_at(index, at));
  return resolve(value, extent, test->options.bounds, path->allow_negative);
}

/* With `tuples`, the last axis of the index steps through `extents`. */
static bool find_bad_value(const test_case *test, const walk *path, const array *index,
                           const int64_t *extents, bool tuples, bad_index *bad) {
  int64_t *at = bad->position.dims;
  bad->position = (shape){.rank = index->shape.rank};
  for (bool more = shape_count(&index->shape) > 0; more; more = advance(at, &index->shape)) {
    bad->extent = extents[tuples ? at[index->shape.rank - 1] : 0];
    bad->value = load_integer(index->dtype, element_at(index, at));
    if (resolve_at(test, path, index, at, bad->extent) == REFUSED) return true;
  }
  return false;
}

static int first_indexed_axis(const walk *path) {
  int axis = 0;
  while (axis < path->target.rank && !path->rules[axis].index.present) axis++;
  return axis;
}

/* Looks at the operands as given, in the order of the arguments, whether the walk meets them or
 * not. */
static bool has_bad_value(const test_case *test, const walk *path, bad_index *bad) {
  function f = test->function;
  const int64_t *extents = path->target.dims;
  if (f == CALL_INDEX_PUT || f == CALL_INDEX_GET) {
    for (int i = 0; i < test->index_count; i++) {
      const array *entry = &test->indices[i];
      bool mask = entry->present && entry->dtype == STREW_BOOL;
      if (entry->present && !mask && find_bad_value(test, path, entry, extents, false, bad)) {
        return true;
      }
      extents += mask ? entry->shape.rank : 1;
    }
    return false;
  }
  bool tuples = f == CALL_SCATTER_ND || f == CALL_GATHER_ND;
  extents += first_indexed_axis(path);
  bool found = find_bad_value(test, path, &test->indices[0], extents, tuples, bad);
  if (!has_sources(f) || (found && test->plan != PLAN_NONE)) return found;
  bad_index source;
  if (!find_bad_value(test, path, &test->indices[1], test->values.shape.dims, false, &source)) {
    return found;
  }
  *bad = source;
  return true;
}

int64_t locate(const test_case *test, const walk *path, const int64_t *at, int64_t *cell) {
  int64_t number = 0;
  for (int d = 0; d < path->target.rank; d++) {
    const coordinate_rule *rule = &path->rules[d];
    if (rule->index.present) {
      cell[d] = resolve_at(test, path, &rule->index, at, path->target.dims[d]);
      if (cell[d] == DROPPED) return DROPPED;
    } else {
      cell[d] = rule->follows < 0 ? 0 : at[rule->follows];
    }
    number = number * path->target.dims[d] + cell[d];
  }
  return number;
}

static void run_gather(const test_case *test, const walk *path, verdict *out) {
  size_t bytes = (size_t)facts_of(test->data.dtype).bytes;
  unsigned char *next = out->result.data;
  int64_t at[STREW_MAX_RANK] = {0};
  int64_t cell[STREW_MAX_RANK] = {0};
  for (bool more = shape_count(&path->space) > 0; more; more = advance(at, &path->space)) {
    bool dropped = locate(test, path, at, cell) == DROPPED;
    memcpy(next, dropped ? test->fill : element_at(&test->data, cell), bytes);
    next += bytes;
  }
}

int64_t source_row(const test_case *test, const walk *path, const int64_t *at) {
  if (!has_sources(test->function)) return 0;
  return resolve_at(test, path, &test->indices[1], at, test->values.shape.dims[0]);
}

const unsigned char *find_update(const test_case *test, const array *updates, int64_t row,
                                 const int64_t *at) {
  return element_at(updates, at) + row * test->values.strides[0];
}

/* The product keeps the accumulator's precision. */
static void weigh(const test_case *test, const int64_t *at, unsigned char *value) {
  const array *weights = &test->weights;
  int64_t own[STREW_MAX_RANK];
  for (int d = 0; d < weights->shape.rank; d++) own[d] = weights->shape.dims[d] == 1 ? 0 : at[d];
  double weight = load_real(weights->dtype, element_at(weights, own));
  store_real(widened(weights->dtype), value, load_real(weights->dtype, value) * weight);
}

static void start_result(const test_case *test, array *result) {
  int64_t at[STREW_MAX_RANK] = {0};
  for (bool more = shape_count(&result->shape) > 0; more; more = advance(at, &result->shape)) {
    memcpy(element_at(result, at), test->data.present ? element_at(&test->data, at) : test->fill,
           (size_t)facts_of(result->dtype).bytes);
  }
}

strew_dtype member_type(const test_case *test) {
  if (!groups(test->function)) return test->data.dtype;
  return segments(test->function) && test->options.dtype ? test->options.dtype : test->values.dtype;
}

strew_dtype result_type(const test_case *test) {
  return segments(test->function) && rule_of(test->reduce).counts ? STREW_INT64 : member_type(test);
}

/* Takes every member to its tally, or copies it. Returns false if one does not fit its type. */
static bool take_members(const test_case *test, const walk *path, const array *updates,
                         const reduction_rule *rule, tally *tallies, verdict *out) {
  strew_dtype dtype = member_type(test);
  strew_dtype weighed = test->weights.present ? widened(dtype) : dtype;
  bool is_widened = has_sources(test->function) && widened(dtype) != dtype;
  bool include_self = writes(test->function) && !test->options.exclude_self;
  int group_axis = groups(test->function) ? first_indexed_axis(path) : 0;
  int64_t at[STREW_MAX_RANK] = {0};
  int64_t cell[STREW_MAX_RANK];
  for (bool more = shape_count(&path->space) > 0; more; more = advance(at, &path->space)) {
    unsigned char value[MAX_ELEMENT_BYTES];
    int64_t number = locate(test, path, at, cell);
    int64_t row = source_row(test, path, at);
    if (number == DROPPED || row == DROPPED) continue;
    const unsigned char *given = find_update(test, updates, row, at);
    if (!convert_element(dtype, value, updates->dtype, given)) return false;
    if (test->weights.present) weigh(test, at, value);
    if (test->options.skip_nan && is_nan_element(dtype, value)) continue;
    unsigned char *element = out->result.data + number * facts_of(out->result.dtype).bytes;
    tally *so_far = &tallies[number];
    out->computed[number] =
        rule->combine || test->weights.present || is_widened || dtype != updates->dtype;
    if (rule->combine) {
      if (include_self && so_far->count == 0) tally_add(so_far, dtype, rule, element, -1);
      tally_add(so_far, weighed, rule, value, at[group_axis]);
    } else if (rule->counts) {
      store_integer(STREW_INT64, element, ++so_far->count);
    } else if (so_far->count++ == 0 || !rule->keeps_first) {
      convert_element(dtype, element, weighed, value);
    }
  }
  return true;
}

static void run_scatter(const test_case *test, const walk *path, const array *updates,
                        verdict *out) {
  strew_dtype dtype = member_type(test);
  int64_t count = shape_count(&path->result);
  reduction_rule rule = rule_of(test->reduce), first_pass = rule_of(rule.centre);
  tally *tallies = must_allocate((size_t)count * sizeof *tallies);
  start_result(test, &out->result);
  if (rule.centre != STREW_ASSIGN) {
    take_members(test, path, updates, &first_pass, tallies, out);
    for (int64_t i = 0; i < count; i++) tally_centre(&tallies[i], dtype, &first_pass);
  }
  if (!take_members(test, path, updates, &rule, tallies, out)) out->status = STREW_ERROR_VALUE;
  for (int64_t i = 0; i < count && rule.combine; i++) {
    bool hit = tallies[i].count > 0;
    unsigned char *element = out->result.data + i * facts_of(dtype).bytes;
    if (hit) tally_store(&tallies[i], dtype, &rule, test->options.ddof, element);
    if (out->positions.present) {
      store_integer(STREW_INT64, out->positions.data + i * 8, hit ? tallies[i].winner : -1);
    }
  }
  free(tallies);
}

static bool converts(strew_dtype from, strew_dtype to) {
  type_facts a = facts_of(from), b = facts_of(to);
  if (a.kind >= KIND_OPAQUE || b.kind >= KIND_OPAQUE) return from == to;
  return is_exact(a) || a.kind <= b.kind;
}

static strew_status check_statistics(const test_case *test, const reduction_rule *rule) {
  const strew_options *options = &test->options;
  if (!segments(test->function)) {
    bool asks = rule->is_statistic || options->skip_nan || options->dtype || options->ddof;
    return asks ? STREW_ERROR_VALUE : STREW_OK;
  }
  if (options->ddof < 0 || (options->ddof > 0 && !rule->takes_ddof) ||
      (options->dtype && rule->counts)) {
    return STREW_ERROR_VALUE;
  }
  bool wrong = !converts(test->values.dtype, member_type(test)) ||
               (options->skip_nan && facts_of(test->values.dtype).kind == KIND_OPAQUE);
  return wrong ? STREW_ERROR_TYPE : STREW_OK;
}

static strew_status check_options_and_types(const test_case *test, strew_dtype dtype) {
  function f = test->function;
  type_kind kind = facts_of(dtype).kind;
  if (test->options.bounds > STREW_BOUNDS_DEFER || test->options.order > STREW_ORDER_ANY) {
    return STREW_ERROR_VALUE;
  }
  if (kind == KIND_INVALID) return STREW_ERROR_TYPE;
  if (reads(f)) return STREW_OK;
  reduction_rule rule = rule_of(maps_edges(f) ? STREW_ADD : test->reduce);
  if (rule.name == NULL || (locates(f) && !rule.has_positions)) {
    return STREW_ERROR_VALUE;
  }
  strew_status status = check_statistics(test, &rule);
  if (status != STREW_OK) return status;
  bool wrong = (test->values.dtype != dtype && !segments(f)) ||
               (test->weights.present && test->weights.dtype != dtype) ||
               !rule_takes(&rule, kind) || (f == CALL_SEGMENT_REDUCE_ARG && kind == KIND_COMPLEX) ||
               (on_graphs(f) && kind != KIND_FLOAT);
  return wrong ? STREW_ERROR_TYPE : STREW_OK;
}

/* A stride of 0 is the only way in which a generated output overlaps itself. */
static strew_status check_output(const array *out, strew_dtype dtype, const shape *result) {
  if (facts_of(out->dtype).kind == KIND_INVALID) return STREW_ERROR_TYPE;
  if (out->dtype != dtype || !same_shape(&out->shape, result)) return STREW_ERROR_VALUE;
  for (int d = 0; d < result->rank && shape_count(result) > 0; d++) {
    if (result->dims[d] > 1 && out->strides[d] == 0) return STREW_ERROR_VALUE;
  }
  return STREW_OK;
}

static array allocate_result(strew_dtype dtype, const shape *of) {
  size_t bytes = (size_t)(shape_count(of) * facts_of(dtype).bytes);
  return contiguous_array(must_allocate(bytes), dtype, of);
}

verdict reference_run(const test_case *test) {
  strew_dtype dtype = result_type(test);
  walk path;
  array updates = {0};
  verdict out = {.status = walk_create(&path, test)};
  if (out.status == STREW_OK) out.status = check_options_and_types(test, member_type(test));
  if (out.status == STREW_OK && !reads(test->function)) {
    out.status = walk_updates(&path, test, &updates);
  }
  if (out.status == STREW_OK) out.status = check_output(&test->out, dtype, &path.result);
  if (out.status == STREW_OK && test->positions.present) {
    out.status = check_output(&test->positions, STREW_INT64, &path.result);
  }
  out.bad_value = out.status == STREW_OK && has_bad_value(test, &path, &out.bad);
  if (out.bad_value) out.status = STREW_ERROR_INDEX;
  if (out.status == STREW_OK) {
    out.result = allocate_result(dtype, &path.result);
    out.computed = must_allocate((size_t)shape_count(&path.result));
    if (test->positions.present) out.positions = allocate_result(STREW_INT64, &path.result);
    if (reads(test->function)) {
      run_gather(test, &path, &out);
    } else if (maps_edges(test->function)) {
      start_result(test, &out.result);
      (test->function == CALL_EDGE_DOT ? run_edge_dot : run_softmax)(test, &path, &updates, &out);
    } else {
      run_scatter(test, &path, &updates, &out);
    }
  }
  walk_free(&path);
  return out;
}
