#include "api/operand.h"

#include <inttypes.h>
#include <stdio.h>

#include "arch/stack.h"
#include "core/error.h"
#include "core/numbers.h"
#include "core/view.h"

/* No machine addresses more, and the margin keeps sums of offsets from overflowing. */
static const int64_t MOST_SPAN_BYTES = INT64_C(1) << 60;

strew_status strew_check_shape(const char *name, int rank, const int64_t *shape,
                               strew_dtype dtype) {
  int64_t bytes = strew_dtype_bytes(dtype);
  for (int d = 0; d < rank; d++) {
    if (shape[d] <= 0) {
      if (shape[d] == 0) continue;
      return strew_fail(STREW_ERROR_VALUE, "%s has a negative length in its shape %s", name,
                        strew_shape_text(rank, shape).chars);
    }
    if (__builtin_mul_overflow(bytes, shape[d], &bytes)) {
      return strew_fail(STREW_ERROR_VALUE, "the size of %s, of shape %s, overflows 64 bits", name,
                        strew_shape_text(rank, shape).chars);
    }
  }
  return STREW_OK;
}

static strew_status check_span(const char *name, const strew_view *view) {
  int64_t span = 0;
  for (int d = 0; d < view->rank; d++) {
    int64_t reach;
    if (__builtin_mul_overflow(view->strides[d], view->shape[d] - 1, &reach) ||
        reach == INT64_MIN || strew_abs(reach) > MOST_SPAN_BYTES - span) {
      return strew_fail(STREW_ERROR_VALUE, "the offsets of %s, with strides %s, overflow", name,
                        strew_shape_text(view->rank, view->strides).chars);
    }
    span += strew_abs(reach);
  }
  return STREW_OK;
}

static strew_status check_type(const char *name, strew_role role, strew_dtype dtype) {
  if (!strew_type_of(dtype)) {
    return strew_fail(STREW_ERROR_TYPE, "%s has the unknown data type %d", name, (int)dtype);
  }
  if (role == STREW_ROLE_DATA || role == STREW_ROLE_VALUES) {
    if (dtype != STREW_PLAN) return STREW_OK;
    return strew_fail(STREW_ERROR_TYPE, "%s cannot be a plan", name);
  }
  bool masks = role == STREW_ROLE_INDEX_OR_MASK;
  if (strew_is_integer(dtype) || dtype == STREW_PLAN || (masks && dtype == STREW_BOOL)) {
    return STREW_OK;
  }
  return strew_fail(STREW_ERROR_TYPE, "%s must have an integer%s type, not %s", name,
                    masks ? " or bool" : "", strew_dtype_name(dtype));
}

static strew_text device_text(strew_device device) {
  strew_text text = {"cpu"};
  if (device.type != STREW_CPU) {
    (void)snprintf(text.chars, sizeof text.chars, "%s:%d",
                   device.type == STREW_CUDA ? "cuda" : "unknown", (int)device.id);
  }
  return text;
}

static strew_status check_device(const strew_call *call, const char *name, strew_role role,
                                 strew_device device, const strew_view *view) {
  strew_device own = call->env.device;
  if (device.type == own.type && (view->on_host || device.id == own.id)) return STREW_OK;
  bool scalar = role == STREW_ROLE_VALUES ? strew_view_distinct(view).count == 1
                                          : role != STREW_ROLE_DATA && view->rank == 0;
  if (view->on_host && scalar) return STREW_OK;
  return strew_fail(STREW_ERROR_VALUE, "operands are on different devices: %s is on %s, not on %s",
                    name, device_text(device).chars, device_text(own).chars);
}

