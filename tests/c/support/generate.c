/* Draws a whole case: function and options, target and indices, updates, then outputs. */
#include <stdlib.h>
#include <string.h>

#include "support/geometry.h"
#include "support/operands.h"
#include "support/reference.h"

static function choose_function(choices *draws, const case_limits *limits) {
  static const function favourites[] = {CALL_SCATTER, CALL_SCATTER_SLICES};
  if (limits->statistics) return one_in(draws, 6) ? CALL_SEGMENT_REDUCE_ARG : CALL_SEGMENT_REDUCE;
  return one_in(draws, 3) ? PICK(draws, favourites) : (function)choose(draws, CALL_KINDS);
}

strew_reduce choose_reduction(choices *draws, bool with_statistics) {
  int takes = 0;
  strew_reduce taken[64];
  for (int r = 0; r < reduction_count(); r++) {
    if (with_statistics || !rule_of((strew_reduce)r).is_statistic) taken[takes++] = (strew_reduce)r;
  }
  return taken[choose(draws, takes)];
}

static strew_dtype choose_type_and_reduction(test_case *test, choices *draws, bool statistics) {
  test->reduce = reads(test->function) ? STREW_ASSIGN : choose_reduction(draws, statistics);
  reduction_rule rule = rule_of(test->reduce);
  strew_dtype last = rule_takes(&rule, KIND_OPAQUE) ? STREW_BITS128 : STREW_COMPLEX128;
  if (maps_edges(test->function)) test->reduce = STREW_ADD;
  if (locates(test->function)) {
    test->reduce = one_in(draws, 2) ? STREW_MIN : STREW_MAX;
    last = STREW_FLOAT64;
  }
  if (on_graphs(test->function) ||
      (statistics && (!rule_takes(&rule, KIND_SIGNED) || one_in(draws, 3)))) {
    return (strew_dtype)(STREW_FLOAT16 + choose(draws, 4));
  }
  return one_in(draws, 6) ? STREW_FLOAT32 : (strew_dtype)(STREW_BOOL + choose(draws, last));
}

static void choose_options(test_case *test, choices *draws) {
  strew_options *options = &test->options;
  if (one_in(draws, 2)) options->bounds = (strew_bounds)choose(draws, 4);
  if (one_in(draws, 6)) options->order = STREW_ORDER_ANY;
  options->exclude_self = one_in(draws, 2);
  options->forbid_negative = one_in(draws, 4);
  options->index_axes_first = one_in(draws, 6);
  test->is_log = test->function == CALL_SEGMENT_SOFTMAX && one_in(draws, 3);
  test->has_fill = one_in(draws, 2);
  choices random = choices_branch(draws);
  for (int i = 0; test->has_fill && i < MAX_ELEMENT_BYTES; i++) {
    test->fill[i] = (unsigned char)choose(&random, 256);
  }
  test->destination = (destination)choose(draws, 3);
  if (test->destination == OUT_IN_PLACE && !writes(test->function))
    test->destination = OUT_SEPARATE;
}

/* Returns the type of `src`, given that of the members. Every device can widen, and no value then
 * fails to fit. */
static strew_dtype choose_statistics(test_case *test, choices *draws, strew_dtype dtype) {
  static const int64_t ddofs[] = {0, 0, 1, 1, 2, 7, INT64_MAX};
  reduction_rule rule = rule_of(test->reduce);
  test->options.skip_nan = facts_of(dtype).kind != KIND_OPAQUE && one_in(draws, 2);
  if (rule.takes_ddof) test->options.ddof = PICK(draws, ddofs);
  if (rule.counts || one_in(draws, 3)) return dtype;
  test->options.dtype = dtype;
  if (dtype == STREW_FLOAT32) return (strew_dtype)(STREW_FLOAT16 + choose(draws, 3));
  if (dtype == STREW_INT64) return (strew_dtype)(STREW_BOOL + choose(draws, STREW_UINT32));
  if (dtype == STREW_UINT64)
    return one_in(draws, 5) ? STREW_BOOL : (strew_dtype)(STREW_UINT8 + choose(draws, 4));
  if (dtype != STREW_FLOAT64) return dtype;
  /* Sums and products of any integers are not exact as floats, so their order would show. */
  if (test->options.order == STREW_ORDER_ANY || one_in(draws, 2)) return STREW_FLOAT32;
  return (strew_dtype)(STREW_BOOL + choose(draws, STREW_FLOAT64));
}

/* The shapes that the reference gives to the updates and the result; false if it refuses. */
static bool find_shapes(const test_case *test, shape *updates, shape *result) {
  walk path;
  bool valid = walk_create(&path, test) == STREW_OK;
  if (valid) {
    *updates = path.space;
    *result = path.result;
  }
  walk_free(&path);
  return valid;
}

static void add_updates(test_case *test, choices *draws, shape of) {
  if (one_in(draws, 10)) {
    of.rank = 0;
  } else if (test->function == CALL_SCATTER) {
    if (one_in(draws, 5)) of.dims[choose(draws, of.rank)] += 2;
  } else if (test->function != CALL_SCATTER_ND && one_in(draws, 5)) {
    of = choose_narrower(draws, &of);
  }
  test->values = add_array(test, draws, test->data.dtype, &of, LAYOUT_INPUT, 0);
  fill_values(test, draws, &test->values);
}

