#include "api/call.h"

#include <string.h>

#include "api/backends.h"
#include "api/index_error.h"
#include "core/error.h"

static const strew_private_options defaults;

static bool is_private(const strew_options *options) {
  return options && options->reserved[0] == (uintptr_t)options;
}

static bool is_bounds_mode(strew_bounds bounds) {
  switch (bounds) {
    case STREW_BOUNDS_RAISE:
    case STREW_BOUNDS_DROP:
    case STREW_BOUNDS_CLIP:
    case STREW_BOUNDS_WRAP:
    case STREW_BOUNDS_DEFER:
      return true;
  }
  return false;
}

static strew_status check_options(const strew_options *options) {
  if (!is_bounds_mode(options->bounds)) {
    return strew_fail(STREW_ERROR_VALUE, "unknown bounds mode %d", (int)options->bounds);
  }
  if (options->order != STREW_ORDER_EXACT && options->order != STREW_ORDER_ANY) {
    return strew_fail(STREW_ERROR_VALUE, "unknown order %d", (int)options->order);
  }
  if (is_private(options)) return STREW_OK;
  if (memcmp(options->reserved, defaults.base.reserved, sizeof options->reserved) != 0) {
    return strew_fail(STREW_ERROR_VALUE,
                      "a reserved option is set: zero the options first, or use a newer strew");
  }
  return STREW_OK;
}

static void reset_report(strew_probe *probe) {
  probe->strategy = "none";
  probe->isa = strew_instruction_set();
  probe->threads = 1;
  probe->scratch_bytes = 0;
  probe->loop_count = 0;
}

/* A call that only describes itself must leave the error for one that runs. */
static bool reports_recorded_errors(const strew_call *call) {
  strew_bounds bounds = call->options->bounds;
  return call->backend->take_error &&
         (bounds == STREW_BOUNDS_RAISE || bounds == STREW_BOUNDS_DEFER) &&
         !strew_is_dry_run(&call->env) && !call->private_options->result_shape;
}

strew_status strew_call_begin(strew_call *call, strew_context *context,
                              const strew_options *options, const strew_tensor *first) {
  if (!context) context = &strew_default_context;
  call->options = options ? options : &defaults.base;
  call->private_options = is_private(options) ? (const strew_private_options *)options : &defaults;
  strew_probe *probe = call->private_options->probe;
  call->backend = NULL;
  call->caller_mode = strew_float_mode_enter();
  call->env = (strew_env){.stream = call->options->stream,
                          .device_allocator = context->options.device_allocator,
                          .context = context,
                          .scratch = &call->scratch,
                          .probe = probe ? probe : call->thread_probe,
                          .message = strew_clear_message()};
  if (first && first->device.type != STREW_CPU) call->env.device = first->device;
  if (call->env.probe) reset_report(call->env.probe);
  strew_status status = options ? check_options(options) : STREW_OK;
  if (!status) status = strew_find_backend(call->env.device.type, &call->backend);
  strew_scratch_begin(&call->env, call->backend);
  if (status || !reports_recorded_errors(call)) return status;
  return strew_report_recorded_error(&call->env, call->backend->take_error);
}

strew_status strew_call_end(strew_call *call, strew_status status) {
  strew_scratch_end(&call->env);
  strew_float_mode_leave(call->caller_mode);
  return status;
}
