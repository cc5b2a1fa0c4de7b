/* Part of typed.inc: updates that are sorted by key, reduced a group at a time. */

#ifdef WEIGHTED
static void T(weigh)(T(held) *restrict to, const char *row, int64_t step, int64_t width,
                     HELD weight) {
  if (step == sizeof(HELD)) {
#pragma omp simd
    for (int64_t j = 0; j < width; j++) to[j] = ((const T(held) *)row)[j] * weight;
  } else {
    for (int64_t j = 0; j < width; j++) to[j] = *(const T(held) *)(row + j * step) * weight;
  }
}
#endif

SPECIALIZED void T(fold_of)(strew_op op, strew_groups g) {
  if (!((OPS)&1U << op)) __builtin_unreachable();
  _Alignas(STREW_LINE_BYTES) char held[STREW_FOLD_BYTES];
#ifdef WEIGHTED
  _Alignas(STREW_LINE_BYTES) char weighed[STREW_FOLD_BYTES];
#endif
  int64_t row_bytes = prefetched_bytes(g.width, g.values.step, sizeof(STORED));
  int64_t ahead = rows_ahead(row_bytes), members = 0;
  for (int64_t i = 0; i < g.count; i++) {
    if (i + ahead < g.count) {
      strew_pair next = g.pairs[i + ahead];
      if (g.rows && i + 2 * ahead < g.count) {
        prefetch((const char *)g.rows, (uint64_t)g.pairs[i + 2 * ahead].position, sizeof(int64_t));
        if (g.weights.at) prefetch(g.weights.at, (uint64_t)next.position, g.weights.stride);
      }
      prefetch_row(g.values.at, (uint64_t)(g.rows ? g.rows[next.position] : next.position),
                   g.values.stride, row_bytes);
      prefetch(g.cells.at, (uint64_t)next.key, g.cells.stride);
    }
    strew_pair pair = g.pairs[i];
    bool is_last = i + 1 == g.count || g.pairs[i + 1].key != pair.key;
    if (op == STREW_OP_ASSIGN && !is_last) continue;
    char *cell = g.cells.at + pair.key * g.cells.stride;
    char *row = g.values.at + (g.rows ? g.rows[pair.position] : pair.position) * g.values.stride;
    int64_t step = g.values.step;
#ifdef WEIGHTED
    if (g.weights.at) {
      HELD weight = *(const T(held) *)(g.weights.at + pair.position * g.weights.stride);
      T(weigh)((T(held) *)weighed, row, step, g.width, weight);
      row = weighed;
      step = sizeof(HELD);
    }
#endif
    if (op == STREW_OP_ASSIGN) {
      T(meet_row)(op, cell, g.cells.step, row, step, g.width);
      continue;
    }
    if (members == 0 && g.include_self) {
      T(widen_row)(held, cell, g.cells.step, g.width);
      members = 1;
    }
    if (members++ == 0) {
      T(widen_row)(held, row, step, g.width);
    } else {
      T(meet_row)(op, held, sizeof(HELD), row, step, g.width);
    }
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
