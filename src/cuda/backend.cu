/* The back end's C interface, where exceptions turn into statuses. */
#include <cstdio>
#include <new>

#include "core/cuda_entry.h"
#include "cuda/choose.h"
#include "cuda/edges.h"
#include "cuda/exec/commit.h"
#include "cuda/exec/copy.h"
#include "cuda/group/plan.h"
#include "cuda/index/mask.h"
#include "cuda/index/search.h"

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
strew_status on_device(const strew_env *env, Step step) noexcept {
  return status_of(env->message, [&] {
    Device device(*env);
    step(device);
  });
}

strew_status allocate_step(const strew_env *env, size_t bytes, void **memory) {
  return on_device(env,
                   [&](Device &device) { *memory = allocate_memory(device.env, bytes).memory; });
}

void release_step(const strew_env *env, void *memory, size_t bytes) {
  /* The call may have a message already, and this must not replace it. */
  char ignored[STREW_MESSAGE_BYTES];
  strew_env quiet = *env;
  quiet.message = ignored;
  on_device(&quiet, [&](Device &device) { release_memory(device.env, {memory, bytes}); });
}

strew_status copy_step(const strew_env *env, const strew_view *to, const strew_view *from) {
  return on_device(env, [&](Device &device) {
    Writes writes;
    copy(writes, *to, *from);
    writes.launch(device, static_cast<const uint64_t *>(env->finding));
  });
}

strew_status run_step(const strew_env *env, const strew_problem *problem) {
  return on_device(env, [&](Device &device) {
    Job job(device, *problem);
    const Strategy &strategy = choose(job, env->probe);
    if (env->probe) {
      env->probe->strategy = strategy.name;
      env->probe->isa = "cuda";
    }
    if (job.check.can_hand_over() && !strew_is_dry_run(env) && strategy.takes_check &&
        strategy.takes_check(job)) {
      job.check.hand_over();
    } else {
      job.check.open(device);
    }
    const Entries entries = list_entries(device, job, strategy.entry_order);
    commit(device, job, entries, strategy.prepare(device, job, entries));
  });
}

strew_status run_edges_step(const strew_env *env, const strew_edge_problem *problem) {
  return on_device(env, [&](Device &device) { run_edges(device, *problem); });
}

strew_status find_bad_index_step(const strew_env *env, const strew_term *term,
                                 strew_bad_index *bad) {
  return on_device(env, [&](Device &device) { *bad = find_bad_index(device, *term); });
}

strew_status count_mask_step(const strew_env *env, const strew_view *mask, int64_t *count) {
  return on_device(env, [&](Device &device) { *count = count_mask(device, *mask); });
}

strew_status index_end_step(const strew_env *env, const strew_view *index, int64_t *end) {
  return on_device(env, [&](Device &device) { *end = index_end(device, *index); });
}

strew_status plan_index_step(const strew_env *env, const strew_term *term, strew_plan *plan) {
  return on_device(env, [&](Device &device) { plan_index(device, *term, *plan); });
}

strew_status plan_offsets_step(const strew_env *env, const strew_view *offsets, strew_plan *plan) {
  return on_device(env, [&](Device &device) { plan_offsets(device, *offsets, *plan); });
}

/* It fails only if the device is gone, and the memory with it. */
void free_plan_step(strew_plan *plan) {
  char ignored[STREW_MESSAGE_BYTES];
  status_of(ignored, [&] { free_plan(*plan); });
}

strew_status defer_check_step(const strew_env *env, const strew_term *terms, int count,
                              void *finding) {
  return on_device(env, [&](Device &device) {
    defer_check(device, {terms, terms + count}, static_cast<Finding *>(finding));
  });
}

template <bool kFind(const strew_env &, strew_index_error &)>
strew_status error_step(const strew_env *env, strew_index_error *error) {
  bool found = false;
  const strew_status status = status_of(env->message, [&] { found = kFind(*env, *error); });
  return found ? STREW_ERROR_INDEX : status;
}

strew_status require_device_step(const strew_env *env) {
  return status_of(env->message, [&] { platform::require_device(*env); });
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
        strew::run_edges_step,
        strew::find_bad_index_step,
        strew::count_mask_step,
        strew::index_end_step,
        strew::plan_index_step,
        strew::plan_offsets_step,
        strew::free_plan_step,
        strew::platform::release_idle_memory,
        strew::defer_check_step,
        strew::error_step<strew::take_error>,
        strew::error_step<strew::await_error>,
    },
    strew::require_device_step,
};
