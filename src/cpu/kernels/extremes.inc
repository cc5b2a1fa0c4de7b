/* Part of loops.inc: a min or max, with the position of the first value that attains it. */

/* A bool's result is 0 or 1, whatever byte stood for it. */
SPECIALIZED ELEMENT T(normalized)(ELEMENT value) {
#ifdef IS_BOOL
  return value != 0;
#else
  return value;
#endif
}

/* Whether a later value takes the place of the one in a cell. This has no branches. */
SPECIALIZED bool T(beats)(bool largest, ACCUMULATOR later, ACCUMULATOR held) {
  bool is_beyond = largest ? later > held : later < held;
#ifdef IS_FLOAT
  bool is_other_zero = (later == held) & ((signbit(largest ? held : later) != 0) &
                                          (signbit(largest ? later : held) == 0));
  return is_beyond | is_other_zero | ((later != later) & (held == held));
#else
  return is_beyond;
#endif
}

SPECIALIZED int64_t T(extremes_of)(bool largest, strew_updates u, strew_plane winners,
                                   int64_t first) {
  for (int64_t i = 0; i < u.count; i++) {
    if (!key_is_in_range(&u, i)) return i;
    char *cells = cells_of(&u, i), *values = values_of(&u, i);
    char *numbers = winners.at + (u.keys[i] - u.first_key) * winners.stride;
    int64_t position = first + (u.positions ? u.positions[i] : i);
    /* A whole row is hit at once, so its first winner tells whether it has been. */
    bool is_first = *(int64_t *)numbers < 0;
    for (int64_t j = 0; j < u.width; j++) {
      T(element) *cell = (T(element) *)(cells + j * u.cells.step);
      ELEMENT value = T(normalized)(*(const T(element) *)(values + j * u.values.step));
      ACCUMULATOR later = WIDEN(value), held = WIDEN(*cell);
      /* Once a group has a few members, this one comparison dismisses nearly every other. */
      if (!is_first && (largest ? later < held : later > held)) continue;
      if (!is_first && !T(beats)(largest, later, held)) continue;
      *cell = value;
      *(int64_t *)(numbers + j * winners.step) = position;
    }
  }
  return u.count;
}

static int64_t T(extremes)(const strew_updates *u, strew_plane winners, int64_t first) {
  assert(u->combine == STREW_COMBINE_MIN || u->combine == STREW_COMBINE_MAX);
  return u->combine == STREW_COMBINE_MAX ? T(extremes_of)(true, *u, winners, first)
                                         : T(extremes_of)(false, *u, winners, first);
}
