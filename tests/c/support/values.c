/* Data and updates. Each style makes a different mistake show. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "support/operands.h"
#include "support/reference.h"

typedef enum value_style {
  VALUES_ORDINARY, /* inexact floats, whose result depends on the order */
  VALUES_TIES,     /* a few small integers, and both zeros */
  VALUES_EXTREME,  /* near overflow, or subnormal */
  VALUES_ANY_BITS,
  VALUES_UNITS /* 1 and -1, or i and -i, whose products are exact */
} value_style;

typedef struct value_recipe {
  value_style style;
  bool multiplied;      /* keep long products away from 0 and infinity */
  int64_t special_odds; /* 0 for none */
  bool unusual_truths;  /* a true bool may be any byte but 0 */
  int64_t truth_odds;
} value_recipe;

static double choose_sign(choices *random) { return one_in(random, 2) ? -1 : 1; }

static double choose_fraction(choices *random) {
  return ldexp((double)(choose_bits(random) >> 11), -53);
}

/* An infinity, a zero, or a quiet or signalling NaN with a payload; of either sign. */
static void store_special(choices *random, strew_dtype part, unsigned char *element) {
  store_real(part, element, one_in(random, 4) ? 0 : INFINITY);
  int bytes = facts_of(part).bytes;
  if (isinf(load_real(part, element)) && one_in(random, 2)) {
    element[0] |= (unsigned char)(1 + choose(random, 63));
    if (one_in(random, 2)) store_real(part, element, NAN);
  }
  if (one_in(random, 2)) element[bytes - 1] |= 0x80;
}

static double choose_extreme(choices *random, strew_dtype part) {
  double smallest = part == STREW_FLOAT16 ? 0x1p-14 : part == STREW_FLOAT64 ? DBL_MIN : FLT_MIN;
  double largest = part == STREW_FLOAT16 ? 65504 : part == STREW_FLOAT64 ? DBL_MAX : FLT_MAX;
  double scale = one_in(random, 16) ? largest : smallest;
  return scale * choose_fraction(random);
}

static void store_part(choices *random, const value_recipe *recipe, strew_dtype part,
                       unsigned char *element) {
  double size = 1;
  if (recipe->style == VALUES_TIES) size = (double)choose(random, 4);
  if (recipe->style == VALUES_EXTREME) size = choose_extreme(random, part);
  if (recipe->style == VALUES_ORDINARY) {
    size = choose_fraction(random);
    size = recipe->multiplied ? 0.9 + size / 5 : ldexp(size, (int)choose(random, 8) - 2);
  }
  store_real(part, element, size * choose_sign(random));
  if (one_in(random, recipe->special_odds)) store_special(random, part, element);
}

static wide_int choose_integer(choices *random, const value_recipe *recipe, strew_dtype dtype) {
  if (recipe->style == VALUES_TIES) return choose(random, 7) - 3;
  if (recipe->style == VALUES_EXTREME) {
    wide_int inward = choose(random, 3);
    return one_in(random, 4) ? smallest_integer(dtype) + inward : largest_integer(dtype) - inward;
  }
  return choose_bits(random) | recipe->multiplied;
}

static void store_value(choices *random, const value_recipe *recipe, strew_dtype dtype,
                        unsigned char *element) {
  type_facts type = facts_of(dtype);
  if (type.kind == KIND_BOOL) {
    bool truth = one_in(random, recipe->truth_odds) != recipe->multiplied;
    *element = truth && recipe->unusual_truths ? (unsigned char)(1 + choose(random, 255)) : truth;
  } else if (is_integer_type(dtype)) {
    store_integer(dtype, element, choose_integer(random, recipe, dtype));
  } else if (type.kind == KIND_OPAQUE || recipe->style == VALUES_ANY_BITS) {
    uint64_t bits[2];
    for (int i = 0; i < 2; i++) bits[i] = choose_bits(random);
    memcpy(element, bits, (size_t)type.bytes);
  } else {
    int half = type.bytes / 2;
    store_part(random, recipe, type.part, element);
    if (type.kind != KIND_COMPLEX) return;
    store_part(random, recipe, type.part, element + half);
    if (recipe->style == VALUES_UNITS) memset(element + half * choose(random, 2), 0, (size_t)half);
  }
}

static value_recipe choose_recipe(const test_case *test, choices *draws, strew_dtype dtype) {
  static const value_style styles[] = {VALUES_ORDINARY, VALUES_ORDINARY, VALUES_ORDINARY,
                                       VALUES_TIES,     VALUES_TIES,     VALUES_EXTREME,
                                       VALUES_ANY_BITS};
  static const int64_t special_odds[] = {0, 0, 0, 0, 1000, 50, 4, 1};
  static const int64_t truth_odds[] = {2, 2, 10, 500};
  type_kind kind = facts_of(dtype).kind;
  reduction_rule rule = rule_of(test->reduce);
  value_recipe recipe = {.multiplied = rule.multiplies};
  recipe.style = PICK(draws, styles);
  recipe.special_odds = PICK(draws, special_odds);
  if (kind == KIND_BOOL) {
    recipe.multiplied |= test->reduce == STREW_MIN;
    recipe.truth_odds = PICK(draws, truth_odds);
    recipe.unusual_truths = one_in(draws, 3);
  }
  bool reordered = test->options.order == STREW_ORDER_ANY &&
                   (kind == KIND_FLOAT || kind == KIND_COMPLEX) && !rule.selects;
  if (reordered) recipe.style = recipe.multiplied ? VALUES_UNITS : VALUES_TIES;
  if (reordered && recipe.multiplied && kind == KIND_COMPLEX) recipe.special_odds = 0;
  return recipe;
}

void fill_values(const test_case *test, choices *draws, const array *values) {
  value_recipe recipe = choose_recipe(test, draws, values->dtype);
  choices random = choices_branch(draws);
  int64_t at[STREW_MAX_RANK] = {0};
  for (bool more = shape_count(&values->shape) > 0; more; more = advance(at, &values->shape)) {
    store_value(&random, &recipe, values->dtype, element_at(values, at));
  }
}