static void leave_scalars_on_host(test_case *test, choices *draws) {
  if (writes(test->function) && shape_count(&test->values.shape) == 1) {
    test->buffers[test->values.buffer].stays_on_host = one_in(draws, 2);
  }
  for (int i = 0; i < test->index_count; i++) {
    const array *index = &test->indices[i];
    if (index->present && index->shape.rank == 0) {
      test->buffers[index->buffer].stays_on_host = one_in(draws, 2);
    }
  }
}

static void overlap_an_input(test_case *test, choices *draws) {
  bool in_place = test->destination == OUT_IN_PLACE;
  array *index = &test->indices[choose(draws, test->index_count)];
  array *inputs[] = {&test->data, &test->values, &test->values, index, &test->weights};
  array *input = PICK(draws, inputs);
  array *output = test->positions.present && one_in(draws, 2) ? &test->positions : &test->out;
  /* In place, the overlap replaces the data with values that no longer sum exactly. */
  if (in_place && (input == &test->data || test->options.order == STREW_ORDER_ANY)) return;
  if (input->present) overlap_arrays(test, draws, output, input);
  if (in_place) test->data = test->out;
}

static void add_outputs(test_case *test, choices *draws, const shape *result) {
  strew_dtype dtype = result_type(test);
  layout_freedom freedom = test->destination == OUT_NEW ? LAYOUT_CONTIGUOUS : LAYOUT_OUTPUT;
  test->out = test->destination == OUT_IN_PLACE ? test->data
                                                : add_array(test, draws, dtype, result, freedom, 0);
  if (locates(test->function)) {
    test->positions = add_array(test, draws, STREW_INT64, result, freedom, 0);
  }
  if (test->destination != OUT_NEW && one_in(draws, 6)) overlap_an_input(test, draws);
}

void case_generate(test_case *test, choices *draws, const case_limits *limits) {
  *test = (test_case){.function = choose_function(draws, limits)};
  bool spoils = one_in(draws, limits->spoil_odds);
  strew_dtype dtype = choose_type_and_reduction(test, draws, limits->statistics);
  /* A case may go on to get a fault of its own, and with two the status would be open. */
  reduction_rule rule = rule_of(test->reduce);
  if (!rule_takes(&rule, facts_of(dtype).kind)) test->reduce = STREW_ADD;
  choose_options(test, draws);
  if (spoils || maps_edges(test->function)) test->options.order = STREW_ORDER_EXACT;
  strew_dtype src_type = limits->statistics ? choose_statistics(test, draws, dtype) : dtype;
  if (!spoils) dtype = src_type; /* Spoiling takes the `dtype` option away. */
  add_target_and_indices(test, draws, limits, dtype);

  shape updates = {0};
  shape result = test->data.shape;
  bool is_sound = find_shapes(test, &updates, &result);
  if (writes(test->function)) add_updates(test, draws, updates);
  /* The rules do not say which of two faults is reported, so a case gets only one. */
  test->spoiled = spoils && is_sound && test->plan == PLAN_NONE;
  bool spoils_out = test->spoiled && test->destination == OUT_SEPARATE && one_in(draws, 2);
  if (test->spoiled && !spoils_out) {
    spoil_inputs(test, draws, limits->statistics);
    find_shapes(test, &updates, &result);
  }
  leave_scalars_on_host(test, draws);
  add_outputs(test, draws, &result);
  if (spoils_out) {
    spoil_array(test->positions.present && one_in(draws, 2) ? &test->positions : &test->out, draws);
  }
  case_judge(test);
}

static void expect_output(test_case *test, const array *out, const array *result) {
  buffer *home = &test->buffers[out->buffer];
  home->expected = memcpy(must_allocate(home->size), home->bytes, home->size);
  int64_t at[STREW_MAX_RANK] = {0};
  for (bool more = shape_count(&out->shape) > 0; more; more = advance(at, &out->shape)) {
    memcpy(home->expected + (element_at(out, at) - home->bytes), element_at(result, at),
           (size_t)facts_of(out->dtype).bytes);
  }
}

static void forget_verdict(test_case *test) {
  for (int i = 0; i < test->buffer_count; i++) {
    free(test->buffers[i].expected);
    test->buffers[i].expected = NULL;
  }
  free(test->expected.result.data);
  free(test->expected.positions.data);
  free(test->expected.computed);
}

void case_judge(test_case *test) {
  forget_verdict(test);
  test->expected = reference_run(test);
  if (test->expected.status != STREW_OK) return;
  expect_output(test, &test->out, &test->expected.result);
  if (test->positions.present) expect_output(test, &test->positions, &test->expected.positions);
}

void case_free(test_case *test) {
  forget_verdict(test);
  for (int i = 0; i < test->buffer_count; i++) free(test->buffers[i].bytes);
}
