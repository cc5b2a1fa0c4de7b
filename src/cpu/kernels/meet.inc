/* Part of loops.inc: what happens when a cell meets a value, or a row of cells a row of values. */

#ifdef IS_COPY

/* A gather writes the value, and an assignment the cell. */
#ifdef GATHERS
#define TO_FROM(cell, value) value, cell
#else
#define TO_FROM(cell, value) cell, value
#endif

SPECIALIZED void T(meet)(strew_combine combine, char *cell, char *value) {
  (void)combine;
  memcpy(TO_FROM(cell, value), sizeof(ELEMENT));
}

/* The packed row is shorter than a line. */
SPECIALIZED void T(meet_short)(strew_combine combine, char *cells, char *values, int64_t width) {
  (void)combine;
  copy_short(TO_FROM(cells, values), width * (int64_t)sizeof(ELEMENT));
}

/* The packed row is a line or longer. Later values, and cells unless NULL, are prefetched. */
SPECIALIZED void T(meet_long)(strew_combine combine, char *cells, char *values, int64_t width,
                              const char *next_cells, const char *next_values) {
  (void)combine;
  int64_t bytes = width * (int64_t)sizeof(ELEMENT);
  if (bytes > INT64_C(2) * STREW_LEAD_BYTES) {
    memcpy(TO_FROM(cells, values), (size_t)bytes);
  } else {
    copy_lines(TO_FROM(cells, values), bytes, next_cells, next_values);
  }
}

SPECIALIZED void T(meet_strided)(strew_combine combine, char *cells, int64_t cell_step,
                                 char *values, int64_t value_step, int64_t width) {
  (void)combine;
#ifdef GATHERS
  copy_elements(sizeof(ELEMENT), values, value_step, cells, cell_step, width);
#else
  copy_elements(sizeof(ELEMENT), cells, cell_step, values, value_step, width);
#endif
}

#undef TO_FROM

#else

/* This is the step of core/steps.inc, for use in vector loops. */
SPECIALIZED ACCUMULATOR T(combine)(strew_combine combine, ACCUMULATOR total, ACCUMULATOR member) {
  return JOIN(strew_combine, STEPS)(combine, total, member);
}

SPECIALIZED ACCUMULATOR T(combine_one)(strew_combine combine, ACCUMULATOR total,
                                       ACCUMULATOR member) {
#ifdef IS_FLOAT
  if (combine == STREW_COMBINE_MIN || combine == STREW_COMBINE_MAX) {
    return JOIN(extreme, STEPS)(combine == STREW_COMBINE_MAX, total, member);
  }
#endif
  return T(combine)(combine, total, member);
}

SPECIALIZED void T(meet)(strew_combine combine, char *cell, const char *value) {
  T(accumulator) *total = (T(accumulator) *)cell;
  *total = T(combine_one)(combine, *total, WIDEN(*(const T(element) *)value));
}

/* `count` is a constant power of two, so compilers make straight vector code of this. */
SPECIALIZED void T(meet_block)(strew_combine combine, int count, T(accumulator) *restrict cells,
                               const T(element) *restrict values) {
  if (count <= 2) {
    if (count > 0) T(meet)(combine, (char *)cells, (const char *)values);
    if (count > 1) T(meet)(combine, (char *)(cells + 1), (const char *)(values + 1));
    return;
  }
#ifdef WIDEN_VECTOR
  int each = count < VECTOR_FLOATS ? count : VECTOR_FLOATS;
#pragma GCC unroll 2
  for (int at = 0; at < count; at += each) {
    float wide[VECTOR_FLOATS];
    WIDEN_VECTOR(each, wide, values + at);
#pragma omp simd
    for (int i = 0; i < each; i++) cells[at + i] = T(combine)(combine, cells[at + i], wide[i]);
  }
#else
#pragma omp simd
  for (int i = 0; i < count; i++) cells[i] = T(combine)(combine, cells[i], values[i]);
#endif
}

/* The packed row is shorter than a line. Its blocks do not overlap, because a load that spans two
 * recent stores waits for both to reach the cache. */
SPECIALIZED void T(meet_short)(strew_combine combine, char *cells, const char *values,
                               int64_t width) {
  enum { LINE = STREW_LINE_BYTES / sizeof(ACCUMULATOR) };
  T(accumulator) *to = (T(accumulator) *)cells;
  const T(element) *from = (const T(element) *)values;
#define BLOCK(count)                         \
  if ((count) < LINE && width & (count)) {   \
    T(meet_block)(combine, count, to, from); \
    to += (count);                           \
    from += (count);                         \
  }
  if (width >= 4) {
    BLOCK(32)
    BLOCK(16)
    BLOCK(8)
    BLOCK(4)
  }
  BLOCK(2)
#undef BLOCK
  if (width & 1) T(meet_block)(combine, 1, to, from);
}

/* The packed row is a line or longer. Later values, and cells unless NULL, are prefetched. */
SPECIALIZED void T(meet_long)(strew_combine combine, char *cells, const char *values, int64_t width,
                              const char *next_cells, const char *next_values) {
  enum { LINE = STREW_LINE_BYTES / sizeof(ACCUMULATOR) };
  int64_t at = 0;
  for (; at + LINE <= width; at += LINE) {
    if (next_cells) prefetch(next_cells, at * (int64_t)sizeof(ACCUMULATOR));
    prefetch(next_values, at * (int64_t)sizeof(ELEMENT));
    T(meet_block)(combine, LINE, (T(accumulator) *)cells + at, (const T(element) *)values + at);
  }
  if (at == width) return;
  if (next_cells) prefetch(next_cells, at * (int64_t)sizeof(ACCUMULATOR));
  prefetch(next_values, at * (int64_t)sizeof(ELEMENT));
  cells += at * (int64_t)sizeof(ACCUMULATOR);
  T(meet_short)(combine, cells, values + at * (int64_t)sizeof(ELEMENT), width - at);
}

SPECIALIZED void T(meet_strided)(strew_combine combine, char *cells, int64_t cell_step,
                                 const char *values, int64_t value_step, int64_t width) {
  for (int64_t j = 0; j < width; j++) {
    T(meet)(combine, cells + j * cell_step, values + j * value_step);
    KEEP_SCALAR();
  }
}

#endif
