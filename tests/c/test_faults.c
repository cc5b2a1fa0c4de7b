/* Calls that fail half-way, on every strategy. */
#include <stdio.h>

#include "helpers.h"

enum { MAX_STRATEGIES = 32 };

/* Forces a strategy on a sound case; false if it cannot run that case. */
static bool force(const test_case *test, hooks *caller, strew_probe *probe, int strategy) {
  *probe = (strew_probe){.force_strategy = strew_cpu_strategy_name(strategy), .miniature = true};
  strew_set_probe(probe);
  require_case(test, caller->context);
  return took(probe, strategy);
}

/* The other two take only masks or plans, which cannot hold a bad index. */
static bool takes_integers(int strategy) {
  const char *name = strew_cpu_strategy_name(strategy);
  return strcmp(name, "masked") != 0 && strcmp(name, "ranges") != 0;
}

/* A short run goes on until every strategy has had a case. */
static bool goes_on(seed_range range, int64_t seed, const int64_t *cases, bool with_masks) {
  bool lacks_one = false;
  for (int s = 0; s < cpu_strategy_count(); s++)
    lacks_one |= (with_masks || takes_integers(s)) && cases[s] == 0;
  return seed < range.end || (lacks_one && seed < range.full_end);
}

static int64_t fail_each_allocation(const test_case *test, hooks *caller) {
  size_t live_bytes = caller->live_bytes;
  for (int64_t n = 1;; n++) {
    caller->allocations = 0;
    caller->failing_allocation = n;
    strew_status status;
    bool right =
        case_check_tolerating(test, caller->context, &on_host, STREW_ERROR_MEMORY, &status);
    caller->failing_allocation = 0;
    if (!right) case_print(test);
    CHECK(right && caller->live_bytes == live_bytes);
    CHECK(status == (caller->allocations >= n ? STREW_ERROR_MEMORY : STREW_OK));
    if (status == STREW_OK) return n - 1;
  }
}

TEST(each_allocation_fails_in_turn) {
  int64_t cases[MAX_STRATEGIES] = {0};
  int64_t failures = 0;
  seed_range range = seeds(2000);
  for (int64_t seed = range.first; goes_on(range, seed, cases, true); seed++) {
    test_case test;
    seeded_case(&test, seed, 2000);
    hooks caller;
    hooks_open(&caller, seed % 2 == 0 ? 7 : 1, TASKS_SHUFFLED);
    for (int s = 0; s < cpu_strategy_count() && test.expected.status == STREW_OK; s++) {
      strew_probe probe;
      if (force(&test, &caller, &probe, s)) {
        failures += fail_each_allocation(&test, &caller);
        cases[s]++;
      }
      strew_set_probe(NULL);
    }
    hooks_close(&caller);
    CHECK(caller.live_bytes == 0);
    case_free(&test);
  }
  for (int s = 0; s < cpu_strategy_count(); s++) {
    note("%s ran too seldom", strew_cpu_strategy_name(s));
    CHECK(cases[s] >= quota(range, 200));
  }
  CHECK(failures >= quota(range, 2));
  printf("%d allocations failed\n", (int)failures);
}

static array *last_integer_index(test_case *test) {
  for (int i = test->index_count - 1; i >= 0; i--) {
    array *index = &test->indices[i];
    if (index->present && is_integer_type(index->dtype) && shape_count(&index->shape) > 0) {
      return index;
    }
  }
  return NULL;
}

/* `halves` is 0, 1 or 2: how far along every axis the bad value goes. */
static bool plant_bad_index(test_case *test, hooks *caller, array *index, int halves) {
  int64_t at[STREW_MAX_RANK];
  for (int d = 0; d < index->shape.rank; d++) at[d] = (index->shape.dims[d] - 1) * halves / 2;
  unsigned char *element = element_at(index, at);
  wide_int sound = load_integer(index->dtype, element);
  store_integer(index->dtype, element, largest_integer(index->dtype));
  case_judge(test);
  bool is_bad = test->expected.bad_value;
  require_case(test, caller->context);
  store_integer(index->dtype, element, sound);
  return is_bad;
}

TEST(a_bad_index_anywhere_changes_nothing) {
  int64_t planted[MAX_STRATEGIES] = {0};
  hooks caller;
  hooks_open(&caller, 7, TASKS_SHUFFLED);
  seed_range range = seeds(3000);
  for (int64_t seed = range.first; goes_on(range, seed, planted, false); seed++) {
    test_case test;
    seeded_case(&test, seed, 2000);
    array *index = last_integer_index(&test);
    bool seen = test.destination == (writes(test.function) ? OUT_IN_PLACE : OUT_SEPARATE);
    bool suits = seen && index != NULL && test.options.bounds == STREW_BOUNDS_RAISE &&
                 test.size != STREW_DEFAULT_SIZE && test.plan == PLAN_NONE &&
                 test.expected.status == STREW_OK;
    for (int s = 0; suits && s < cpu_strategy_count(); s++) {
      strew_probe probe;
      if (force(&test, &caller, &probe, s)) {
        for (int halves = 0; halves <= 2; halves++) {
          planted[s] += plant_bad_index(&test, &caller, index, halves);
        }
        case_judge(&test);
      }
      strew_set_probe(NULL);
    }
    case_free(&test);
  }
  hooks_close(&caller);
  CHECK(caller.live_bytes == 0);
  for (int s = 0; s < cpu_strategy_count(); s++) {
    note("%s ran too seldom", strew_cpu_strategy_name(s));
    CHECK(!takes_integers(s) || planted[s] >= quota(range, 500));
  }
}

/* `explain` rests on this. */
TEST(a_dry_run_reports_the_path_and_writes_nothing) {
  hooks caller;
  hooks_open(&caller, 7, TASKS_SHUFFLED);
  seed_range range = seeds(1000);
  for (int64_t seed = range.first; seed < range.end; seed++) {
    test_case test;
    seeded_case(&test, seed, 2000);
    strew_probe real = {.miniature = seed % 2 == 0};
    strew_probe dry = {.miniature = real.miniature, .dry_run = true};
    if (test.expected.status == STREW_OK && test.destination != OUT_NEW) {
      strew_set_probe(&real);
      require_case(&test, caller.context);
      for (int i = 0; i < test.buffer_count; i++) {
        buffer *home = &test.buffers[i];
        if (home->expected != NULL) memcpy(home->expected, home->bytes, home->size);
      }
      strew_set_probe(&dry);
      require_case(&test, caller.context);
      strew_set_probe(NULL);
      CHECK(strcmp(dry.strategy, real.strategy) == 0 && dry.threads == real.threads);
      CHECK(dry.scratch_bytes == real.scratch_bytes && dry.loop_count == real.loop_count);
    }
    case_free(&test);
  }
  hooks_close(&caller);
}
