/* Indices of several chunks, against the CPU. The generated cases seldom have so many entries, or
 * bins that take more than one batch. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

typedef enum spread { EVEN, HALF_ON_ONE, ASCENDING, FEW_FAR_APART, SPREADS } spread;

typedef struct trial {
  const char *strategy;
  int64_t lanes, size, count;
  spread spread;
  strew_dtype dtype;
  strew_reduce reduce;
  strew_options options;
  bool in_place;
  bool has_bad_values;
} trial;

static int64_t draw_index(choices *draws, const trial *t, int64_t i) {
  if (t->has_bad_values && (i == t->count - 2 || one_in(draws, 5000))) return t->size + i;
  if (t->spread == HALF_ON_ONE && one_in(draws, 2)) return t->size - 1;
  if (t->spread == ASCENDING) return i * t->size / t->count;
  if (t->spread == FEW_FAR_APART) return (choose(draws, 4) << 14) % t->size;
  return choose(draws, t->size);
}

static strew_tensor random_reals(choices *draws, strew_dtype dtype, const int64_t *dims) {
  int64_t bytes = facts_of(dtype).bytes;
  char *elements = must_allocate((size_t)(dims[0] * dims[1] * bytes));
  for (int64_t i = 0; i < dims[0] * dims[1]; i++) {
    store_real(dtype, elements + i * bytes, (double)choose(draws, 1 << 30) / (1 << 30) - 0.5);
  }
  return (strew_tensor){.data = elements, .dtype = dtype, .rank = 2, .shape = dims};
}

/* The operands are out, data, index and src. */
static strew_status scatter(const trial *t, const strew_tensor *operands) {
  const strew_tensor *data = &operands[t->in_place ? 0 : 1];
  strew_status status = strew_scatter(NULL, &operands[0], data, &operands[2], &operands[3], 1,
                                      t->reduce, &t->options);
  return status ? status : strew_check();
}

static void compare_with_cpu(const trial *t, choices *draws) {
  note("%s: %" PRId64 " lanes of %" PRId64 " into %" PRId64 ", spread %d, %s, reduction %d",
       t->strategy, t->lanes, t->count, t->size, (int)t->spread, facts_of(t->dtype).name,
       (int)t->reduce);
  const int64_t data_shape[] = {t->lanes, t->size}, src_shape[] = {t->lanes, t->count};
  int64_t *index = must_allocate((size_t)(t->lanes * t->count) * sizeof *index);
  for (int64_t i = 0; i < t->lanes * t->count; i++) index[i] = draw_index(draws, t, i % t->count);
  strew_tensor here[] = {random_reals(draws, t->dtype, data_shape),
                         random_reals(draws, t->dtype, data_shape),
                         {.data = index, .dtype = STREW_INT64, .rank = 2, .shape = src_shape},
                         random_reals(draws, t->dtype, src_shape)};
  strew_tensor there[COUNT_OF(here)];
  for (int i = 0; i < COUNT_OF(here); i++) there[i] = to_device(here[i]);

  strew_status expected = scatter(t, here);
  char *message = strdup(strew_error_message());
  strew_probe probe = {.force_strategy = t->strategy};
  strew_set_probe(&probe);
  CHECK(scatter(t, there) == expected && strcmp(strew_error_message(), message) == 0);
  strew_set_probe(NULL);
  CHECK(strcmp(probe.strategy, t->strategy) == 0 && holds(there[0], here[0].data));

  free(message);
  for (int i = 0; i < COUNT_OF(here); i++) {
    device_free(there[i].data);
    free(here[i].data);
  }
}

static void compare_each_spread(trial t, choices *draws) {
  static const strew_reduce reductions[] = {STREW_ADD, STREW_MEAN, STREW_ASSIGN};
  static const strew_bounds modes[] = {STREW_BOUNDS_DEFER, STREW_BOUNDS_DROP, STREW_BOUNDS_RAISE};
  for (t.spread = EVEN; t.spread < SPREADS; t.spread++) {
    t.dtype = (strew_dtype)(STREW_FLOAT16 + choose(draws, 4));
    t.reduce = reductions[choose(draws, COUNT_OF(reductions))];
    t.options = (strew_options){.bounds = modes[choose(draws, COUNT_OF(modes))],
                                .exclude_self = one_in(draws, 2),
                                .stream = device_stream()};
    t.in_place = one_in(draws, 2);
    t.has_bad_values = t.options.bounds == STREW_BOUNDS_DROP || one_in(draws, 4);
    compare_with_cpu(&t, draws);
  }
}

TEST(bins_of_every_spread) {
  static const int64_t shapes[][3] = {{1, 1, 4097},     {1, 4000, 4096}, {1, 700, 12289},
                                      {1, 70001, 9000}, {3, 900, 8200},  {50, 300, 210}};
  seed_range range = seeds(4);
  for (int64_t seed = range.first; seed < range.end; seed++) {
    choices draws = choices_from_seed((uint64_t)seed);
    for (int s = 0; s < COUNT_OF(shapes); s++) {
      trial t = {
          .strategy = "tiles", .lanes = shapes[s][0], .size = shapes[s][1], .count = shapes[s][2]};
      compare_each_spread(t, &draws);
      t.strategy = "sorted";
      compare_each_spread(t, &draws);
    }
  }
}

TEST(bins_of_many_keys_take_several_passes) {
  choices draws = choices_from_seed(1);
  compare_each_spread((trial){.strategy = "sorted", .lanes = 1, .size = 300000, .count = 9000},
                      &draws);
}

TEST(bins_of_more_chunks_than_threads) {
  choices draws = choices_from_seed(2);
  trial t = {"tiles",     1,
             3000,        (1 << 21) + 5000,
             HALF_ON_ONE, STREW_FLOAT32,
             STREW_ADD,   {.bounds = STREW_BOUNDS_DEFER, .stream = device_stream()},
             true,        false};
  compare_with_cpu(&t, &draws);
}
