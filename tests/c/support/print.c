#include <inttypes.h>
#include <stdio.h>

#include "support/reference.h"

static void print_tuple(int count, const int64_t *numbers) {
  printf("(");
  for (int i = 0; i < count; i++) printf("%s%" PRId64, i > 0 ? ", " : "", numbers[i]);
  printf(")");
}

static void print_first_values(const array *index) {
  int64_t at[STREW_MAX_RANK] = {0};
  int64_t count = shape_count(&index->shape);
  printf(":");
  for (int64_t i = 0; i < count && i < 12; i++, advance(at, &index->shape)) {
    printf(" %" PRId64, (int64_t)load_integer(index->dtype, element_at(index, at)));
  }
}

static void print_array(const test_case *test, const char *name, const array *operand,
                        bool is_index) {
  if (!operand->present) {
    if (is_index) printf("  %s: whole axis\n", name);
    return;
  }
  const buffer *home = &test->buffers[operand->buffer];
  printf("  %s: %s ", name, facts_of(operand->dtype).name);
  print_tuple(operand->shape.rank, operand->shape.dims);
  printf(" strides ");
  print_tuple(operand->shape.rank, operand->strides);
  if (operand->data != NULL) {
    printf(" at %td of buffer %d", operand->data - home->bytes, operand->buffer);
  }
  if (home->stays_on_host) printf(" (host)");
  if (is_index && is_exact(facts_of(operand->dtype))) print_first_values(operand);
  printf("\n");
}

static const char *name_in(const char *const *names, int count, unsigned value) {
  return value < (unsigned)count ? names[value] : "invalid";
}

void case_print(const test_case *test) {
  static const char *const functions[] = {
      "scatter",        "scatter_slices",  "index_put",      "scatter_nd",
      "put_along_axis", "gather",          "gather_slices",  "index_get",
      "gather_nd",      "take_along_axis", "segment_reduce", "segment_reduce_arg",
      "propagate",      "propagate_arg",   "edge_dot",       "segment_softmax"};
  static const char *const bounds[] = {"raise", "drop", "clip", "wrap", "defer"};
  static const char *const orders[] = {"exact", "any"};
  static const char *const destinations[] = {"separate out", "in place", "new result"};
  static const char *const plans[] = {"", ", plan", ", plan from offsets"};
  const char *reduction = rule_of(test->reduce).name;
  const strew_options *options = &test->options;
  printf("  %s %s, axis %" PRId64 ", %s, %s, %s%s%s%s%s%s%s\n", functions[test->function],
         reduction ? reduction : "invalid", test->axis,
         name_in(bounds, COUNT_OF(bounds), options->bounds),
         name_in(orders, COUNT_OF(orders), options->order), destinations[test->destination],
         plans[test->plan], options->exclude_self ? ", exclude_self" : "",
         options->forbid_negative ? ", forbid_negative" : "",
         options->index_axes_first ? ", index_axes_first" : "", test->has_fill ? ", fill" : "",
         test->spoiled ? ", spoiled" : "");
  if (groups(test->function) && test->size != STREW_DEFAULT_SIZE) {
    printf("  size: %" PRId64 "\n", test->size);
  }
  if (options->skip_nan || options->dtype || options->ddof) {
    printf("  skip_nan: %d, dtype: %d, ddof: %" PRId64 "\n", options->skip_nan, (int)options->dtype,
           options->ddof);
  }
  print_array(test, "data", &test->data, false);
  print_array(test, "values", &test->values, false);
  for (int i = 0; i < test->index_count; i++) print_array(test, "index", &test->indices[i], true);
  print_array(test, "offsets", &test->offsets, false);
  print_array(test, "weights", &test->weights, false);
  print_array(test, "out", &test->out, false);
  print_array(test, "positions", &test->positions, false);
  if (test->expected.bad_value) {
    const bad_index *bad = &test->expected.bad;
    printf("  first bad value: %" PRId64 " at ", (int64_t)bad->value);
    print_tuple(bad->position.rank, bad->position.dims);
    printf(" for length %" PRId64 "\n", bad->extent);
  }
}
