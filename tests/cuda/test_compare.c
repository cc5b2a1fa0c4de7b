/* Seeded cases against the reference, on every strategy. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "support.h"

static const char *const strategies[] = {"gather", "store",         "planned", "winner", "atomic",
                                         "lanes",  "vector_atomic", "tiles",   "sorted"};

typedef struct campaign {
  case_limits limits;
  bool miniature;
  lender lender;
  int64_t runs[COUNT_OF(strategies)];
  int64_t calls;
  int64_t refused_cases;
} campaign;

static bool ran(const strew_probe *probe, const char *name) {
  return probe->strategy && strcmp(probe->strategy, name) == 0;
}

/* Half of the seeds take their scratch from the back end's own allocator, and half defer. */
static strew_probe run_once(campaign *all, const test_case *test, int64_t seed,
                            const char *forced) {
  note("--seed %" PRId64 " (forced %s)", seed, forced ? forced : "nothing");
  strew_probe probe = {.force_strategy = forced, .miniature = all->miniature};
  placement where = on_device();
  where.defers = seed / 2 % 2;
  strew_set_probe(&probe);
  bool right = case_check(test, seed % 2 ? all->lender.context : NULL, &where);
  strew_set_probe(NULL);
  if (!right) {
    printf("  ran %s\n", probe.strategy ? probe.strategy : "nothing");
    case_print(test);
  }
  CHECK(right && all->lender.live_bytes == 0);
  all->calls++;
  for (int s = 0; s < COUNT_OF(strategies); s++) {
    all->runs[s] += ran(&probe, strategies[s]) && test->expected.status == STREW_OK;
  }
  return probe;
}

static int64_t run_campaign(campaign *all, int64_t count) {
  /* These two are chosen wherever they can run, so forcing them would only repeat a call. */
  enum { FIRST_WORTH_FORCING = 2 };
  lender_open(&all->lender);
  seed_range range = seeds(count);
  for (int64_t seed = range.first; seed < range.end; seed++) {
    choices draws = choices_from_seed((uint64_t)seed);
    test_case test;
    case_generate(&test, &draws, &all->limits);
    all->refused_cases += test.expected.status != STREW_OK;
    strew_probe chosen = run_once(all, &test, seed, NULL);
    bool has_choice = !ran(&chosen, "gather") && !ran(&chosen, "none");
    for (int s = FIRST_WORTH_FORCING; has_choice && s < COUNT_OF(strategies); s++) {
      if (!ran(&chosen, strategies[s])) run_once(all, &test, seed, strategies[s]);
    }
    case_free(&test);
  }
  lender_close(&all->lender);
  count = range.end - range.first;
  printf("%" PRId64 " cases of up to %" PRId64 " elements (%" PRId64 " refused): %" PRId64
         " calls\n",
         count, all->limits.elements, all->refused_cases, all->calls);
  return count;
}

TEST(compare_in_miniature) {
  campaign all = {.limits = {.elements = 600}, .miniature = true};
  int64_t count = run_campaign(&all, 6000);
  for (int s = 0; s < COUNT_OF(strategies); s++) {
    note("%s ran too seldom", strategies[s]);
    printf("  %s took %" PRId64 "\n", strategies[s], all.runs[s]);
    CHECK(all.runs[s] >= count / 2000);
  }
}

TEST(compare_statistics) {
  campaign all = {.limits = {.elements = 400, .statistics = true, .spoil_odds = 8},
                  .miniature = true};
  run_campaign(&all, 1000);
}

TEST(compare_small) {
  campaign all = {.limits = {.elements = 2000}};
  run_campaign(&all, 1000);
}

TEST(compare_large) {
  campaign all = {.limits = {.elements = 100000, .large = true}};
  run_campaign(&all, 20);
}

TEST(compare_invalid) {
  campaign all = {.limits = {.elements = 60, .spoil_odds = 1}, .miniature = true};
  int64_t count = run_campaign(&all, 1000);
  CHECK(all.refused_cases >= count / 4);
}

TEST(failed_allocations_change_nothing) {
  lender loans;
  lender_open(&loans);
  placement where = on_device();
  strew_probe probe = {.miniature = true};
  strew_set_probe(&probe);
  int64_t failures = 0;
  seed_range range = seeds(1000);
  for (int64_t seed = range.first; seed < range.end; seed++) {
    choices draws = choices_from_seed((uint64_t)seed);
    test_case test;
    case_generate(&test, &draws, &(case_limits){.elements = 200, .statistics = seed % 7 == 6});
    where.defers = seed % 2;
    loans.failing_allocation = 0;
    do {
      loans.allocations = 0;
      loans.failing_allocation++;
      note("--seed %" PRId64 " (allocation %" PRId64 ")", seed, loans.failing_allocation);
      strew_status status;
      CHECK(case_check_tolerating(&test, loans.context, &where, STREW_ERROR_MEMORY, &status));
      bool failed = loans.allocations >= loans.failing_allocation;
      CHECK(failed == (status == STREW_ERROR_MEMORY) && loans.live_bytes == 0);
      failures += failed;
    } while (loans.allocations >= loans.failing_allocation);
    case_free(&test);
  }
  printf("%" PRId64 " allocations failed\n", failures);
  CHECK(failures >= range.end - range.first);
  lender_close(&loans);
}