strew_status strew_read_operand(const strew_call *call, const char *name, strew_role role,
                                const strew_tensor *tensor, strew_view *view) {
  if (!tensor) return strew_fail(STREW_ERROR_VALUE, "%s must not be null", name);
  STREW_TRY(check_type(name, role, tensor->dtype));
  if (tensor->rank < 0 || tensor->rank > STREW_MAX_RANK) {
    return strew_fail(STREW_ERROR_VALUE, "%s has rank %d, but the limit is %d", name,
                      (int)tensor->rank, STREW_MAX_RANK);
  }
  if (tensor->rank > 0 && !tensor->shape) {
    return strew_fail(STREW_ERROR_VALUE, "%s has a null shape", name);
  }
  const strew_plan *plan = tensor->dtype == STREW_PLAN ? tensor->data : NULL;
  if (tensor->dtype == STREW_PLAN && !plan) {
    return strew_fail(STREW_ERROR_VALUE, "%s is a null plan", name);
  }
  if (plan) tensor = &plan->index;
  view->data = plan ? (char *)plan->keys : tensor->data;
  view->dtype = plan ? STREW_INT64 : tensor->dtype;
  view->rank = tensor->rank;
  view->on_host = tensor->device.type == STREW_CPU;
  STREW_TRY(strew_check_shape(name, view->rank, tensor->shape, view->dtype));
  for (int d = 0; d < view->rank; d++) view->shape[d] = tensor->shape[d];
  if (tensor->strides) {
    for (int d = 0; d < view->rank; d++) view->strides[d] = tensor->strides[d];
    strew_view_settle(view);
  } else {
    strew_view_pack(view);
  }
  STREW_TRY(check_span(name, view));
  if (!view->data && view->count > 0 && !plan) {
    return strew_fail(STREW_ERROR_VALUE, "%s has a null data pointer", name);
  }
  return check_device(call, name, role, tensor->device, view);
}

typedef struct result_request {
  const strew_options *options;
  strew_tensor tensor;
} result_request;

static void ask_for_result(void *argument, void *left) {
  (void)left;
  result_request *wanted = argument;
  wanted->tensor.data =
      wanted->options->new_result(wanted->options->new_result_user, &wanted->tensor);
}

static strew_status create_output(const strew_call *call, const char *name, strew_view *out) {
  if (!call->options->new_result) {
    return strew_fail(STREW_ERROR_VALUE, "%s is null, and so is the new_result option", name);
  }
  result_request wanted = {call->options,
                           {NULL, out->dtype, out->rank, out->shape, NULL, call->env.device}};
  out->on_host = call->env.device.type == STREW_CPU;
  strew_view_pack(out);
  /* The function may run an interpreter, such as Python's, that checks whose stack it is on. */
  if (call->callers_stack) {
    strew_call_on_stack(&wanted, ask_for_result, call->callers_stack);
  } else {
    ask_for_result(&wanted, NULL);
  }
  out->data = wanted.tensor.data;
  if (out->data || out->count == 0) return STREW_OK;
  return strew_fail(STREW_ERROR_MEMORY, "no memory for a result of shape %s and type %s",
                    strew_shape_text(out->rank, out->shape).chars, strew_dtype_name(out->dtype));
}

strew_status strew_read_output(const strew_call *call, const char *name, const strew_tensor *tensor,
                               strew_view *out) {
  if (!tensor) return create_output(call, name, out);
  bool fits = tensor->rank == out->rank && (tensor->shape || out->rank == 0);
  for (int d = 0; fits && d < out->rank; d++) fits = tensor->shape[d] == out->shape[d];
  strew_dtype dtype = out->dtype;
  strew_text wanted;
  if (!fits) wanted = strew_shape_text(out->rank, out->shape);
  STREW_TRY(strew_read_operand(call, name, STREW_ROLE_DATA, tensor, out));
  if (!fits) {
    return strew_fail(STREW_ERROR_VALUE, "%s has shape %s, but the result has shape %s", name,
                      strew_shape_text(out->rank, out->shape).chars, wanted.chars);
  }
  if (out->dtype != dtype) {
    return strew_fail(STREW_ERROR_VALUE, "%s has type %s, but the result has type %s", name,
                      strew_dtype_name(out->dtype), strew_dtype_name(dtype));
  }
  if (strew_view_overlaps_itself(out)) {
    return strew_fail(STREW_ERROR_VALUE, "%s overlaps itself: its shape is %s and its strides %s",
                      name, strew_shape_text(out->rank, out->shape).chars,
                      strew_shape_text(out->rank, out->strides).chars);
  }
  return STREW_OK;
}

strew_status strew_read_axis(int64_t given, int rank, int *axis) {
  if (given < -rank || given >= rank) {
    return strew_fail(STREW_ERROR_AXIS, "axis %" PRId64 " is out of range for data of rank %d",
                      given, rank);
  }
  *axis = (int)(given < 0 ? given + rank : given);
  return STREW_OK;
}
