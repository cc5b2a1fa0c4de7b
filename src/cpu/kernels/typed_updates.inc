/* Part of typed.inc: updates applied one after another. Each loop works on a copy of its
 * arguments, since compilers must assume that a store to a cell changes the original. */

SPECIALIZED int64_t T(near_scalars)(strew_op op, strew_updates u) {
  enum { BURST = STREW_LINE_BYTES / sizeof(int64_t) };
  int64_t i = 0;
  if (u.cells.stride == sizeof(HELD) && u.values.stride == sizeof(STORED) && u.first_key == 0) {
    while (i + BURST <= u.count) {
      prefetch((const char *)u.keys, (uint64_t)i + AHEAD_BYTES / sizeof(int64_t), sizeof(int64_t));
      if (op != STREW_OP_STREAM) {
        prefetch(u.values.at, (uint64_t)i + AHEAD_BYTES / sizeof(int64_t), sizeof(STORED));
      }
#pragma GCC unroll 8
      for (int j = 0; j < BURST; j++, i++) {
        uint64_t key = (uint64_t)u.keys[i];
        if (__builtin_expect(key >= (uint64_t)u.key_count, 0)) return i;
        T(meet)(op, u.cells.at + key * sizeof(HELD), u.values.at + (size_t)i * sizeof(STORED));
      }
    }
  }
  for (; i < u.count; i++) {
    uint64_t key = (uint64_t)u.keys[i] - (uint64_t)u.first_key;
    if (key >= (uint64_t)u.key_count) break;
    T(meet)(op, u.cells.at + (int64_t)key * u.cells.stride, u.values.at + i * u.values.stride);
  }
  return i;
}

SPECIALIZED int64_t T(far_scalars)(strew_op op, strew_updates u) {
  for (int64_t i = 0; i < strew_min(u.count, AHEAD_CELLS); i++) {
    prefetch(u.cells.at, (uint64_t)u.keys[i] - (uint64_t)u.first_key, u.cells.stride);
  }
  for (int64_t i = 0; i < u.count; i++) {
    if (i + AHEAD_CELLS < u.count) {
      prefetch(u.cells.at, (uint64_t)u.keys[i + AHEAD_CELLS] - (uint64_t)u.first_key,
               u.cells.stride);
    }
    uint64_t key = (uint64_t)u.keys[i] - (uint64_t)u.first_key;
    if (key >= (uint64_t)u.key_count) return i;
    T(meet)
    (op, u.cells.at + (int64_t)key * u.cells.stride,
     u.values.at + (u.positions ? u.positions[i] : i) * u.values.stride);
  }
  return u.count;
}

SPECIALIZED int64_t T(rows_of)(strew_op op, strew_updates u) {
  int64_t cell_bytes = prefetched_bytes(u.width, u.cells.step, sizeof(HELD));
  int64_t value_bytes = prefetched_bytes(u.width, u.values.step, sizeof(STORED));
  int64_t ahead = rows_ahead(strew_max(cell_bytes, value_bytes));
  for (int64_t i = -strew_min(ahead, u.count), next = 0; i < u.count; i++, next++) {
    if (next < u.count) {
      if (u.far) {
        prefetch_row(u.cells.at, (uint64_t)u.keys[next] - (uint64_t)u.first_key, u.cells.stride,
                     cell_bytes);
      }
      if (op != STREW_OP_STREAM) {
        prefetch_row(u.values.at, (uint64_t)(u.positions ? u.positions[next] : next),
                     u.values.stride, value_bytes);
      }
    }
    if (i < 0) continue;
    uint64_t key = (uint64_t)u.keys[i] - (uint64_t)u.first_key;
    if (key >= (uint64_t)u.key_count) return i;
    T(meet_row)
    (op, u.cells.at + (int64_t)key * u.cells.stride, u.cells.step,
     u.values.at + (u.positions ? u.positions[i] : i) * u.values.stride, u.values.step, u.width);
  }
  return u.count;
}

SPECIALIZED int64_t T(grid_of)(strew_op op, strew_updates u) {
  int64_t key_bytes = prefetched_bytes(u.width, sizeof(int64_t), sizeof(int64_t));
  int64_t value_bytes = prefetched_bytes(u.width, u.values.step, sizeof(STORED));
  int64_t ahead = rows_ahead(2 * key_bytes);
  bool has_gaps = u.values.stride != u.width * u.values.step;
  for (int64_t i = 0; i < u.count; i++) {
    if (has_gaps) {
      prefetch_row((const char *)u.keys, (uint64_t)(i + ahead),
                   u.key_pitch * (int64_t)sizeof(int64_t), key_bytes);
      if (op != STREW_OP_STREAM) {
        prefetch_row(u.values.at, (uint64_t)(i + ahead), u.values.stride, value_bytes);
      }
    }
    const int64_t *keys = u.keys + i * u.key_pitch;
    char *cells = u.cells.at + i * u.cell_pitch, *values = u.values.at + i * u.values.stride;
    for (int64_t j = 0; j < u.width; j++) {
      if (__builtin_expect((uint64_t)keys[j] < (uint64_t)u.key_count, 1)) {
        T(meet)
        (op, cells + j * u.cells.step + keys[j] * u.cells.stride, values + j * u.values.step);
      } else if (!u.skips) {
        return i * u.width + j;
      }
    }
  }
  return u.count * u.width;
}

SPECIALIZED int64_t T(updates_of)(update_form form, strew_op op, const strew_updates *u) {
  if (!((OPS)&1U << op)) __builtin_unreachable();
  if (form == FORM_GRID) return T(grid_of)(op, *u);
  if (form == FORM_ROWS) return T(rows_of)(op, *u);
  return u->far || u->positions ? T(far_scalars)(op, *u) : T(near_scalars)(op, *u);
}

SPECIALIZED int64_t T(updates)(update_form form, const strew_updates *u) {
  switch (u->op) {
    case STREW_OP_ASSIGN:
      return T(updates_of)(form, STREW_OP_ASSIGN, u);
    case STREW_OP_ADD:
      return T(updates_of)(form, STREW_OP_ADD, u);
    case STREW_OP_MUL:
      return T(updates_of)(form, STREW_OP_MUL, u);
    case STREW_OP_MIN:
      return T(updates_of)(form, STREW_OP_MIN, u);
    case STREW_OP_MAX:
      return T(updates_of)(form, STREW_OP_MAX, u);
    case STREW_OP_TAKE:
      return T(updates_of)(form, STREW_OP_TAKE, u);
    default:
      return T(updates_of)(form, STREW_OP_STREAM, u);
  }
}

static int64_t T(scalars)(const strew_updates *u) { return T(updates)(FORM_SCALARS, u); }
static int64_t T(rows)(const strew_updates *u) { return T(updates)(FORM_ROWS, u); }
static int64_t T(grid)(const strew_updates *u) { return T(updates)(FORM_GRID, u); }
