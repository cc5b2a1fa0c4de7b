/* A libFuzzer target: its bytes choose a path through the library and a call, valid or not. */
#include <stdio.h>
#include <stdlib.h>

#include "api/frontend.h"
#include "support/case.h"
#include "support/hooks.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
  static const int64_t thread_counts[] = {1, 2, 3, 7, 64};
  static const int64_t sizes[] = {30, 200, 200, 1500};
  choices stream = choices_from_bytes(bytes, count);
  hooks host;
  hooks_open(&host, PICK(&stream, thread_counts), TASKS_SHUFFLED);
  if (one_in(&stream, 8)) host.failing_allocation = host.allocations + 1 + choose(&stream, 8);
  strew_probe probe = {.miniature = !one_in(&stream, 8)};
  probe.force_isa = (strew_isa)choose(&stream, strew_best_isa() + 1);
  probe.force_strategy = strew_cpu_strategy_name((int)choose(&stream, cpu_strategy_count() + 1));
  test_case test;
  case_generate(&test, &stream, &(case_limits){.elements = PICK(&stream, sizes), .spoil_odds = 3});

  strew_set_probe(&probe);
  strew_status tolerated = host.failing_allocation > 0 ? STREW_ERROR_MEMORY : STREW_OK;
  strew_status status;
  bool right = case_check_tolerating(&test, host.context, &on_host, tolerated, &status);
  strew_set_probe(NULL);
  hooks_close(&host);
  if (!right || host.live_bytes != 0) {
    printf("  ran %s, %s, %d threads; %zu bytes leaked\n", probe.strategy, probe.isa,
           (int)probe.threads, host.live_bytes);
    case_print(&test);
    fflush(stdout);
    abort();
  }
  case_free(&test);
  return 0;
}
