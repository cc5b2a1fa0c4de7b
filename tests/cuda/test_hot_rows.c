/* Long groups, which the generated cases seldom have, against the CPU. Their lengths fall on each
 * side of a buffer of shared memory, and of a node in the tree of partial results. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

static const int64_t lengths[] = {0, 1, 127, 128, 129, 255, 256, 257, 511, 512, 513, 1024, 1571};
enum { GROUPS = COUNT_OF(lengths) + 1 };

typedef struct trial {
  strew_dtype dtype;
  strew_reduce reduce;
  int64_t width;
  int64_t last_length;
  bool exclude_self;
  bool planned;
  bool any_order;
} trial;

static int64_t *shuffled_index(choices *draws, int64_t last_length, int64_t *count) {
  *count = last_length;
  for (int g = 0; g < COUNT_OF(lengths); g++) *count += lengths[g];
  int64_t *index = must_allocate((size_t)*count * sizeof *index);
  for (int64_t g = 0, filled = 0; g < GROUPS; g++) {
    for (int64_t n = g < COUNT_OF(lengths) ? lengths[g] : last_length; n > 0; n--) {
      int64_t place = choose(draws, ++filled);
      index[filled - 1] = index[place];
      index[place] = g;
    }
  }
  return index;
}

/* Floats are near 1 for a product, so that it stays finite, and coarse if any order must give the
 * same sum. Integers are odd, so that a product is never 0. */
static void *random_elements(choices *draws, const trial *t, int64_t count) {
  type_facts type = facts_of(t->dtype);
  int64_t part_bytes = facts_of(type.part).bytes, parts = type.bytes / part_bytes;
  char *elements = must_allocate((size_t)(count * type.bytes));
  for (int64_t i = 0; i < count * parts; i++) {
    int64_t levels = t->any_order ? 16 : 1 << 30;
    double noise = (double)choose(draws, levels) / (double)levels - 0.5;
    if (type.kind == KIND_FLOAT || type.kind == KIND_COMPLEX) {
      double factor = (i % parts == 0) + noise / 64;
      store_real(type.part, elements + i * part_bytes, t->reduce == STREW_MUL ? factor : noise);
    } else {
      store_integer(t->dtype, elements + i * part_bytes, choose_bits(draws) | 1);
    }
  }
  return elements;
}

/* Returns the strategy that the device took. */
static const char *compare_with_cpu(const trial *t, choices *draws) {
  note("%s, reduction %d, width %" PRId64 ", exclude_self %d, planned %d", facts_of(t->dtype).name,
       (int)t->reduce, t->width, t->exclude_self, t->planned);
  int64_t count;
  int64_t *positions = shuffled_index(draws, t->last_length, &count);
  const int64_t data_shape[] = {GROUPS, t->width}, src_shape[] = {count, t->width};
  strew_tensor index = {.data = positions, .dtype = STREW_INT64, .rank = 1, .shape = &count};
  strew_tensor data = {.dtype = t->dtype, .rank = 2, .shape = data_shape};
  strew_tensor src = {.dtype = t->dtype, .rank = 2, .shape = src_shape};
  data.data = random_elements(draws, t, GROUPS * t->width);
  src.data = random_elements(draws, t, count * t->width);
  strew_tensor there[] = {to_device(data), to_device(index), to_device(src)};

  strew_options options = {.exclude_self = t->exclude_self, .stream = device_stream()};
  if (t->any_order) options.order = STREW_ORDER_ANY;
  strew_plan *plan = NULL;
  if (t->planned) CHECK(strew_plan_create(NULL, &there[1], GROUPS, &options, &plan) == STREW_OK);
  strew_probe probe = {0};
  strew_set_probe(&probe);
  CHECK(strew_scatter_slices(NULL, &there[0], &there[0], plan ? strew_plan_index(plan) : &there[1],
                             &there[2], 0, t->reduce, &options) == STREW_OK);
  strew_set_probe(NULL);
  CHECK(strew_scatter_slices(NULL, &data, &data, &index, &src, 0, t->reduce, &options) == STREW_OK);
  CHECK(holds(there[0], data.data));

  strew_plan_destroy(plan);
  for (int i = 0; i < COUNT_OF(there); i++) device_free(there[i].data);
  free(data.data);
  free(src.data);
  free(positions);
  return probe.strategy;
}

TEST(hot_rows_of_every_type) {
  static const int64_t widths[] = {1, 9, 16};
  choices draws = choices_from_seed(1);
  for (strew_dtype dtype = STREW_BOOL; dtype <= STREW_COMPLEX128; dtype++) {
    for (strew_reduce reduce = STREW_ASSIGN; reduce <= STREW_MEAN; reduce++) {
      for (int w = 0; w < COUNT_OF(widths); w++) {
        trial t = {.dtype = dtype, .reduce = reduce, .width = widths[w], .last_length = 2048};
        t.exclude_self = one_in(&draws, 2);
        t.planned = one_in(&draws, 2);
        compare_with_cpu(&t, &draws);
      }
    }
  }
}

TEST(hot_row_with_most_updates) {
  static const struct {
    const char *strategy;
    trial trial;
  } trials[] = {
      {"sorted", {STREW_FLOAT32, STREW_ADD, 4, .exclude_self = true}},
      {"planned", {STREW_FLOAT32, STREW_MAX, 4, .planned = true}},
      {"atomic", {STREW_FLOAT32, STREW_MAX, 1, .exclude_self = true}},
      {"atomic", {STREW_INT64, STREW_ADD, .width = 1}},
      {"sorted", {STREW_INT16, STREW_MEAN, .width = 3}},
      {"sorted", {STREW_COMPLEX64, STREW_MIN, .width = 2}},
      {"winner", {STREW_FLOAT16, STREW_ASSIGN, .width = 2}},
      {"vector_atomic", {STREW_FLOAT32, STREW_ADD, 8, .any_order = true}},
      {"vector_atomic", {STREW_FLOAT32, STREW_ADD, 4, .exclude_self = true, .any_order = true}},
      {"atomic", {STREW_FLOAT64, STREW_ADD, 3, .any_order = true}},
      {"sorted", {STREW_BFLOAT16, STREW_MEAN, 8, .any_order = true}},
  };
  choices draws = choices_from_seed(2);
  for (int i = 0; i < COUNT_OF(trials); i++) {
    trial t = trials[i].trial;
    t.last_length = 70000;
    CHECK(strcmp(compare_with_cpu(&t, &draws), trials[i].strategy) == 0);
  }
}
