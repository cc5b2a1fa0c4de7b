/* Part of loops.inc: a min or max, with the position of the first value that attains it. */

/* A bool's result is 0 or 1, whatever byte stood for it. */
SPECIALIZED ELEMENT T(normalized)(ELEMENT value) {
#ifdef IS_BOOL
  return value != 0;
#else
  return value;
#endif
}

SPECIALIZED bool T(beats)(bool largest, ACCUMULATOR later, ACCUMULATOR held) {
  return JOIN(strew_beats, STEPS)(largest, later, held);
}

enum { T(BLOCK) = STREW_LINE_BYTES / 2 / sizeof(ACCUMULATOR) };

/* Once a group has a few members, the first comparison dismisses nearly every other value. */
SPECIALIZED void T(keep_extreme)(bool largest, bool is_first, char *cell, const char *element,
                                 char *winner, int64_t position) {
  ELEMENT value = T(normalized)(*(const T(element) *)element);
  ACCUMULATOR later = WIDEN(value), held = WIDEN(*(const T(element) *)cell);
  if (!is_first && ((largest ? later < held : later > held) || !T(beats)(largest, later, held))) {
    return;
  }
  *(T(element) *)cell = value;
  *(int64_t *)winner = position;
}

/* Takes part of a packed row with vectors, and so with no branch to mispredict. */
SPECIALIZED void T(keep_extremes_in_block)(bool largest, int count, T(element) *restrict cells,
                                           const T(element) *restrict values,
                                           int64_t *restrict winners, int64_t position) {
#pragma omp simd
  for (int j = 0; j < count; j++) {
    ELEMENT value = T(normalized)(values[j]), held = cells[j];
    bool wins = T(beats)(largest, WIDEN(value), WIDEN(held));
    int64_t winner = winners[j];
    cells[j] = wins ? value : held;
    winners[j] = wins ? position : winner;
  }
}

SPECIALIZED void T(prefetch_extremes)(const strew_updates *u, strew_plane winners, int64_t i,
                                      int64_t bytes) {
  if (u->scattered) prefetch_bytes(values_of(u, i), bytes);
  if (!u->far || u->keys[i] == u->keys[i - 1]) return;
  uint64_t key = (uint64_t)u->keys[i] - (uint64_t)u->first_key;
  prefetch_bytes(cells_of(u, i), bytes);
  prefetch_bytes(strew_row_address(winners.at, key, winners.stride),
                 bytes / (int64_t)sizeof(ELEMENT) * (int64_t)sizeof(int64_t));
}

SPECIALIZED int64_t T(extremes_of)(bool largest, strew_updates u, strew_plane winners,
                                   int64_t first, const int64_t *numbers, int64_t done) {
  bool is_packed = u.cells.step == sizeof(ELEMENT) && u.values.step == sizeof(ELEMENT);
  int64_t in_blocks = is_packed ? u.width - u.width % T(BLOCK) : 0;
  int64_t bytes = strew_min(in_blocks * (int64_t)sizeof(ELEMENT), STREW_LEAD_BYTES / 8);
  int64_t ahead = bytes > 0 ? rows_ahead(4 * bytes) : u.count;
  for (int64_t i = done; i < u.count; i++) {
    if (i + ahead < u.count) T(prefetch_extremes)(&u, winners, i + ahead, bytes);
    if (!key_is_in_range(&u, i)) return i;
    char *cells = cells_of(&u, i), *values = values_of(&u, i);
    char *winner_row = winners.at + (u.keys[i] - u.first_key) * winners.stride;
    int64_t position = numbers ? numbers[i] : first + (u.positions ? u.positions[i] : i), j = 0;
    /* A whole row is hit at once, so its first winner tells whether it has been. */
    if (*(int64_t *)winner_row < 0) {
      for (; j < u.width; j++) {
        T(keep_extreme)
        (largest, true, cells + j * u.cells.step, values + j * u.values.step,
         winner_row + j * winners.step, position);
      }
      continue;
    }
    T(element) *held = (T(element) *)cells;
    const T(element) *later = (const T(element) *)values;
    int64_t *numbered = (int64_t *)winner_row;
    for (; j < in_blocks; j += T(BLOCK)) {
      T(keep_extremes_in_block)(largest, T(BLOCK), held + j, later + j, numbered + j, position);
    }
#ifdef IS_FLOAT
    if (is_packed && u.width & T(BLOCK) / 2) {
      T(keep_extremes_in_block)(largest, T(BLOCK) / 2, held + j, later + j, numbered + j, position);
      j += T(BLOCK) / 2;
    }
#endif
    for (; j < u.width; j++) {
      T(keep_extreme)
      (largest, false, cells + j * u.cells.step, values + j * u.values.step,
       winner_row + j * winners.step, position);
    }
  }
  return u.count;
}

