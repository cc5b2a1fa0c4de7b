#include "api/swapped_cells.h"

#include "api/convert.h"
#include "api/execute.h"
#include "api/walk.h"
#include "core/error.h"
#include "core/numbers.h"

/* Finding one cell and swapping it twice takes about as long as swapping this many in a row. */
enum { ELEMENTS_PER_UPDATE = 16 };

static int64_t update_count(const strew_request *request) {
  int64_t count = 1;
  for (int d = 0; d < request->rank; d++) count *= request->shape[d];
  return count;
}

bool strew_has_few_updates(const strew_request *request, const strew_view *out) {
  return update_count(request) <= out->count / ELEMENTS_PER_UPDATE;
}

typedef struct cell_list {
  char **cells;
  char *elements; /* It has room for one element for each cell. */
  int64_t count, element_bytes;
} cell_list;

static void append(void *user, char *cell, const char *value) {
  (void)value;
  cell_list *list = user;
  list->cells[list->count++] = cell;
}

/* Every cell is read before any is written, so one that is listed twice is still swapped once. */
static void swap_cells(const cell_list *list, const strew_byte_order *order) {
  int64_t bytes = list->element_bytes;
  for (int64_t i = 0; i < list->count; i++) {
    memcpy(list->elements + i * bytes, list->cells[i], (size_t)bytes);
  }
  strew_swap_elements(list->elements, list->elements, list->count, bytes, order);
  for (int64_t i = 0; i < list->count; i++) {
    memcpy(list->cells[i], list->elements + i * bytes, (size_t)bytes);
  }
}

strew_status strew_reduce_into_swapped_cells(strew_request *request, const strew_view *out) {
  const strew_env *env = &request->call.env;
  const strew_byte_order *order = &request->call.private_options->out_order;
  int64_t updates = update_count(request);
  cell_list list = {.element_bytes = strew_dtype_bytes(out->dtype)};
  list.cells = strew_scratch_allocate(env, strew_mul_saturate(updates, sizeof *list.cells));
  list.elements = strew_scratch_allocate(env, updates * list.element_bytes);
  STREW_TRY(strew_scratch_status(env));
  if (!strew_is_dry_run(env)) STREW_TRY(strew_walk_updates(request, out, append, &list));
  swap_cells(&list, order);
  strew_status status = strew_execute_scatter(request, out, false, true);
  /* This cannot fail, so a failed call ends with the bits that it found. */
  swap_cells(&list, order);
  return status;
}
