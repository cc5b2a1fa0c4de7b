#include "core/view.h"

#include "core/numbers.h"

void strew_view_settle(strew_view *view) {
  int64_t count = 1;
  for (int d = 0; d < view->rank; d++) {
    count *= view->shape[d];
    if (view->shape[d] == 1) view->strides[d] = 0;
  }
  for (int d = 0; count == 0 && d < view->rank; d++) view->strides[d] = 0;
  view->count = count;
}

void strew_view_pack(strew_view *view) {
  int64_t stride = strew_dtype_bytes(view->dtype);
  for (int d = view->rank - 1; d >= 0; d--) {
    view->strides[d] = stride;
    stride *= view->shape[d];
  }
  strew_view_settle(view);
}

strew_view strew_view_distinct(const strew_view *view) {
  strew_view distinct = *view;
  for (int d = 0; d < view->rank; d++) {
    if (view->strides[d] == 0) distinct.shape[d] = strew_min(view->shape[d], 1);
  }
  strew_view_settle(&distinct);
  return distinct;
}

bool strew_view_is_packed(const strew_view *view) {
  int64_t stride = strew_dtype_bytes(view->dtype);
  for (int d = view->rank - 1; d >= 0 && view->count > 0; d--) {
    if (view->shape[d] > 1 && view->strides[d] != stride) return false;
    stride *= view->shape[d];
  }
  return true;
}

bool strew_views_coincide(const strew_view *a, const strew_view *b) {
  bool same = a->data == b->data;
  for (int d = 0; same && d < a->rank; d++) same = a->strides[d] == b->strides[d];
  return same;
}

typedef struct address_range {
  uintptr_t begin, end;
} address_range;

static address_range addresses(const strew_view *view) {
  uintptr_t first = (uintptr_t)view->data;
  address_range range = {first, first + (uintptr_t)strew_dtype_bytes(view->dtype)};
  for (int d = 0; d < view->rank; d++) {
    int64_t reach = (view->shape[d] - 1) * view->strides[d];
    *(reach < 0 ? &range.begin : &range.end) += (uintptr_t)reach;
  }
  return range;
}

bool strew_views_overlap(const strew_view *a, const strew_view *b) {
  if (a->count == 0 || b->count == 0 || !a->data || !b->data || a->on_host != b->on_host)
    return false;
  address_range x = addresses(a), y = addresses(b);
  return x.begin < y.end && y.begin < x.end;
}

/* The axes longer than 1, by rising stride. `reach[d]` is the bytes spanned by those before d. */
typedef struct lattice {
  int64_t strides[STREW_MAX_RANK], lasts[STREW_MAX_RANK], reach[STREW_MAX_RANK + 1];
  int64_t steps_left;
} lattice;

/* Whether moves along the first `axes` axes can close a gap to less than one element. While the
 * gap is still `unmoved`, standing still does not count. The depth is at most the rank. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool can_close(lattice *l, int axes, int64_t gap, bool unmoved) {
  if (gap >= l->reach[axes]) return false;
  if (axes == 0) return !unmoved;
  int64_t stride = l->strides[axes - 1], last = l->lasts[axes - 1], below = l->reach[axes - 1];
  int64_t step = unmoved ? 0 : strew_max(-last, (gap - below) / stride);
  for (; step <= last && step * stride - gap < below; step++) {
    if (--l->steps_left < 0) return true;
    if (can_close(l, axes - 1, strew_abs(gap - step * stride), unmoved && step == 0)) return true;
  }
  return false;
}

bool strew_view_overlaps_itself(const strew_view *view) {
  if (view->count <= 1 || strew_view_is_packed(view)) return false;
  lattice l;
  int axes = 0;
  for (int d = 0; d < view->rank; d++) {
    if (view->shape[d] == 1) continue;
    int64_t stride = strew_abs(view->strides[d]);
    if (stride == 0) return true;
    int at = axes++;
    for (; at > 0 && l.strides[at - 1] > stride; at--) {
      l.strides[at] = l.strides[at - 1];
      l.lasts[at] = l.lasts[at - 1];
    }
    l.strides[at] = stride;
    l.lasts[at] = view->shape[d] - 1;
  }
  l.reach[0] = strew_dtype_bytes(view->dtype);
  for (int d = 0; d < axes; d++) l.reach[d + 1] = l.reach[d] + l.strides[d] * l.lasts[d];
  l.steps_left = 1 << 22;
  return can_close(&l, axes, 0, true);
}
