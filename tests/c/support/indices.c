/* Index values and masks, in the distributions that make a chooser take different paths. */
#include "support/operands.h"

typedef enum index_pattern {
  INDEX_UNIFORM,
  INDEX_ASCENDING,
  INDEX_DESCENDING,
  INDEX_CLUSTERED,
  INDEX_HALF_HOT,
  INDEX_ALL_HOT,
  INDEX_SKEWED,
  INDEX_DISTINCT
} index_pattern;

typedef struct index_style {
  index_pattern pattern;
  uint64_t seed;
  int64_t count; /* of the values that are drawn apart */
  int64_t run;
  int64_t negative_odds;
  int64_t stray_odds;
} index_style;

static choices draws_for(const index_style *style, int64_t number) {
  choices mixer = choices_from_seed(style->seed ^ (uint64_t)number << 20);
  return choices_from_seed(choose_bits(&mixer));
}

static int64_t in_range(const index_style *style, choices *random, int64_t number, int64_t extent) {
  int64_t hot = (int64_t)(style->seed % (uint64_t)extent);
  int64_t run_start = number - number % style->run;
  switch (style->pattern) {
    case INDEX_ASCENDING:
      return run_start * extent / style->count;
    case INDEX_DESCENDING:
      return extent - 1 - run_start * extent / style->count;
    case INDEX_CLUSTERED: {
      choices shared = draws_for(style, run_start);
      return choose(&shared, extent);
    }
    case INDEX_HALF_HOT:
      return one_in(random, 2) ? hot : choose(random, extent);
    case INDEX_ALL_HOT:
      return hot;
    case INDEX_SKEWED:
      return choose(random, 1 + (extent >> choose(random, 12))) % extent;
    case INDEX_DISTINCT:
      return (hot + number * 1000003) % extent;
    default:
      return choose(random, extent);
  }
}

/* Just outside the axis, far outside it, or inside it once cut to 32 bits. */
static wide_int stray_value(choices *random, strew_dtype dtype, int64_t extent, bool modest) {
  int64_t near = choose(random, 2 * extent + 2);
  const wide_int out_of_range[] = {extent,
                                   -extent - 1,
                                   -1,
                                   extent + near,
                                   -extent - near,
                                   smallest_integer(dtype),
                                   largest_integer(dtype),
                                   largest_integer(dtype) - near,
                                   largest_integer(dtype) / 2 + 1,
                                   ((wide_int)1 << 32) + near / 2};
  wide_int value = out_of_range[choose(random, modest ? 6 : COUNT_OF(out_of_range))];
  return value < smallest_integer(dtype) ? extent : value;
}

static wide_int choose_index(const index_style *style, const index_recipe *recipe,
                             strew_dtype dtype, int64_t number, int64_t component) {
  int64_t extent = recipe->extents[component];
  choices random = draws_for(style, number + component * style->count);
  if (extent == 0 || one_in(&random, style->stray_odds)) {
    return stray_value(&random, dtype, extent, recipe->modest);
  }
  int64_t reach = extent > largest_integer(dtype) ? (int64_t)largest_integer(dtype) + 1 : extent;
  int64_t value = in_range(style, &random, number, reach);
  bool negative = one_in(&random, style->negative_odds);
  return negative && value - extent >= smallest_integer(dtype) ? value - extent : value;
}

static index_style choose_style(const test_case *test, choices *draws, const index_recipe *recipe) {
  static const int64_t odds[] = {0, 0, 0, 1000, 20, 2, 1};
  static const int64_t runs[] = {1, 1, 2, 5, 40, 300};
  bool raises = test->options.bounds == STREW_BOUNDS_RAISE;
  index_style style = {.count = 1, .seed = choices_branch(draws).state};
  style.pattern = one_in(draws, 4) ? INDEX_UNIFORM : (index_pattern)choose(draws, 8);
  style.run = PICK(draws, runs);
  if (recipe->ascending) {
    style.pattern = INDEX_ASCENDING;
    return style;
  }
  bool no_negatives = test->options.forbid_negative || recipe->modest;
  if (!raises || !no_negatives) style.negative_odds = PICK(draws, odds);
  if (!raises) style.stray_odds = PICK(draws, odds);
  return style;
}

/* Changes one value: the first, the last or any. */
static void disturb(choices *draws, const array *index, const index_recipe *recipe, bool stray) {
  int64_t at[STREW_MAX_RANK] = {0};
  int64_t where = choose(draws, 4);
  for (int d = 0; d < index->shape.rank; d++) {
    int64_t length = index->shape.dims[d];
    at[d] = where == 0 ? 0 : where == 1 ? length - 1 : choose(draws, length);
  }
  int64_t extent = recipe->extents[recipe->tuples ? at[index->shape.rank - 1] : 0];
  wide_int value = stray ? stray_value(draws, index->dtype, extent, recipe->modest)
                         : choose(draws, extent) & largest_integer(index->dtype);
  store_integer(index->dtype, element_at(index, at), value);
}

void fill_index(const test_case *test, choices *draws, const array *index,
                const index_recipe *recipe) {
  if (shape_count(&index->shape) == 0) return;
  index_style style = choose_style(test, draws, recipe);
  int axes = index->shape.rank - recipe->tuples;
  for (int d = 0; d < axes; d++) {
    if (!(recipe->constant >> d & 1)) style.count *= index->shape.dims[d];
  }
  int64_t at[STREW_MAX_RANK] = {0};
  do {
    int64_t number = 0;
    for (int d = 0; d < axes; d++) {
      if (!(recipe->constant >> d & 1)) number = number * index->shape.dims[d] + at[d];
    }
    int64_t component = recipe->tuples ? at[axes] : 0;
    store_integer(index->dtype, element_at(index, at),
                  choose_index(&style, recipe, index->dtype, number, component));
  } while (advance(at, &index->shape));
  if (recipe->ascending) return;
  if (one_in(draws, 4)) disturb(draws, index, recipe, false);
  if (one_in(draws, 14)) {
    for (int64_t left = 1 + choose(draws, 3); left > 0; left--) {
      disturb(draws, index, recipe, true);
    }
  }
}

void fill_mask(choices *draws, const array *mask, int64_t count) {
  static const int64_t runs[] = {1, 1, 1, 7, 100};
  int64_t run = PICK(draws, runs);
  bool unusual_truths = one_in(draws, 3);
  choices random = choices_branch(draws);
  int64_t at[STREW_MAX_RANK] = {0};
  bool truth = false;
  for (int64_t left = shape_count(&mask->shape); left > 0; left--) {
    if (left % run == 0 || count == 0 || count == left) truth = choose(&random, left) < count;
    *element_at(mask, at) =
        truth && unusual_truths ? (unsigned char)(1 + choose(&random, 255)) : truth;
    count -= truth;
    advance(at, &mask->shape);
  }
}
