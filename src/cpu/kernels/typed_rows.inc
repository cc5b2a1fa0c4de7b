/* Part of typed.inc: loops along one row. */

/* A constant `count` of elements, which compilers turn into straight vector code. */
SPECIALIZED void T(combine_block)(strew_op op, int count, T(held) *restrict cells,
                                  const T(stored) *restrict values) {
#ifdef WIDEN_VECTOR
  if (count >= 4) {
    int each = count < VECTOR_FLOATS ? count : VECTOR_FLOATS;
    for (int at = 0; at < count; at += each) {
      HELD wide[VECTOR_FLOATS];
      WIDEN_VECTOR(each, wide, values + at);
#pragma omp simd
      for (int i = 0; i < each; i++) cells[at + i] = COMBINE(op, cells[at + i], wide[i]);
    }
    return;
  }
#endif
#pragma omp simd
  for (int i = 0; i < count; i++) cells[i] = COMBINE(op, cells[i], (HELD)WIDEN(values[i]));
}

/* Whole lines, then a half and a quarter of one, so that short rows get vectors too. */
SPECIALIZED void T(combine_packed)(strew_op op, T(held) *restrict cells,
                                   const T(stored) *restrict values, int64_t width) {
  enum { LINE = STREW_LINE_BYTES / sizeof(HELD), HALF = LINE / 2, QUARTER = LINE / 4 };
  int64_t at = 0;
  for (; at + LINE <= width; at += LINE) T(combine_block)(op, LINE, cells + at, values + at);
  if (width & HALF) {
    T(combine_block)(op, HALF, cells + at, values + at);
    at += HALF;
  }
  if (width & QUARTER) {
    T(combine_block)(op, QUARTER, cells + at, values + at);
    at += QUARTER;
  }
  for (; at < width; at++) {
    cells[at] = COMBINE_ONE(op, cells[at], (HELD)WIDEN(values[at]));
    __asm__(""); /* too short to be worth the vector version that compilers would add */
  }
}

/* A row of up to twice `count` elements, as two blocks that may overlap. */
SPECIALIZED void T(combine_ends)(strew_op op, int count, T(held) * cells, const T(stored) * values,
                                 int64_t width) {
  HELD first[STREW_LINE_BYTES / 2 / sizeof(HELD)], last[STREW_LINE_BYTES / 2 / sizeof(HELD)];
  size_t bytes = (size_t)count * sizeof(HELD);
  memcpy(first, cells, bytes);
  memcpy(last, cells + width - count, bytes);
  T(combine_block)(op, count, (T(held) *)first, values);
  T(combine_block)(op, count, (T(held) *)last, values + width - count);
  memcpy(cells, first, bytes);
  memcpy(cells + width - count, last, bytes);
}

/* A row of at most a line. */
SPECIALIZED void T(combine_short)(strew_op op, T(held) * cells, const T(stored) * values,
                                  int64_t width) {
  enum { HALF = STREW_LINE_BYTES / 2 / sizeof(HELD), QUARTER = HALF / 2, EIGHTH = HALF / 4 };
  if (width > HALF) {
    T(combine_ends)(op, HALF, cells, values, width);
  } else if (width > QUARTER) {
    T(combine_ends)(op, QUARTER, cells, values, width);
  } else if (EIGHTH > 0 && width > EIGHTH) {
    T(combine_ends)(op, EIGHTH, cells, values, width);
  } else {
    for (int64_t at = 0; at < width; at++) {
      cells[at] = COMBINE_ONE(op, cells[at], (HELD)WIDEN(values[at]));
      __asm__("");
    }
  }
}

SPECIALIZED void T(meet)(strew_op op, char *cell, char *value) {
  if (op >= STREW_OP_TAKE) {
    memcpy(value, cell, sizeof(STORED));
  } else if (op == STREW_OP_ASSIGN) {
    memcpy(cell, value, sizeof(STORED));
  } else {
    *(T(held) *)cell = COMBINE_ONE(op, *(T(held) *)cell, (HELD)WIDEN(*(T(stored) *)value));
  }
}

