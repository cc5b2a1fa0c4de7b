/* Copies, fills and searches of elements, which go by their width alone. */
#include "cpu/kernels/memory.h"

#define BITS uint8_t
#include "cpu/kernels/bits.inc"
#define BITS uint16_t
#include "cpu/kernels/bits.inc"
#define BITS uint32_t
#include "cpu/kernels/bits.inc"
#define BITS uint64_t
#include "cpu/kernels/bits.inc"

static void copy_strided(char *to, int64_t to_step, const char *from, int64_t from_step,
                         int64_t count, int64_t element_bytes) {
  if (element_bytes == 1) copy_elements(1, to, to_step, from, from_step, count);
  if (element_bytes == 2) copy_elements(2, to, to_step, from, from_step, count);
  if (element_bytes == 4) copy_elements(4, to, to_step, from, from_step, count);
  if (element_bytes == 8) copy_elements(8, to, to_step, from, from_step, count);
  if (element_bytes == 16) copy_elements(16, to, to_step, from, from_step, count);
}

/* Only whole lines bypass the caches, since a neighbour may be writing the rest of the others. */
static void copy_lines_nontemporal(char *to, const char *from, int64_t bytes) {
  int64_t at = strew_min(bytes, (int64_t)(-(uintptr_t)to % STREW_LINE_BYTES));
  if (at > 0) memcpy(to, from, (size_t)at);
  for (; at + STREW_LINE_BYTES <= bytes; at += STREW_LINE_BYTES) {
    prefetch_near(from + at);
    store_nontemporal_64(to + at, from + at);
  }
  if (at < bytes) memcpy(to + at, from + at, (size_t)(bytes - at));
}

static void copy_packed_rows(strew_plane to, strew_plane from, int64_t rows, int64_t bytes,
                             bool nontemporal) {
  int64_t ahead = bytes < STREW_LEAD_BYTES / 2 ? rows_ahead(bytes + STREW_LINE_BYTES) : rows;
  for (int64_t i = 0; i < rows; i++) {
    char *target = to.at + i * to.stride;
    const char *source = from.at + i * from.stride;
    if (i + ahead < rows) {
      prefetch_bytes(source + ahead * from.stride, bytes);
      if (!nontemporal) prefetch_bytes(target + ahead * to.stride, bytes);
    }
    if (nontemporal && bytes >= STREW_LINE_BYTES) {
      copy_lines_nontemporal(target, source, bytes);
    } else if (bytes <= STREW_LINE_BYTES) {
      copy_short(target, source, bytes);
    } else {
      memcpy(target, source, (size_t)bytes);
    }
  }
}

/* Goes down the columns of a block of rows, which stays cached meanwhile. */
static void copy_by_columns(strew_plane to, strew_plane from, int64_t rows, int64_t width,
                            int64_t element_bytes) {
  enum { BLOCK = 128 };
  if (width <= 3 && element_bytes <= 8 && from.stride == element_bytes &&
      to.step == element_bytes && to.stride == width * element_bytes) {
    if (element_bytes == 1) interleave_uint8_t(to.at, from, rows, width);
    if (element_bytes == 2) interleave_uint16_t(to.at, from, rows, width);
    if (element_bytes == 4) interleave_uint32_t(to.at, from, rows, width);
    if (element_bytes == 8) interleave_uint64_t(to.at, from, rows, width);
    return;
  }
  for (int64_t i = 0; i < rows; i += BLOCK) {
    for (int64_t j = 0; j < width; j++) {
      copy_strided(to.at + i * to.stride + j * to.step, to.stride,
                   from.at + i * from.stride + j * from.step, from.stride,
                   strew_min(rows - i, BLOCK), element_bytes);
    }
  }
}

/* A transposition reads each line for several rows, so its columns go a block at a time. They are
 * more sequences than a processor follows by itself. */
