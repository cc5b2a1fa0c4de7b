/* The back end's C interface, where exceptions turn into statuses. */
#include <cstdio>
#include <new>

#include "core/cuda_entry.h"
#include "cuda/mask.h"
#include "cuda/move.h"
#include "cuda/plan.h"
#include "cuda/strategies.h"

namespace strew {
namespace {

template <class Step>
strew_status status_of(char *message, Step step) noexcept {
  try {
    step();
    return STREW_OK;
  } catch (const Failure &failure) {
    return failure.status;
  } catch (const std::bad_alloc &) {
    std::snprintf(message, STREW_MESSAGE_BYTES, "out of host memory");
    return STREW_ERROR_MEMORY;
  }
}

template <class Step>
strew_status on_device(const strew_env *site, Step step) noexcept {
  return status_of(site->message, [&] {
    Call call(*site);
    step(call);
  });
}

strew_status allocate_step(strew_env *site, size_t bytes, void **memory) {
  return on_device(site, [&](Call &call) { *memory = allocate_block(call.site, bytes).memory; });
}

void release_step(strew_env *site, void *memory, size_t bytes) {
  /* The call may have a message already, and this must not replace it. */
  char ignored[STREW_MESSAGE_BYTES];
  strew_env quiet = *site;
  quiet.message = ignored;
  on_device(&quiet, [&](Call &call) { release_block(call.site, {memory, bytes}); });
}

strew_status copy_step(strew_env *site, const strew_view *to, const strew_view *from) {
  return on_device(site, [&](Call &call) { copy(call, *to, *from); });
}

strew_status run_step(strew_env *site, strew_problem *problem) {
  return on_device(site, [&](Call &call) { run(call, *problem); });
}

strew_status find_bad_index_step(strew_env *site, const strew_term *term, strew_bad_index *bad) {
  return on_device(site, [&](Call &call) { *bad = find_bad_index(call, *term); });
}

strew_status count_mask_step(strew_env *site, const strew_view *mask, int64_t *count) {
  return on_device(site, [&](Call &call) { *count = count_mask(call, *mask); });
}

strew_status index_end_step(strew_env *site, const strew_view *index, int64_t *end) {
  return on_device(site, [&](Call &call) { *end = index_end(call, *index); });
}

strew_status plan_index_step(strew_env *site, const strew_term *term, strew_plan *plan) {
  return on_device(site, [&](Call &call) { plan_index(call, *term, *plan); });
}

strew_status plan_offsets_step(strew_env *site, const strew_view *offsets, strew_plan *plan) {
  return on_device(site, [&](Call &call) { plan_offsets(call, *offsets, *plan); });
}

/* It fails only if the device is gone, and the memory with it. */
void free_plan_step(strew_plan *plan) {
  char ignored[STREW_MESSAGE_BYTES];
  status_of(ignored, [&] { free_plan(*plan); });
}

strew_status require_device_step(strew_env *site) {
  return status_of(site->message, [&] { platform::require_device(*site); });
}

} // namespace
} // namespace strew

extern "C" __attribute__((visibility("default"))) const strew_cuda_entry strew_cuda_library = {
    {
        STREW_VERSION,
        strew::allocate_step,
        strew::release_step,
        strew::copy_step,
        strew::run_step,
        strew::find_bad_index_step,
        strew::count_mask_step,
        strew::index_end_step,
        strew::plan_index_step,
        strew::plan_offsets_step,
        strew::free_plan_step,
        strew::platform::release_idle_memory,
    },
    strew::require_device_step,
};
