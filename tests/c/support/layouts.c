#include <stdlib.h>
#include <string.h>

#include "support/operands.h"

static unsigned char *allocate_junk(size_t size) {
  unsigned char *bytes = must_allocate(size);
  choices junk = choices_from_seed(size);
  for (size_t done = 0; done < size; done += 8) {
    uint64_t bits = choose_bits(&junk);
    memcpy(bytes + done, &bits, size - done < 8 ? size - done : 8);
  }
  return bytes;
}

static void shuffle_axes(choices *draws, int *order, int rank) {
  for (int d = rank - 1; d > 0; d--) {
    int other = (int)choose(draws, d + 1);
    int swapped = order[d];
    order[d] = order[other];
    order[other] = swapped;
  }
}

/* Transposes, pads, reverses and misaligns. Returns the bytes spanned, and sets `origin`. */
static int64_t choose_strides(choices *draws, array *made, bool packed, axis_set expanded,
                              int64_t *origin) {
  int order[STREW_MAX_RANK];
  int64_t element_bytes = facts_of(made->dtype).bytes;
  int64_t span = element_bytes;
  for (int d = 0; d < STREW_MAX_RANK; d++) order[d] = d;
  if (!packed && one_in(draws, 3)) shuffle_axes(draws, order, made->shape.rank);
  for (int k = made->shape.rank - 1; k >= 0; k--) {
    int d = order[k];
    int64_t stride = span;
    if (!packed && one_in(draws, 4)) stride += element_bytes * (1 + choose(draws, 2));
    if (!packed && one_in(draws, 16)) stride += 1 + choose(draws, 3);
    if (expanded >> d & 1) stride = 0;
    int64_t reach = stride * (made->shape.dims[d] - 1);
    if (!packed && one_in(draws, 5)) {
      stride = -stride;
      *origin += reach;
    }
    made->strides[d] = stride;
    span += reach;
  }
  return span;
}

static void scramble_ignored_strides(choices *draws, array *made) {
  static const int64_t nonsense[] = {0, 1, -3, INT64_MAX, INT64_MIN};
  for (int d = 0; d < made->shape.rank; d++) {
    bool ignored = made->shape.dims[d] == 1 || shape_count(&made->shape) == 0;
    if (ignored && one_in(draws, 2)) made->strides[d] = PICK(draws, nonsense);
  }
}

array add_array(test_case *test, choices *draws, strew_dtype dtype, const shape *of,
                layout_freedom freedom, axis_set expanded) {
  array made = contiguous_array(NULL, dtype, of);
  bool packed = freedom == LAYOUT_CONTIGUOUS || !one_in(draws, 3);
  if (!packed && freedom == LAYOUT_INPUT && one_in(draws, 6)) {
    expanded |= (axis_set)1 << choose(draws, of->rank);
  }
  int64_t origin = 0;
  int64_t span = shape_count(of) > 0 ? choose_strides(draws, &made, packed, expanded, &origin) : 0;
  made.implicit_strides = packed && expanded == 0 && one_in(draws, 2);
  if (freedom != LAYOUT_CONTIGUOUS && !made.implicit_strides) {
    scramble_ignored_strides(draws, &made);
  }

  /* Mostly the buffer ends where the array does, so that a sanitizer sees any overrun. */
  int64_t before = one_in(draws, 3) ? facts_of(dtype).bytes * choose(draws, 9) : 0;
  if (one_in(draws, 10)) before += 1 + choose(draws, 7);
  int64_t after = one_in(draws, 3) || span == 0 ? 64 : 0;
  buffer *home = &test->buffers[made.buffer = test->buffer_count++];
  home->size = (size_t)(before + span + after);
  home->bytes = allocate_junk(home->size);
  made.data = span == 0 && one_in(draws, 2) ? NULL : home->bytes + before + origin;
  return made;
}

void overlap_arrays(test_case *test, choices *draws, array *moved, array *fixed) {
  if (moved->data == NULL || fixed->data == NULL) return;
  buffer *left = &test->buffers[moved->buffer];
  buffer *home = &test->buffers[fixed->buffer];
  int64_t moved_origin = moved->data - left->bytes;
  int64_t fixed_origin = fixed->data - home->bytes;

  /* The two origins end up together, a few elements apart, or anywhere. */
  int64_t start = fixed_origin - moved_origin;
  if (one_in(draws, 2)) {
    int64_t reach = one_in(draws, 2) ? 3 : (int64_t)home->size / facts_of(moved->dtype).bytes;
    start += facts_of(moved->dtype).bytes * (choose(draws, 2 * reach + 1) - reach);
  }
  int64_t shift = start < 0 ? -start : 0;
  size_t moved_end = (size_t)(start + shift) + left->size;
  size_t fixed_end = (size_t)shift + home->size;
  size_t size = moved_end > fixed_end ? moved_end : fixed_end;
  unsigned char *bytes = allocate_junk(size);
  memcpy(bytes + start + shift, left->bytes, left->size);
  memcpy(bytes + shift, home->bytes, home->size);
  free(home->bytes);
  *home = (buffer){.bytes = bytes, .size = size};
  fixed->data = bytes + shift + fixed_origin;
  moved->data = bytes + start + shift + moved_origin;
  moved->buffer = fixed->buffer;
}