SPECIALIZED void T(meet_row)(strew_op op, char *cells, int64_t cell_step, char *values,
                             int64_t value_step, int64_t width) {
  if (cell_step != sizeof(HELD) || value_step != sizeof(STORED)) {
    for (int64_t j = 0; j < width; j++) {
      T(meet)(op, cells + j * cell_step, values + j * value_step);
      __asm__("");
    }
  } else if (op == STREW_OP_STREAM) {
    stream_bytes(values, cells, width * value_step);
  } else if (op == STREW_OP_TAKE) {
    copy_bytes(values, cells, width * value_step);
  } else if (op == STREW_OP_ASSIGN) {
    copy_bytes(cells, values, width * value_step);
  } else {
    T(combine_packed)(op, (T(held) *)cells, (const T(stored) *)values, width);
  }
}

SPECIALIZED void T(widen_block)(int count, T(held) *restrict to, const T(stored) *restrict from) {
#ifdef WIDEN_VECTOR
  WIDEN_VECTOR(count, to, from);
#else
#pragma omp simd
  for (int i = 0; i < count; i++) to[i] = (HELD)WIDEN(from[i]);
#endif
}

static void T(widen_row)(char *held, const char *stored, int64_t step, int64_t count) {
  T(held) *restrict to = (T(held) *)held;
  int64_t at = 0;
  if (step == sizeof(STORED)) {
    const T(stored) *restrict from = (const T(stored) *)stored;
    for (; at + VECTOR_FLOATS <= count; at += VECTOR_FLOATS) {
      T(widen_block)(VECTOR_FLOATS, to + at, from + at);
      __asm__(""); /* or compilers turn the loop into a call */
    }
    if (count - at >= 8) {
      T(widen_block)(8, to + at, from + at);
      at += 8;
    }
  }
  for (; at < count; at++) {
    to[at] = (HELD)WIDEN(*(const T(stored) *)(stored + at * step));
    __asm__("");
  }
}

SPECIALIZED void T(finish_block)(bool divides, int count, T(stored) *restrict to,
                                 const T(held) *restrict from, int64_t divisor) {
#ifdef NARROW_VECTOR
  HELD results[VECTOR_FLOATS];
#pragma omp simd
  for (int i = 0; i < count; i++) results[i] = divides ? MEAN(from[i], divisor) : from[i];
  NARROW_VECTOR(count, to, results);
#else
#pragma omp simd
  for (int i = 0; i < count; i++)
    to[i] = (STORED)NARROW(divides ? MEAN(from[i], divisor) : from[i]);
#endif
}

/* Returns how many elements that covers. */
SPECIALIZED int64_t T(finish_blocks)(bool divides, T(stored) * to, const T(held) * from,
                                     int64_t count, int64_t divisor) {
  int64_t at = 0;
  for (; at + VECTOR_FLOATS <= count; at += VECTOR_FLOATS) {
    T(finish_block)(divides, VECTOR_FLOATS, to + at, from + at, divisor);
    __asm__("");
  }
  if (count - at < 8) return at;
  T(finish_block)(divides, 8, to + at, from + at, divisor);
  return at + 8;
}

static void T(finish_row)(char *stored, int64_t step, const char *held, int64_t count,
                          int64_t divisor) {
  const T(held) *from = (const T(held) *)held;
  T(stored) *to = (T(stored) *)stored;
  int64_t at = 0;
  if (step == sizeof(STORED)) {
    at = divisor > 1 ? T(finish_blocks)(true, to, from, count, divisor)
                     : T(finish_blocks)(false, to, from, count, 0);
  }
  for (; at < count; at++) {
    *(T(stored) *)(stored + at * step) =
        (STORED)NARROW(divisor > 1 ? MEAN(from[at], divisor) : from[at]);
    __asm__("");
  }
}

/* Chooses between addresses, as a branch on the hits would often be mispredicted. */
static void T(finish_cells)(char *stored, int64_t step, const char *held, int64_t count,
                            const uint32_t *hits, int64_t extra_hits) {
  const T(held) *from = (const T(held) *)held;
  char unhit[sizeof(STORED)];
  for (int64_t i = 0; i < count; i++) {
    char *places[2] = {unhit, stored + i * step};
    int64_t divisor = hits[i] + extra_hits + (hits[i] == 0);
    *(T(stored) *)places[hits[i] != 0] =
        (STORED)NARROW(extra_hits >= 0 ? MEAN(from[i], divisor) : from[i]);
  }
}
