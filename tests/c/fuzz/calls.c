/* A libFuzzer target: its bytes choose a path through the library and a call, valid or not. */
#include <stdio.h>
#include <stdlib.h>

#include "api/frontend.h"
#include "support/case.h"
#include "support/hooks.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
  static const int64_t thread_counts[] = {1, 2, 3, 7, 64};
  static const int64_t sizes[] = {30, 200, 200, 1500};
  choices draws = choices_from_bytes(bytes, count);
  hooks caller;
  hooks_open(&caller, PICK(&draws, thread_counts), TASKS_SHUFFLED);
  if (one_in(&draws, 8)) caller.failing_allocation = caller.allocations + 1 + choose(&draws, 8);
  strew_probe probe = {.miniature = !one_in(&draws, 8)};
  probe.force_isa = (strew_isa)choose(&draws, strew_best_isa() + 1);
  probe.force_strategy = strew_cpu_strategy_name((int)choose(&draws, cpu_strategy_count() + 1));
  test_case test;
  case_limits limits = {.elements = PICK(&draws, sizes), .spoil_odds = 3};
  limits.statistics = one_in(&draws, 5);
  case_generate(&test, &draws, &limits);

  strew_set_probe(&probe);
  strew_status tolerated = caller.failing_allocation > 0 ? STREW_ERROR_MEMORY : STREW_OK;
  strew_status status;
  bool right = case_check_tolerating(&test, caller.context, &on_host, tolerated, &status);
  strew_set_probe(NULL);
  hooks_close(&caller);
  if (!right || caller.live_bytes != 0) {
    printf("  ran %s, %s, %d threads; %zu bytes leaked\n", probe.strategy, probe.isa,
           (int)probe.threads, caller.live_bytes);
    case_print(&test);
    fflush(stdout);
    abort();
  }
  case_free(&test);
  return 0;
}
