/* Seeded cases against the reference, on every strategy, instruction set and thread count. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "api/frontend.h"
#include "harness.h"
#include "support/case.h"
#include "support/hooks.h"

enum { MAX_STRATEGIES = 32, THREAD_COUNTS = 3, MAX_FAILURES = 8 };

typedef struct campaign {
  case_limits limits;
  bool miniature;
  hooks pools[THREAD_COUNTS];
  hooks borrowed[THREAD_COUNTS];
  int64_t runs[MAX_STRATEGIES][STREW_ISA_AVX512 + 1][THREAD_COUNTS];
  int64_t threaded_runs;
  int64_t calls;
  int64_t refused_cases;
  int failures;
} campaign;

static const char *const isa_names[] = {"", "baseline", "avx2", "avx512"};

static bool run_once(campaign *all, const test_case *test, int64_t seed, hooks *caller,
                     strew_probe *probe) {
  static const char *const orders[] = {"pool", "reversed", "shuffled"};
  char path[128];
  snprintf(path, sizeof path, "--seed %" PRId64 " (forced %s, %s, %d threads, %s)", seed,
           probe->force_strategy ? probe->force_strategy : "nothing", isa_names[probe->force_isa],
           (int)caller->threads, orders[caller->order]);
  note("%s", path);
  caller->shuffle = choices_from_seed((uint64_t)seed);
  size_t live_bytes = caller->live_bytes;
  strew_set_probe(probe);
  bool right = case_check(test, caller->context, &on_host);
  strew_set_probe(NULL);
  all->calls++;
  all->threaded_runs += probe->threads > 1;
  if (right && caller->live_bytes == live_bytes) return true;
  printf("  %s%s, ran %s\n", right ? "scratch leaked: " : "", path,
         probe->strategy ? probe->strategy : "nothing");
  case_print(test);
  return false;
}

/* `strategy` is -1 to let the library choose. Stops early if it cannot run this case. */
static bool run_strategy(campaign *all, const test_case *test, int64_t seed, int strategy) {
  const char *name = strategy < 0 ? NULL : strew_cpu_strategy_name(strategy);
  for (int t = THREAD_COUNTS - 1; t >= 0; t--) {
    for (strew_isa isa = strew_best_isa(); isa >= STREW_ISA_BASELINE; isa--) {
      hooks *caller = (seed + isa) % 4 == 0 ? &all->pools[t] : &all->borrowed[t];
      strew_probe probe = {.force_strategy = name, .force_isa = isa, .miniature = all->miniature};
      if (!run_once(all, test, seed, caller, &probe)) return false;
      if (name == NULL) continue;
      if (probe.strategy == NULL || strcmp(probe.strategy, name) != 0) return true;
      CHECK(strcmp(probe.isa, isa_names[isa]) == 0 && probe.threads <= caller->threads);
      all->runs[strategy][isa][t] += test->expected.status == STREW_OK;
    }
  }
  return true;
}

static seed_range run_campaign(campaign *all, int64_t count) {
  static const int64_t threads[THREAD_COUNTS] = {1, 2, 7};
  for (int t = 0; t < THREAD_COUNTS; t++) {
    hooks_open(&all->pools[t], threads[t], TASKS_ON_POOL);
    hooks_open(&all->borrowed[t], threads[t], t == 2 ? TASKS_SHUFFLED : TASKS_REVERSED);
  }
  CHECK(cpu_strategy_count() <= MAX_STRATEGIES);
  seed_range range = seeds(count);
  for (int64_t seed = range.first; seed < range.end; seed++) {
    note("--seed %" PRId64 " (generating)", seed);
    choices draws = choices_from_seed((uint64_t)seed);
    test_case test;
    case_generate(&test, &draws, &all->limits);
    all->refused_cases += test.expected.status != STREW_OK;
    bool right = true;
    for (int s = -1; right && s < cpu_strategy_count(); s++) {
      right = run_strategy(all, &test, seed, s);
    }
    all->failures += !right;
    CHECK(all->failures < MAX_FAILURES);
    case_free(&test);
  }
  for (int t = 0; t < THREAD_COUNTS; t++) {
    hooks_close(&all->pools[t]);
    hooks_close(&all->borrowed[t]);
  }
  note("%s", "(see above)");
  CHECK(all->failures == 0);
  count = range.end - range.first;
  printf("%" PRId64 " cases of up to %" PRId64 " elements (%" PRId64 " refused): %" PRId64
         " calls, %" PRId64 " threaded\n",
         count, all->limits.elements, all->refused_cases, all->calls, all->threaded_runs);
  return range;
}

TEST(compare_in_miniature) {
  static campaign all = {.limits = {.elements = 4000}, .miniature = true};
  seed_range range = run_campaign(&all, 8000);
  CHECK(all.threaded_runs >= quota(range, 2));
  for (int s = 0; s < cpu_strategy_count(); s++) {
    note("%s ran too seldom", strew_cpu_strategy_name(s));
    printf("  %s took %" PRId64 "\n", strew_cpu_strategy_name(s),
           all.runs[s][STREW_ISA_BASELINE][THREAD_COUNTS - 1]);
    for (strew_isa isa = STREW_ISA_BASELINE; isa <= strew_best_isa(); isa++) {
      for (int t = 0; t < THREAD_COUNTS; t++) CHECK(all.runs[s][isa][t] >= quota(range, 200));
    }
  }
}

TEST(compare_statistics) {
  static campaign all = {.limits = {.elements = 2000, .statistics = true}, .miniature = true};
  seed_range range = run_campaign(&all, 2000);
  CHECK(all.threaded_runs >= quota(range, 2));
}

TEST(compare_statistics_full_size) {
  static campaign all = {.limits = {.elements = 200000, .large = true, .statistics = true}};
  run_campaign(&all, 20);
}

TEST(compare_statistics_invalid) {
  static campaign all = {.limits = {.elements = 60, .statistics = true, .spoil_odds = 1},
                         .miniature = true};
  seed_range range = run_campaign(&all, 1000);
  CHECK(all.refused_cases >= quota(range, 3));
}

TEST(compare_small) {
  static campaign all = {.limits = {.elements = 1000}};
  run_campaign(&all, 3000);
}

TEST(compare_full_size) {
  static campaign all = {.limits = {.elements = 600000, .large = true}};
  seed_range range = run_campaign(&all, 30);
  CHECK(all.threaded_runs >= quota(range, 2));
}

TEST(compare_invalid) {
  static campaign all = {.limits = {.elements = 60, .spoil_odds = 1}, .miniature = true};
  seed_range range = run_campaign(&all, 6000);
  CHECK(all.refused_cases >= quota(range, 3));
}
