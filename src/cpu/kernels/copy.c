/* Copies and fills of strided planes. */
#include "cpu/kernels/streams.h"

SPECIALIZED void copy_elements(size_t bytes, char *restrict to, int64_t to_step,
                               const char *restrict from, int64_t from_step, int64_t count) {
  if (from_step == 0 && to_step == (int64_t)bytes) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) memcpy(to + (size_t)i * bytes, from, bytes);
    return;
  }
  for (int64_t i = 0; i < count; i++) {
    memcpy(to + i * to_step, from + i * from_step, bytes);
    __asm__(""); /* strided vector code would be long, and no faster */
  }
}

static void copy_strided(char *to, int64_t to_step, const char *from, int64_t from_step,
                         int64_t count, int64_t item_bytes) {
  switch (item_bytes) {
    case 1:
      copy_elements(1, to, to_step, from, from_step, count);
      break;
    case 2:
      copy_elements(2, to, to_step, from, from_step, count);
      break;
    case 4:
      copy_elements(4, to, to_step, from, from_step, count);
      break;
    case 8:
      copy_elements(8, to, to_step, from, from_step, count);
      break;
    default:
      copy_elements(16, to, to_step, from, from_step, count);
      break;
  }
}

/* Only whole lines are streamed, since a neighbour may be writing the rest of the others. */
static void stream_lines(char *to, const char *from, int64_t bytes) {
  stream_leads leads = leads_for(from);
  bool is_long = bytes / 4 >= STREAM_LEAD_BYTES;
  int64_t at = strew_min(bytes, (int64_t)(-(uintptr_t)to % STREW_LINE_BYTES));
  if (at > 0) memcpy(to, from, (size_t)at);
  for (; at + STREW_LINE_BYTES <= bytes; at += STREW_LINE_BYTES) {
    if (is_long) {
      follow(leads, from + at);
    } else {
      prefetch(from, (uint64_t)at + AHEAD_BYTES, 1);
    }
    stream_line(to + at, from + at);
  }
  if (at < bytes) memcpy(to + at, from + at, (size_t)(bytes - at));
}

void PER_ISA(warm)(const char *at, int64_t bytes) {
  stream_leads leads = leads_for(at);
  for (int64_t done = 0; done < bytes; done += STREW_LINE_BYTES) {
    follow(leads, at + done);
    prefetch(at, (uint64_t)done, 1);
  }
}

void PER_ISA(copy)(strew_plane to, strew_plane from, int64_t rows, int64_t width,
                   int64_t item_bytes, bool streams) {
  if (width == 1) {
    to.step = to.stride;
    from.step = from.stride;
  }
  if (to.stride == width * to.step && from.stride == width * from.step) {
    width *= rows;
    rows = 1;
  }
  int64_t bytes = width * item_bytes;
  bool packed = to.step == item_bytes && from.step == item_bytes;
  bool has_gaps = packed && bytes < AHEAD_BYTES;
  int64_t ahead = has_gaps ? rows_ahead(bytes + STREW_LINE_BYTES) : 0;
  for (int64_t i = 0; i < rows; i++) {
    char *target = to.at + i * to.stride;
    const char *source = from.at + i * from.stride;
    if (has_gaps && i + ahead < rows) {
      prefetch_row(source, (uint64_t)ahead, from.stride, bytes);
      if (!streams) prefetch_row(target, (uint64_t)ahead, to.stride, bytes);
    }
    if (!packed) {
      copy_strided(target, to.step, source, from.step, width, item_bytes);
    } else if (streams) {
      stream_lines(target, source, bytes);
    } else {
      copy_bytes(target, source, bytes);
    }
  }
}
