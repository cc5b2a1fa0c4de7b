#include "api/copies.h"

#include "api/convert.h"
#include "core/error.h"
#include "core/numbers.h"
#include "core/view.h"

const strew_byte_order strew_native_order = {{0}};

strew_status strew_allocate_view(const strew_call *call, const strew_view *like, strew_dtype dtype,
                                 strew_view *packed) {
  int64_t bytes = strew_mul_saturate(like->count, strew_dtype_bytes(dtype));
  packed->data = strew_scratch_allocate(&call->env, bytes);
  STREW_TRY(strew_scratch_status(&call->env));
  packed->dtype = dtype;
  packed->rank = like->rank;
  packed->on_host = call->env.device.type == STREW_CPU;
  for (int d = 0; d < like->rank; d++) packed->shape[d] = like->shape[d];
  strew_view_pack(packed);
  return STREW_OK;
}

strew_status strew_copy_swapping(const strew_call *call, const strew_view *to,
                                 const strew_view *from, const strew_byte_order *order) {
  if (to->count == 0) return STREW_OK;
  if (!strew_is_swapped(order)) return call->backend->copy(&call->env, to, from);
  bool is_packed = strew_view_is_packed(from);
  if (!is_packed) STREW_TRY(call->backend->copy(&call->env, to, from));
  strew_swap_elements(to->data, is_packed ? from->data : to->data, to->count,
                      strew_dtype_bytes(to->dtype), order);
  return STREW_OK;
}

void strew_replace_input(strew_view *input, const strew_view *copy) {
  input->data = copy->data;
  input->dtype = copy->dtype;
  for (int d = 0; d < input->rank; d++) input->strides[d] = copy->strides[d];
}

strew_status strew_copy_input(const strew_call *call, strew_view *input,
                              const strew_byte_order *order) {
  strew_view distinct = strew_view_distinct(input), copy;
  STREW_TRY(strew_allocate_view(call, &distinct, distinct.dtype, &copy));
  STREW_TRY(strew_copy_swapping(call, &copy, &distinct, order));
  strew_replace_input(input, &copy);
  return STREW_OK;
}
