#include "api/values.h"

#include <inttypes.h>

#include "api/convert.h"
#include "api/copies.h"
#include "api/entry.h"
#include "api/walk.h"
#include "core/error.h"
#include "core/index_rule.h"
#include "core/numbers.h"
#include "core/view.h"

/* A search for the first integer of `from` that did not fit `to`. Both views are packed. */
typedef struct misfit_search {
  const strew_view *from, *to;
  int64_t first; /* It is the count of the values until one is found. */
} misfit_search;

static const char *integer_at(const misfit_search *search, int64_t position) {
  return search->from->data + position * strew_dtype_bytes(search->from->dtype);
}

static void check_position(misfit_search *search, int64_t position) {
  char element[STREW_MAX_ELEMENT_BYTES];
  if (position < search->first &&
      !strew_convert_elements(element, search->to->dtype, integer_at(search, position),
                              search->from->dtype, 1)) {
    search->first = position;
  }
}

static void check_update(void *user, char *cell, const char *value) {
  (void)cell;
  misfit_search *search = user;
  check_position(search, (value - search->to->data) / strew_dtype_bytes(search->to->dtype));
}

static strew_status report(const misfit_search *search, const char *name) {
  if (search->first == search->from->count) return STREW_OK;
  uint64_t bits = strew_load_index(integer_at(search, search->first), search->from->dtype);
  bool negative = strew_is_signed(search->from->dtype) && (int64_t)bits < 0;
  return strew_fail(STREW_ERROR_VALUE, "%s holds %s%" PRIu64 ", which does not fit %s", name,
                    negative ? "-" : "", negative ? 0 - bits : bits,
                    strew_dtype_name(search->to->dtype));
}

/* Makes a view packed and puts it in the machine's byte order, by a copy if need be. */
static strew_status pack(const strew_call *call, strew_view *view, const strew_byte_order *order) {
  if (strew_view_is_packed(view) && !strew_is_swapped(order)) return STREW_OK;
  strew_view copy;
  STREW_TRY(strew_allocate_view(call, view, view->dtype, &copy));
  STREW_TRY(strew_copy_swapping(call, &copy, view, order));
  strew_replace_input(view, &copy);
  return STREW_OK;
}

/* A thread must get enough work to repay waking it. */
enum { ELEMENTS_PER_ITEM = 1 << 16, LEAST_ITEMS_PER_THREAD = 2 };

typedef struct conversion {
  const strew_view *to, *from;
  atomic_bool all_fit;
} conversion;

static void convert_item(void *argument, int64_t item, int64_t worker) {
  (void)worker;
  conversion *c = argument;
  const strew_view *to = c->to, *from = c->from;
  int64_t first = item * ELEMENTS_PER_ITEM;
  if (!strew_convert_elements(to->data + first * strew_dtype_bytes(to->dtype), to->dtype,
                              from->data + first * strew_dtype_bytes(from->dtype), from->dtype,
                              strew_min(ELEMENTS_PER_ITEM, to->count - first))) {
    atomic_store(&c->all_fit, false);
  }
}

/* Converts between packed views, and returns whether every integer fitted. */
static bool convert_view(strew_context *context, const strew_view *to, const strew_view *from) {
  conversion c = {to, from, true};
  int64_t items = strew_divide_up(to->count, ELEMENTS_PER_ITEM);
  int64_t threads = strew_min(strew_context_threads(context), items / LEAST_ITEMS_PER_THREAD);
  strew_parallel(context, threads, items, convert_item, &c);
  return atomic_load(&c.all_fit);
}

static strew_status change_type(strew_request *request, strew_dtype dtype,
                                const strew_byte_order *order) {
  const strew_call *call = &request->call;
  strew_view from = strew_view_distinct(&request->values), to;
  STREW_TRY(pack(call, &from, request->values_order));
  STREW_TRY(strew_allocate_view(call, &from, dtype, &to));
  bool all_fit = convert_view(call->env.context, &to, &from);
  if (strew_is_swapped(order)) {
    strew_swap_elements(to.data, to.data, to.count, strew_dtype_bytes(to.dtype), order);
  }
  strew_replace_input(&request->values, &to);
  if (all_fit) return STREW_OK;
  misfit_search search = {&from, &to, from.count};
  STREW_TRY(strew_walk_updates(request, &request->data, check_update, &search));
  const char *name = call->private_options->values_name;
  return report(&search, name ? name : "src");
}

strew_status strew_convert_values(strew_request *request, const strew_byte_order *order) {
  const strew_call *call = &request->call;
  const strew_byte_order *given = request->values_order;
  strew_dtype dtype = request->tallying ? request->tallying->values_dtype : request->data.dtype;
  if (request->values.dtype != dtype) {
    STREW_TRY(change_type(request, dtype, order));
  } else if (!strew_same_byte_order(given, order)) {
    if (strew_is_swapped(given)) STREW_TRY(strew_copy_input(call, &request->values, given));
    if (strew_is_swapped(order)) STREW_TRY(strew_copy_input(call, &request->values, order));
  }
  request->values_order = order;
  return STREW_OK;
}

typedef struct convert_arguments {
  const char *name;
  const strew_tensor *tensor;
  const strew_byte_order *order;
  strew_dtype dtype;
  void *memory;
} convert_arguments;

static strew_status convert_all(strew_request *request, const void *arguments) {
  const convert_arguments *given = arguments;
  strew_call *call = &request->call;
  STREW_TRY(strew_call_begin(call, NULL, NULL, NULL));
  strew_view from;
  STREW_TRY(strew_read_operand(call, given->name, STREW_ROLE_DATA, given->tensor, &from));
  strew_view to = from;
  to.data = given->memory;
  to.dtype = given->dtype;
  strew_view_pack(&to);
  if (from.dtype == to.dtype) return strew_copy_swapping(call, &to, &from, given->order);
  STREW_TRY(pack(call, &from, given->order));
  if (convert_view(call->env.context, &to, &from)) return STREW_OK;
  misfit_search search = {&from, &to, to.count};
  for (int64_t i = 0; i < search.first; i++) check_position(&search, i);
  return report(&search, given->name);
}

strew_status strew_convert(const char *name, const strew_tensor *tensor,
                           const strew_byte_order *order, strew_dtype dtype, void *to) {
  convert_arguments given = {name, tensor, order, dtype, to};
  return strew_enter(convert_all, &given);
}
