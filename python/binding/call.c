#include "call.h"

/* Below this many elements, handing the GIL over costs more than the call. */
static const double SMALL_WORK = 1 << 15;

void begin_call(call *c, const signature *form, call_mode mode) {
  c->form = form;
  c->mode = mode;
  strew_private_options_init(&c->options);
  c->options.probe = mode.dry_run;
  c->options.result_shape = mode.result_shape;
  c->context = NULL;
  c->torch_gpu = (torch_device){0};
  start_operand(&c->data, NULL, 0, 0, "");
  c->src_dtype = 0;
  c->out = NULL;
  c->result_like = NULL;
  c->work = 1;
  c->released = NULL;
  c->result_count = c->held.count = 0;
}

void end_call(call *c) {
  if (!c->torch_gpu.context) strew_context_destroy(c->context);
  leave_torch_device(&c->torch_gpu);
  drop_references(&c->held);
}

void release_gil_if_large(call *c, double elements) {
  if (!c->released && (elements > SMALL_WORK || !is_on_cpu(&c->data))) {
    c->released = PyEval_SaveThread();
  }
}

void reacquire_gil(call *c) {
  if (c->released) PyEval_RestoreThread(c->released);
  c->released = NULL;
}
