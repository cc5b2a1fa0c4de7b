#include "core/call.h"

#include <string.h>

#include "core/device.h"
#include "core/error.h"
#include "core/numbers.h"

static _Thread_local strew_probe *thread_probe;

void strew_set_probe(strew_probe *probe) { thread_probe = probe; }

static const strew_options default_options;

static strew_status check_options(const strew_options *options) {
  if ((unsigned)options->bounds > STREW_BOUNDS_WRAP) {
    return strew_fail(STREW_ERROR_VALUE, "unknown bounds mode %d", (int)options->bounds);
  }
  if ((unsigned)options->order > STREW_ORDER_ANY) {
    return strew_fail(STREW_ERROR_VALUE, "unknown order %d", (int)options->order);
  }
  if (memcmp(options->unused, default_options.unused, sizeof options->unused) != 0 ||
      memcmp(options->reserved, default_options.reserved, sizeof options->reserved) != 0) {
    return strew_fail(STREW_ERROR_VALUE,
                      "a reserved option is set: zero the options first, or use a newer strew");
  }
  return STREW_OK;
}

strew_status strew_call_begin(strew_call *call, strew_context *context,
                              const strew_options *options, const strew_tensor *first) {
  call->context = context ? context : &strew_default_context;
  call->options = options ? options : &default_options;
  call->backend = &strew_cpu_backend;
  call->caller_mode = strew_float_mode_enter();
  call->scratch_status = STREW_OK;
  call->block_count = 0;
  call->stack_used = 0;
  call->site = (strew_site){.stream = call->options->stream,
                            .device_allocator = call->context->options.device_allocator,
                            .probe = thread_probe,
                            .message = strew_clear_message()};
  strew_probe *probe = call->site.probe;
  if (probe) {
    probe->strategy = "none";
    probe->isa = strew_instruction_set();
    probe->threads = 1;
    probe->scratch_bytes = 0;
    probe->loop_count = 0;
    if (probe->miniature) call->stack_used = STREW_STACK_SCRATCH_BYTES;
  }
  if (options) STREW_TRY(check_options(options));
  if (!first || first->device.type == STREW_CPU) return STREW_OK;
  if (first->device.type != STREW_CUDA) {
    return strew_fail(STREW_ERROR_VALUE, "unknown device type %d", (int)first->device.type);
  }
  call->site.device = first->device;
  call->stack_used = STREW_STACK_SCRATCH_BYTES;
  return strew_cuda_backend(&call->backend);
}

strew_status strew_call_end(strew_call *call, strew_status status) {
  for (int i = call->block_count - 1; i >= 0; i--) {
    call->backend->release(&call->site, call->blocks[i].memory, call->blocks[i].bytes);
  }
  strew_float_mode_leave(call->caller_mode);
  return status == STREW_DRY_RUN ? STREW_OK : status;
}

void *strew_call_scratch(strew_call *call, int64_t bytes) {
  if (call->scratch_status != STREW_OK) return NULL;
  bytes = strew_max(bytes, 1);
  if (bytes <= STREW_STACK_SCRATCH_BYTES - call->stack_used) {
    char *memory = call->stack + call->stack_used;
    call->stack_used += strew_round_up(bytes, 64);
    return memory;
  }
  void *memory = NULL;
  call->scratch_status = call->backend->allocate(&call->site, (size_t)bytes, &memory);
  if (call->scratch_status != STREW_OK) return NULL;
  call->blocks[call->block_count].memory = memory;
  call->blocks[call->block_count++].bytes = (size_t)bytes;
  return memory;
}