static void copy_by_rows(strew_plane to, strew_plane from, int64_t rows, int64_t width,
                         int64_t element_bytes) {
  enum { BLOCK = 256, LINES_AHEAD = 2 };
  int64_t stride = strew_abs(from.stride);
  bool transposes = rows > 1 && stride < strew_abs(from.step);
  int64_t block = transposes ? BLOCK : width;
  int64_t line = transposes && stride > 0 ? strew_divide_up(STREW_LINE_BYTES, stride) : rows;
  for (int64_t j = 0; j < width; j += block) {
    int64_t columns = strew_min(width - j, block);
    for (int64_t i = 0, due = 0; i < rows; i++) {
      const char *source = from.at + i * from.stride + j * from.step;
      if (i == due && i + LINES_AHEAD * line < rows) {
        due += line;
        for (int64_t c = 0; c < columns; c++) {
          prefetch(source, c * from.step + LINES_AHEAD * line * from.stride);
        }
      }
      copy_strided(to.at + i * to.stride + j * to.step, to.step, source, from.step, columns,
                   element_bytes);
    }
  }
}

static void copy(strew_plane to, strew_plane from, int64_t rows, int64_t width,
                 int64_t element_bytes, bool nontemporal) {
  enum { SHORT_ROW = 16 };
  assert(strew_find_dtype(STREW_KIND_OPAQUE, element_bytes));
  if (rows == 0) return;
  if (width == 1) {
    to.step = to.stride;
    from.step = from.stride;
  }
  if (rows > 1 && strew_abs(to.stride) < strew_abs(to.step) &&
      strew_abs(from.stride) <= strew_abs(from.step)) {
    /* Both lie column by column. */
    int64_t columns = width;
    to = (strew_plane){to.at, to.step, to.stride};
    from = (strew_plane){from.at, from.step, from.stride};
    width = rows;
    rows = columns;
  }
  if (to.stride == width * to.step && from.stride == width * from.step) {
    width *= rows;
    rows = 1;
  }
  if (to.step == element_bytes && from.step == element_bytes) {
    copy_packed_rows(to, from, rows, width * element_bytes, nontemporal);
  } else if (width < SHORT_ROW && rows > width) {
    copy_by_columns(to, from, rows, width, element_bytes);
  } else {
    copy_by_rows(to, from, rows, width, element_bytes);
  }
}

/* Whether a row was hit would be mispredicted, so its fill then goes to a spare place. */
static void fill_short_rows(char *results, strew_plane old, int64_t rows, int64_t width,
                            int64_t element_bytes, const uint32_t *hits) {
  char fill[STREW_LINE_BYTES] = {0}, spare[STREW_LINE_BYTES];
  int64_t bytes = width * element_bytes;
  copy_strided(fill, element_bytes, old.at, old.step, width, element_bytes);
  for (int64_t i = 0; i < rows; i++) {
    char *places[] = {spare, results + i * bytes};
    copy_short(places[hits[i] == 0], fill, bytes);
  }
}

static void restore_unhit(char *results, strew_plane old, int64_t rows, int64_t width,
                          int64_t element_bytes, const uint32_t *hits, const char *identity) {
  if (width == 1 && element_bytes <= 8) {
    if (element_bytes == 1) restore_scalars_uint8_t(results, old, rows, hits, identity);
    if (element_bytes == 2) restore_scalars_uint16_t(results, old, rows, hits, identity);
    if (element_bytes == 4) restore_scalars_uint32_t(results, old, rows, hits, identity);
    if (element_bytes == 8) restore_scalars_uint64_t(results, old, rows, hits, identity);
    return;
  }
  assert(hits && !identity);
  int64_t row_bytes = width * element_bytes;
  if (rows > 0 && row_bytes <= STREW_LINE_BYTES && old.stride == 0) {
    fill_short_rows(results, old, rows, width, element_bytes, hits);
    return;
  }
  for (int64_t i = 0, end; i < rows; i = end) {
    end = i + 1;
    if (hits[i]) continue;
    while (end < rows && !hits[end]) end++;
    copy((strew_plane){results + i * row_bytes, row_bytes, element_bytes},
         (strew_plane){old.at + i * old.stride, old.stride, old.step}, end - i, width,
         element_bytes, false);
  }
}

static bool contains(const char *elements, int64_t count, int64_t element_bytes,
                     const char *wanted) {
  if (element_bytes == 1) return contains_uint8_t(elements, count, wanted);
  if (element_bytes == 2) return contains_uint16_t(elements, count, wanted);
  if (element_bytes == 4) return contains_uint32_t(elements, count, wanted);
  assert(element_bytes == 8);
  return contains_uint64_t(elements, count, wanted);
}

const strew_plane_kernels PER_ISA(planes) = {copy, restore_unhit, contains};