SPECIALIZED int64_t *T(winner_of)(const strew_updates *u, strew_plane winners, int64_t i) {
  uint64_t key = (uint64_t)u->keys[i] - (uint64_t)u->first_key;
  return (int64_t *)strew_row_address(winners.at, key, winners.stride);
}

SPECIALIZED ELEMENT T(value_of)(const strew_updates *u, int64_t i) {
  return T(normalized)(*(const T(element) *)values_of(u, i));
}

/* A branch on each comparison would be mispredicted at every new extreme, and hold up the loads
 * behind it. So the values of a line that may win are first found without one. Returns how many
 * updates it took, in whole lines. */
SPECIALIZED int64_t T(extreme_lines)(bool largest, strew_updates u, strew_plane winners,
                                     int64_t first, const int64_t *numbers) {
  int64_t i = 0, prefetched_until = u.far ? u.count - AHEAD_CELLS - KEYS_PER_LINE : -1;
  for (; i + KEYS_PER_LINE <= u.count; i += KEYS_PER_LINE) {
    prefetch(u.keys + i, u.key_lead);
    prefetch(values_of(&u, i), u.value_lead);
    for (int j = 0; i <= prefetched_until && j < KEYS_PER_LINE; j++) {
      prefetch(cells_of(&u, i + AHEAD_CELLS + j), 0);
      prefetch(T(winner_of)(&u, winners, i + AHEAD_CELLS + j), 0);
    }
    unsigned contenders = 0;
#pragma GCC unroll 8
    for (int j = 0; j < KEYS_PER_LINE; j++) {
      if (!key_is_in_range(&u, i + j)) return i;
      ACCUMULATOR later = WIDEN(T(value_of)(&u, i + j));
      ACCUMULATOR held = WIDEN(*(const T(element) *)cells_of(&u, i + j));
      bool is_first = *T(winner_of)(&u, winners, i + j) < 0;
      contenders |= (unsigned)(is_first | !(largest ? later < held : later > held)) << j;
    }
    for (; contenders; contenders &= contenders - 1) {
      int64_t at = i + __builtin_ctz(contenders), *winner = T(winner_of)(&u, winners, at);
      T(element) *cell = (T(element) *)cells_of(&u, at);
      ELEMENT value = T(value_of)(&u, at);
      if ((*winner < 0) | T(beats)(largest, WIDEN(value), WIDEN(*cell))) {
        *cell = value;
        *winner = numbers ? numbers[at] : first + at;
      }
    }
  }
  return i;
}

SPECIALIZED int64_t T(scalar_extremes)(bool largest, strew_updates u, strew_plane winners,
                                       int64_t first, const int64_t *numbers) {
  int64_t done = 0;
  u.width = 1; /* As a constant, this removes the loops along a row. */
  /* Within a run, a line's values would all be compared with a cell that is out of date. */
  if (!u.positions && u.cells.stride == sizeof(ELEMENT) && u.values.stride == sizeof(ELEMENT) &&
      !strew_keys_repeat(&u, 4)) {
    done = T(extreme_lines)(largest, u, winners, first, numbers);
  }
  return T(extremes_of)(largest, u, winners, first, numbers, done);
}

static int64_t T(extremes)(const strew_updates *u, strew_plane winners, int64_t first,
                           const int64_t *numbers) {
  assert(u->combine == STREW_COMBINE_MIN || u->combine == STREW_COMBINE_MAX);
  if (u->width == 1) {
    return u->combine == STREW_COMBINE_MAX ? T(scalar_extremes)(true, *u, winners, first, numbers)
                                           : T(scalar_extremes)(false, *u, winners, first, numbers);
  }
  return u->combine == STREW_COMBINE_MAX ? T(extremes_of)(true, *u, winners, first, numbers, 0)
                                         : T(extremes_of)(false, *u, winners, first, numbers, 0);
}
