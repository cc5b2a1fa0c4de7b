/* Part of typed.inc: updates that are sorted by key, reduced a group at a time. */

#ifdef WEIGHTED
/* Each product is rounded before it is combined; with STREW_OP_ASSIGN it is only stored. */
SPECIALIZED void T(meet_weighted)(strew_op op, T(held) *restrict to, const char *restrict row,
                                  int64_t step, int64_t width, HELD weight) {
  enum { LINE = STREW_LINE_BYTES / sizeof(HELD) };
  int64_t at = 0;
  for (; step == sizeof(HELD) && at + LINE <= width; at += LINE) {
#pragma omp simd
    for (int64_t j = at; j < at + LINE; j++) {
      HELD product = ((const T(held) *)row)[j] * weight;
      to[j] = op == STREW_OP_ASSIGN ? product : COMBINE(op, to[j], product);
    }
  }
  for (; at < width; at++) {
    HELD product = *(const T(held) *)(row + at * step) * weight;
    to[at] = op == STREW_OP_ASSIGN ? product : COMBINE_ONE(op, to[at], product);
  }
}
#endif

/* Takes one row into the accumulators, which it starts if `is_first`. */
SPECIALIZED void T(take_in)(strew_op op, bool is_first, char *held, char *row,
                            const strew_groups *g, int64_t position) {
#ifdef WEIGHTED
  if (g->weights.at) {
    HELD weight = *(const T(held) *)(g->weights.at + position * g->weights.stride);
    if (is_first) {
      T(meet_weighted)(STREW_OP_ASSIGN, (T(held) *)held, row, g->values.step, g->width, weight);
    } else {
      T(meet_weighted)(op, (T(held) *)held, row, g->values.step, g->width, weight);
    }
    return;
  }
#endif
  (void)position;
  if (is_first) {
    T(widen_row)(held, row, g->values.step, g->width);
  } else {
    T(meet_row)(op, held, sizeof(HELD), row, g->values.step, g->width);
  }
}

SPECIALIZED int64_t T(row_of)(const strew_groups *g, int64_t i) {
  return g->rows ? g->rows[g->pairs[i].position] : g->pairs[i].position;
}

/* In three steps: a row's number, the translation of its address, and the row. */
SPECIALIZED void T(prefetch_after)(const strew_groups *g, int64_t i, int64_t row_bytes) {
  int64_t next = i + rows_ahead(row_bytes), later = next + AHEAD_PAGES, last = later + AHEAD_CELLS;
  if (g->rows && last < g->count) {
    prefetch((const char *)g->rows, (uint64_t)g->pairs[last].position, sizeof(int64_t));
  }
  if (later < g->count) prefetch_far(g->values.at, (uint64_t)T(row_of)(g, later), g->values.stride);
  if (next >= g->count) return;
  if (g->weights.at) prefetch(g->weights.at, (uint64_t)g->pairs[next].position, g->weights.stride);
  prefetch_row(g->values.at, (uint64_t)T(row_of)(g, next), g->values.stride, row_bytes);
  /* The processor follows the cells of long rows itself. */
  prefetch_row(g->cells.at, (uint64_t)g->pairs[next].key, g->cells.stride,
               row_bytes / 4 <= STREW_LINE_BYTES ? row_bytes : 1);
}

SPECIALIZED void T(fold_of)(strew_op op, strew_groups g) {
  if (!((OPS)&1U << op)) __builtin_unreachable();
  _Alignas(STREW_LINE_BYTES) char held[STREW_FOLD_BYTES];
  int64_t row_bytes = prefetched_bytes(g.width, g.values.step, sizeof(STORED)), members = 0;
  /* Where the cells can accumulate, no branch depends on where a group ends. */
  bool in_cells = op != STREW_OP_ASSIGN && sizeof(HELD) == sizeof(STORED) && g.include_self &&
                  !g.divides && g.cells.step == sizeof(HELD);
  for (int64_t i = 0; i < g.count; i++) {
    T(prefetch_after)(&g, i, row_bytes);
    strew_pair pair = g.pairs[i];
    char *cell = g.cells.at + pair.key * g.cells.stride;
    char *row = g.values.at + T(row_of)(&g, i) * g.values.stride;
    bool is_last = !in_cells && (i + 1 == g.count || g.pairs[i + 1].key != pair.key);
    if (op == STREW_OP_ASSIGN && !g.weights.at) {
      if (is_last) T(meet_row)(op, cell, g.cells.step, row, g.values.step, g.width);
      continue;
    }
    if (members == 0 && g.include_self) {
      if (!in_cells) T(widen_row)(held, cell, g.cells.step, g.width);
      members = 1;
    }
    T(take_in)(op, members++ == 0, in_cells ? cell : held, row, &g, pair.position);
    if (is_last) {
      T(finish_row)(cell, g.cells.step, held, g.width, g.divides ? members : 0);
      members = 0;
    }
  }
}

static void T(fold)(const strew_groups *g) {
  switch (g->op) {
    case STREW_OP_ASSIGN:
      T(fold_of)(STREW_OP_ASSIGN, *g);
      break;
    case STREW_OP_ADD:
      T(fold_of)(STREW_OP_ADD, *g);
      break;
    case STREW_OP_MUL:
      T(fold_of)(STREW_OP_MUL, *g);
      break;
    case STREW_OP_MIN:
      T(fold_of)(STREW_OP_MIN, *g);
      break;
    default:
      T(fold_of)(STREW_OP_MAX, *g);
      break;
  }
}

/* Goes backwards, so that the first position with the result's value is written last. */
static void T(locate)(const strew_groups *groups) {
  if (!((OPS)&ORDER_OPS)) __builtin_unreachable();
  strew_groups g = *groups;
  int64_t stride = g.cells.stride / (int64_t)sizeof(STORED);
  int64_t step = g.cells.step / (int64_t)sizeof(STORED);
  for (int64_t i = g.count - 1; i >= 0; i--) {
    strew_pair pair = g.pairs[i];
    const char *cells = g.cells.at + pair.key * g.cells.stride;
    const char *row = g.values.at + pair.position * g.values.stride;
    int64_t *places = (int64_t *)g.places + pair.key * stride;
    for (int64_t j = 0; j < g.width; j++) {
      STORED value = (STORED)NARROW((HELD)WIDEN(*(const T(stored) *)(row + j * g.values.step)));
      bool matches = memcmp((const char *)&value, cells + j * g.cells.step, sizeof value) == 0;
#ifdef IS_NAN
      matches |= IS_NAN(WIDEN(value)) != 0;
#endif
      int64_t place = places[j * step];
      places[j * step] = place ^ ((place ^ pair.position) & -(int64_t)matches);
    }
  }
}
