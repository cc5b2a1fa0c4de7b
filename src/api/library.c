/* The public functions that take no tensors. */
#include <inttypes.h>
#include <string.h>

#include "api/backends.h"
#include "api/frontend.h"
#include "api/index_error.h"
#include "core/context.h"
#include "core/error.h"
#include "cpu/backend.h"

const char *strew_error_message(void) { return strew_message(); }

const char *strew_version(void) { return STREW_VERSION; }

const char *strew_instruction_set(void) { return strew_cpu_isa_name(); }

const char *strew_cpu_strategy_name(int i) { return strew_cpu_strategy_at(i); }

strew_status strew_check(void) {
  strew_env env = {.message = strew_clear_message()};
  const strew_backend *cuda = strew_loaded_cuda_backend();
  return cuda ? strew_report_recorded_error(&env, cuda->await_error) : STREW_OK;
}

void strew_release_memory(void) { strew_release_backends_memory(); }

static strew_status check_threads(int64_t threads) {
  if (threads >= 0 && threads <= STREW_MAX_THREADS) return STREW_OK;
  return strew_fail(STREW_ERROR_VALUE, "the thread count must be from 1 to %d, not %" PRId64,
                    STREW_MAX_THREADS, threads);
}

strew_status strew_context_create(const strew_context_options *options, strew_context **context) {
  static const strew_context_options defaults;
  strew_clear_message();
  if (!context) return strew_fail(STREW_ERROR_VALUE, "context must not be null");
  if (!options) options = &defaults;
  STREW_TRY(check_threads(options->threads));
  if (memcmp(options->reserved, defaults.reserved, sizeof defaults.reserved) != 0) {
    return strew_fail(STREW_ERROR_VALUE, "a reserved context option is set");
  }
  if (!options->allocator.allocate != !options->allocator.release ||
      !options->device_allocator.allocate != !options->device_allocator.release) {
    return strew_fail(STREW_ERROR_VALUE, "an allocator needs both of its functions");
  }
  strew_context *created = strew_host_allocate(&options->allocator, sizeof *created);
  if (!created) return strew_fail(STREW_ERROR_MEMORY, "no memory for a context");
  memset(created, 0, sizeof *created);
  created->options = *options;
  atomic_store(&created->threads, options->threads);
  *context = created;
  return STREW_OK;
}

void strew_context_destroy(strew_context *context) {
  if (!context) return;
  strew_pool_stop(&context->pool);
  strew_allocator allocator = context->options.allocator;
  strew_host_release(&allocator, context, sizeof *context);
}

strew_status strew_set_num_threads(strew_context *context, int64_t threads) {
  strew_clear_message();
  STREW_TRY(check_threads(threads));
  atomic_store(&(context ? context : &strew_default_context)->threads, threads);
  return STREW_OK;
}

int64_t strew_get_num_threads(const strew_context *context) {
  return strew_context_threads(context ? context : &strew_default_context);
}
