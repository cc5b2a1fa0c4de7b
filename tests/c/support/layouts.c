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

static void shuffle_axes(choices *stream, int *order, int rank) {
  for (int d = rank - 1; d > 0; d--) {
    int other = (int)choose(stream, d + 1);
    int held = order[d];
    order[d] = order[other];
    order[other] = held;
  }
}

/* Transposes, pads, reverses and misaligns. Returns the bytes spanned, and sets `origin`. */
static int64_t choose_strides(choices *stream, array *made, bool plain, axis_set expanded,
                              int64_t *origin) {
  int order[STREW_MAX_RANK];
  int64_t item = facts_of(made->dtype).bytes;
  int64_t span = item;
  for (int d = 0; d < STREW_MAX_RANK; d++) order[d] = d;
  if (!plain && one_in(stream, 3)) shuffle_axes(stream, order, made->shape.rank);
  for (int k = made->shape.rank - 1; k >= 0; k--) {
    int d = order[k];
    int64_t stride = span;
    if (!plain && one_in(stream, 4)) stride += item * (1 + choose(stream, 2));
    if (!plain && one_in(stream, 16)) stride += 1 + choose(stream, 3);
    if (expanded >> d & 1) stride = 0;
    int64_t reach = stride * (made->shape.dims[d] - 1);
    if (!plain && one_in(stream, 5)) {
      stride = -stride;
      *origin += reach;
    }
    made->strides[d] = stride;
    span += reach;
  }
  return span;
}

static void scramble_ignored_strides(choices *stream, array *made) {
  static const int64_t nonsense[] = {0, 1, -3, INT64_MAX, INT64_MIN};
  for (int d = 0; d < made->shape.rank; d++) {
    bool ignored = made->shape.dims[d] == 1 || shape_count(&made->shape) == 0;
    if (ignored && one_in(stream, 2)) made->strides[d] = PICK(stream, nonsense);
  }
}

array add_array(test_case *test, choices *stream, strew_dtype dtype, const shape *of,
                layout_freedom freedom, axis_set expanded) {
  array made = contiguous_array(NULL, dtype, of);
  bool plain = freedom == LAYOUT_CONTIGUOUS || !one_in(stream, 3);
  if (!plain && freedom == LAYOUT_INPUT && one_in(stream, 6)) {
    expanded |= (axis_set)1 << choose(stream, of->rank);
  }
  int64_t origin = 0;
  int64_t span = shape_count(of) > 0 ? choose_strides(stream, &made, plain, expanded, &origin) : 0;
  made.implicit_strides = plain && expanded == 0 && one_in(stream, 2);
  if (freedom != LAYOUT_CONTIGUOUS && !made.implicit_strides) {
    scramble_ignored_strides(stream, &made);
  }

  /* Mostly the buffer ends where the array does, so that a sanitizer sees any overrun. */
  int64_t before = one_in(stream, 3) ? facts_of(dtype).bytes * choose(stream, 9) : 0;
  if (one_in(stream, 10)) before += 1 + choose(stream, 7);
  int64_t after = one_in(stream, 3) || span == 0 ? 64 : 0;
  buffer *home = &test->buffers[made.buffer = test->buffer_count++];
  home->size = (size_t)(before + span + after);
  home->bytes = allocate_junk(home->size);
  made.data = span == 0 && one_in(stream, 2) ? NULL : home->bytes + before + origin;
  return made;
}

void overlap_arrays(test_case *test, choices *stream, array *guest, array *host) {
  if (guest->data == NULL || host->data == NULL) return;
  buffer *left = &test->buffers[guest->buffer];
  buffer *home = &test->buffers[host->buffer];
  int64_t guest_origin = guest->data - left->bytes;
  int64_t host_origin = host->data - home->bytes;

  /* Where the guest's buffer starts in the host's: origin on origin, nearly so, or anywhere. */
  int64_t start = host_origin - guest_origin;
  if (one_in(stream, 2)) {
    int64_t reach = one_in(stream, 2) ? 3 : (int64_t)home->size / facts_of(guest->dtype).bytes;
    start += facts_of(guest->dtype).bytes * (choose(stream, 2 * reach + 1) - reach);
  }
  int64_t shift = start < 0 ? -start : 0;
  size_t guest_end = (size_t)(start + shift) + left->size;
  size_t host_end = (size_t)shift + home->size;
  size_t size = guest_end > host_end ? guest_end : host_end;
  unsigned char *bytes = allocate_junk(size);
  memcpy(bytes + start + shift, left->bytes, left->size);
  memcpy(bytes + shift, home->bytes, home->size);
  free(home->bytes);
  *home = (buffer){.bytes = bytes, .size = size};
  host->data = bytes + shift + host_origin;
  guest->data = bytes + start + shift + guest_origin;
  guest->buffer = host->buffer;
}
