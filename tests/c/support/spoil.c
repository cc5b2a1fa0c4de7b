/* Turns valid calls into ones that are probably invalid. The reference says which. */
#include "support/operands.h"
#include "support/reference.h"

/* Any type that is no wider. An index never gets another integer type, since its values could
 * then ask for a result of any size. */
static void spoil_type(array *operand, choices *draws) {
  strew_dtype dtype = (strew_dtype)choose(draws, STREW_PLAN + 2);
  bool reinterprets = is_integer_type(dtype) && is_integer_type(operand->dtype);
  if (facts_of(dtype).bytes > facts_of(operand->dtype).bytes || reinterprets ||
      dtype == STREW_PLAN) {
    dtype = STREW_BITS8;
  }
  operand->dtype = dtype;
}

void spoil_array(array *operand, choices *draws) {
  shape *of = &operand->shape;
  int axis = (int)choose(draws, of->rank);
  int64_t change = choose(draws, 7);
  bool has_axis = of->rank > 0 && shape_count(of) > 0;
  operand->implicit_strides = false;
  if (change == 0) {
    spoil_type(operand, draws);
  } else if (change == 1 || !has_axis) {
    operand->strides[of->rank] = 0;
    shape_append(of, 1 + choose(draws, 2));
  } else if (change == 2) {
    of->rank--;
  } else if (change == 3) {
    of->dims[axis]--;
  } else if (change == 4) {
    of->dims[axis] = choose(draws, 2);
  } else {
    of->dims[axis] += change == 5;
    operand->strides[axis] = 0;
  }
}

void spoil_inputs(test_case *test, choices *draws, bool statistics) {
  static const int64_t axes[] = {-5, -3, -2, -1, 0, 1, 2, 3, 4, INT64_MIN, INT64_MAX, 1LL << 32};
  array *index = &test->indices[choose(draws, test->index_count)];
  array *operands[] = {&test->data, &test->values, index, index, &test->weights};
  array *operand = PICK(draws, operands);
  /* With another type or reduction, these could be a second fault. */
  test->options.dtype = 0;
  test->options.ddof = 0;
  if (operand->present && !one_in(draws, 4)) {
    spoil_array(operand, draws);
    return;
  }
  /* Only segment_reduce would take a statistic for valid. */
  bool stays_plain = segments(test->function) && !statistics;
  switch (choose(draws, 7)) {
    case 0:
      test->reduce = (strew_reduce)choose(draws, reduction_count() + 2);
      if (test->function == CALL_SEGMENT_REDUCE_ARG && rule_of(test->reduce).refused_kinds) {
        test->reduce = STREW_ADD; /* Otherwise the call could have two faults. */
      }
      if (stays_plain && rule_of(test->reduce).is_statistic) test->reduce = STREW_ADD;
      break;
    case 1:
      test->options.bounds = (strew_bounds)(5 + choose(draws, 3));
      break;
    case 2:
      test->options.order = (strew_order)2;
      break;
    case 3:
      test->size = choose(draws, 5) - 2;
      break;
    case 4:
      test->options.ddof = choose(draws, 3) - 1;
      test->options.skip_nan = one_in(draws, 2) && test->options.ddof == 0 && !stays_plain;
      break;
    default:
      test->axis = PICK(draws, axes);
  }
}
