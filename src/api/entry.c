/* A call keeps its tables and its tiles on the stack, so that a small one allocates nothing. That
 * takes more than some threads have, and their calls run on a stack from the heap. */
#include "api/entry.h"

#include "arch/stack.h"
#include "core/error.h"
#include "os/stack.h"

/* This also leaves room for the caller's parallel-for and allocators, and for a GPU's driver. */
enum { SPARE_STACK_BYTES = 4 * STREW_ROOMY_STACK_BYTES };

static _Thread_local struct {
  strew_probe *probe;
  uintptr_t roomy_from; /* A frame at or above this address has enough stack below it. */
} this_thread = {NULL, UINTPTR_MAX};

strew_probe *strew_set_probe(strew_probe *probe) {
  strew_probe *previous = this_thread.probe;
  this_thread.probe = probe;
  return previous;
}

/* Inlining this would put the request on the stack before the stack has been measured. */
__attribute__((noinline)) static strew_status run(strew_body_fn *body, const void *arguments,
                                                  strew_probe *probe, void *callers_stack) {
  strew_request request;
  request.call.thread_probe = probe;
  request.call.callers_stack = callers_stack;
  return strew_call_end(&request.call, body(&request, arguments));
}

typedef struct moved_call {
  strew_body_fn *body;
  const void *arguments;
  strew_status status;
} moved_call;

static void run_moved(void *argument, void *callers_stack) {
  moved_call *moved = argument;
  moved->status = run(moved->body, moved->arguments, this_thread.probe, callers_stack);
}

__attribute__((noinline)) static strew_status run_with_care(strew_body_fn *body,
                                                            const void *arguments) {
  if (this_thread.roomy_from == UINTPTR_MAX) {
    this_thread.roomy_from = strew_stack_bottom() + STREW_ROOMY_STACK_BYTES;
  }
  /* A frame below the thread's stack is on a coroutine's, whose size is unknown. */
  uintptr_t bottom = this_thread.roomy_from - STREW_ROOMY_STACK_BYTES;
  if ((uintptr_t)__builtin_frame_address(0) - bottom >= STREW_ROOMY_STACK_BYTES) {
    return run(body, arguments, this_thread.probe, NULL);
  }
  char *spare = strew_cache_allocate(SPARE_STACK_BYTES);
  if (!spare) return strew_fail(STREW_ERROR_MEMORY, "no memory for a larger stack");
  moved_call moved = {body, arguments, STREW_OK};
  strew_call_on_stack(&moved, run_moved, spare + SPARE_STACK_BYTES);
  strew_cache_release(spare);
  return moved.status;
}

strew_status strew_enter(strew_body_fn *body, const void *arguments) {
  if ((uintptr_t)__builtin_frame_address(0) < this_thread.roomy_from) {
    return run_with_care(body, arguments);
  }
  return run(body, arguments, this_thread.probe, NULL);
}
