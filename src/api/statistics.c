#include "api/statistics.h"

#include <inttypes.h>

#include "api/copies.h"
#include "core/error.h"

static strew_status check_dtype(strew_dtype from, strew_dtype to) {
  if (!strew_type_of(to) || to == STREW_PLAN) {
    return strew_fail(STREW_ERROR_TYPE, "dtype is %d, which is no type of element", (int)to);
  }
  if (from == to || strew_converts(from, to)) return STREW_OK;
  return strew_fail(STREW_ERROR_TYPE, "src has type %s, which does not convert to %s",
                    strew_dtype_name(from), strew_dtype_name(to));
}

static strew_status check_options(const strew_options *options, const strew_reduction *reduction,
                                  strew_dtype dtype) {
  if (options->dtype && strew_is_count(reduction)) {
    return strew_fail(STREW_ERROR_VALUE, "count takes no dtype, since its result is int64");
  }
  if (options->ddof < 0) {
    return strew_fail(STREW_ERROR_VALUE, "ddof is negative: %" PRId64, options->ddof);
  }
  if (options->ddof > 0 && !strew_takes_ddof(reduction)) {
    return strew_fail(STREW_ERROR_VALUE, "only var and std take ddof, not %s", reduction->names[0]);
  }
  if (options->skip_nan && strew_is_opaque(dtype)) {
    return strew_fail(STREW_ERROR_TYPE, "skip_nan needs numbers, not elements of type %s",
                      strew_dtype_name(dtype));
  }
  return STREW_OK;
}

bool strew_widens(strew_dtype from, strew_dtype to) {
  if (to == STREW_FLOAT64) return strew_has_kind(from, STREW_KINDS_REAL);
  if (to == STREW_FLOAT32) return from == STREW_FLOAT16 || from == STREW_BFLOAT16;
  if (to == STREW_UINT64) return strew_has_kind(from, STREW_KIND_BOOL | STREW_KIND_UNSIGNED);
  return to == STREW_INT64 && strew_has_kind(from, STREW_KINDS_EXACT) && from != STREW_UINT64;
}

/* Between a signed type and uint64, integers widen if they all lie in both. The search for a bad
 * index can tell that without a copy. */
static strew_status widens_these(const strew_call *call, const strew_view *values, strew_dtype to,
                                 bool *widens) {
  *widens = strew_widens(values->dtype, to);
  if (*widens || (to != STREW_INT64 && to != STREW_UINT64) || !values->on_host ||
      values->count == 0 || strew_is_swapped(&call->private_options->values_order)) {
    return STREW_OK;
  }
  strew_term term = {.index = values->data,
                     .dtype = values->dtype,
                     .extent = INT64_MAX,
                     .bounds = STREW_BOUNDS_RAISE,
                     .operand = values,
                     .component = -1};
  strew_bad_index misfit;
  STREW_TRY(call->backend->find_bad_index(&call->env, &term, &misfit));
  *widens = misfit.position < 0;
  return STREW_OK;
}

/* Where every value is a member, a count is a sum of ones. */
static void add_ones(strew_request *request) {
  static const int64_t one = 1;
  strew_view *values = &request->values;
  values->data = (char *)&one;
  values->dtype = STREW_INT64;
  values->on_host = true;
  memset(values->strides, 0, sizeof values->strides);
  request->values_order = &strew_native_order;
  request->reduction = strew_reduction_of(STREW_ADD);
}

strew_status strew_set_statistic(strew_request *request, strew_reduce reduce,
                                 strew_tallying *tallying, strew_dtype *result_dtype) {
  const strew_call *call = &request->call;
  const strew_options *options = call->options;
  strew_dtype given = request->values.dtype, dtype = options->dtype ? options->dtype : given;
  STREW_TRY(check_dtype(given, dtype));
  STREW_TRY(strew_read_reduction(request, reduce, dtype));
  const strew_reduction *reduction = request->reduction;
  STREW_TRY(check_options(options, reduction, dtype));

  bool widens = false;
  if (dtype != given) STREW_TRY(widens_these(call, &request->values, dtype, &widens));
  if (dtype != given && !widens && !request->values.on_host) {
    return strew_fail(STREW_ERROR_TYPE, "on a device dtype can only widen, not make %s of %s",
                      strew_dtype_name(dtype), strew_dtype_name(given));
  }
  *tallying =
      (strew_tallying){.values_dtype = widens ? given : dtype,
                       .skips_nan = options->skip_nan && strew_has_kind(given, STREW_KINDS_INEXACT),
                       .ddof = options->ddof};
  *result_dtype = strew_is_count(reduction) ? STREW_INT64 : dtype;
  if (strew_is_count(reduction) && !tallying->skips_nan) {
    add_ones(request);
  } else if (widens || tallying->skips_nan ||
             (reduction->is_statistic && !strew_is_assignment(reduction))) {
    request->tallying = tallying;
  }
  return STREW_OK;
}
