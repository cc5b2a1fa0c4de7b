/* Part of typed.inc: updates applied one after another. Each loop works on a copy of its
 * arguments, since compilers must assume that a store to a cell changes the original. */

/* Packed cells, and packed values or just one, a line of keys at a time. Returns how many updates
 * that covers. Only the streams are prefetched: the processor runs far enough ahead to find cached
 * cells itself. */
SPECIALIZED int64_t T(scalar_bursts)(strew_op op, bool placed, int64_t value_stride,
                                     strew_updates u) {
  enum { LINE = STREW_LINE_BYTES / sizeof(STORED) };
  stream_leads key_leads = leads_for(u.keys), value_leads = leads_for(u.values.at);
  uintptr_t origin = (uintptr_t)u.cells.at - (uint64_t)u.first_key * sizeof(HELD);
  int64_t i = 0;
  for (; i + KEYS_PER_LINE <= u.count; i += KEYS_PER_LINE) {
    if (!placed) {
      follow(key_leads, u.keys + i);
      if (!line_is_in_range(u.keys + i, u.first_key, u.key_count)) break;
    }
#pragma GCC unroll 8
    for (int j = 0; j < KEYS_PER_LINE; j++) {
      int64_t position = placed ? u.positions[i + j] : i + j;
      char *value = u.values.at + position * value_stride;
      if (placed && j % 4 == 0) prefetch(value, AHEAD_BYTES / sizeof(int64_t), sizeof(STORED));
      if (!placed && value_stride && j % LINE == 0) follow(value_leads, value);
      char *cell = (char *)(origin + (uint64_t)u.keys[i + j] * sizeof(HELD)); // NOLINT
      T(meet)(op, cell, value);
    }
  }
  return i;
}

SPECIALIZED int64_t T(near_scalars)(strew_op op, strew_updates u) {
  int64_t i = 0;
  if (u.cells.stride == sizeof(HELD) && u.values.stride == sizeof(STORED)) {
    i = u.positions ? T(scalar_bursts)(op, true, sizeof(STORED), u)
                    : T(scalar_bursts)(op, false, sizeof(STORED), u);
  } else if (op < STREW_OP_TAKE && u.cells.stride == sizeof(HELD) && u.values.stride == 0) {
    i = T(scalar_bursts)(op, false, 0, u);
  }
  for (; i < u.count; i++) {
    uint64_t key = (uint64_t)u.keys[i] - (uint64_t)u.first_key;
    if (key >= (uint64_t)u.key_count) break;
    T(meet)
    (op, u.cells.at + (int64_t)key * u.cells.stride,
     u.values.at + (u.positions ? u.positions[i] : i) * u.values.stride);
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

/* Packed rows of at most a line, where the cost of the loop itself shows. */
SPECIALIZED int64_t T(short_rows)(strew_op op, strew_updates u) {
  int64_t cell_bytes = u.width * (int64_t)sizeof(HELD);
  for (int64_t i = 0; i < u.count; i++) {
    if (u.far && i + AHEAD_CELLS < u.count) {
      uint64_t start =
          ((uint64_t)u.keys[i + AHEAD_CELLS] - (uint64_t)u.first_key) * (uint64_t)u.cells.stride;
      prefetch(u.cells.at, start, 1);
      prefetch(u.cells.at, start + (uint64_t)cell_bytes - 1, 1);
    }
    uint64_t key = (uint64_t)u.keys[i] - (uint64_t)u.first_key;
    if (key >= (uint64_t)u.key_count) return i;
    char *cells = u.cells.at + (int64_t)key * u.cells.stride;
    char *values = u.values.at + (u.positions ? u.positions[i] : i) * u.values.stride;
    if (op != STREW_OP_STREAM) {
      prefetch(values, 1, AHEAD_BYTES);
      prefetch_far(values, 6, AHEAD_BYTES); /* the processor loses a stream that has gaps */
    }
    if (COPY_OPS & 1U << op) {
      T(meet_row)(op, cells, sizeof(HELD), values, sizeof(STORED), u.width);
    } else {
      T(combine_short)(op, (T(held) *)cells, (const T(stored) *)values, u.width);
    }
  }
  return u.count;
}

SPECIALIZED int64_t T(rows_of)(strew_op op, strew_updates u) {
  int64_t cell_bytes = prefetched_bytes(u.width, u.cells.step, sizeof(HELD));
  int64_t value_bytes = prefetched_bytes(u.width, u.values.step, sizeof(STORED));
  int64_t ahead = rows_ahead(strew_max(cell_bytes, value_bytes));
  bool is_stream = op != STREW_OP_STREAM && !u.positions && u.values.step == sizeof(STORED) &&
                   u.values.stride == u.width * u.values.step;
  stream_leads leads = leads_for(u.values.at);
  for (int64_t i = -strew_min(ahead, u.count), next = 0; i < u.count; i++, next++) {
    if (u.scattered && next + AHEAD_PAGES < u.count) {
      prefetch_far(u.values.at, (uint64_t)u.positions[next + AHEAD_PAGES], u.values.stride);
    }
    if (next < u.count) {
      if (u.far) {
        prefetch_row(u.cells.at, (uint64_t)u.keys[next] - (uint64_t)u.first_key, u.cells.stride,
                     cell_bytes);
      }
      if (op != STREW_OP_STREAM && !is_stream) {
        prefetch_row(u.values.at, (uint64_t)(u.positions ? u.positions[next] : next),
                     u.values.stride, value_bytes);
      }
    }
    if (i < 0) continue;
    if (is_stream) follow_all(leads, u.values.at + i * u.values.stride, u.values.stride);
    uint64_t key = (uint64_t)u.keys[i] - (uint64_t)u.first_key;
    if (key >= (uint64_t)u.key_count) return i;
    T(meet_row)
    (op, u.cells.at + (int64_t)key * u.cells.stride, u.cells.step,
     u.values.at + (u.positions ? u.positions[i] : i) * u.values.stride, u.values.step, u.width);
  }
  return u.count;
}

/* One packed row of a grid, a line of keys at a time. Returns how many elements that covers. */
SPECIALIZED int64_t T(grid_bursts)(strew_op op, strew_updates u, const int64_t *keys, char *cells,
                                   char *values, int64_t ahead) {
  int64_t j = 0, key_lead = ahead * u.key_pitch, value_lead = ahead * u.values.stride;
  prefetch_far((const char *)keys, (uint64_t)(key_lead + u.width - 1), sizeof *keys);
  prefetch_far(values, (uint64_t)(value_lead + u.width * (int64_t)sizeof(STORED) - 1), 1);
  for (; j + KEYS_PER_LINE <= u.width; j += KEYS_PER_LINE) {
    prefetch_far((const char *)keys, (uint64_t)(key_lead + j), sizeof *keys);
    prefetch_far(values, (uint64_t)(value_lead + j * (int64_t)sizeof(STORED)), 1);
    if (!line_is_in_range(keys + j, 0, u.key_count)) break;
#pragma GCC unroll 8
    for (int k = 0; k < KEYS_PER_LINE; k++) {
      T(meet)
      (op, cells + keys[j + k] * u.cells.stride + (size_t)(j + k) * sizeof(HELD),
       values + (size_t)(j + k) * sizeof(STORED));
    }
  }
  return j;
}

SPECIALIZED int64_t T(grid_of)(strew_op op, strew_updates u) {
  int64_t key_bytes = prefetched_bytes(u.width, sizeof(int64_t), sizeof(int64_t));
  int64_t value_bytes = prefetched_bytes(u.width, u.values.step, sizeof(STORED));
  int64_t ahead = rows_ahead(2 * key_bytes);
  bool is_packed = u.cells.step == sizeof(HELD) && u.values.step == sizeof(STORED);
  bool has_gaps = u.values.stride != u.width * u.values.step;
  for (int64_t i = 0; i < u.count; i++) {
    if (has_gaps && !is_packed) {
      prefetch_row((const char *)u.keys, (uint64_t)(i + ahead),
                   u.key_pitch * (int64_t)sizeof(int64_t), key_bytes);
      prefetch_row(u.values.at, (uint64_t)(i + ahead), u.values.stride, value_bytes);
    }
    const int64_t *keys = u.keys + i * u.key_pitch;
    char *cells = u.cells.at + i * u.cell_pitch, *values = u.values.at + i * u.values.stride;
    int64_t j = is_packed ? T(grid_bursts)(op, u, keys, cells, values, ahead) : 0;
    for (; j < u.width; j++) {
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
  if (!((OPS)&1U << op) || (op == STREW_OP_STREAM && form != FORM_ROWS)) __builtin_unreachable();
  if (form == FORM_GRID) return T(grid_of)(op, *u);
  if (form == FORM_SCALARS) return u->far ? T(far_scalars)(op, *u) : T(near_scalars)(op, *u);
  bool is_short = u->width * (int64_t)sizeof(HELD) <= STREW_LINE_BYTES && !u->scattered &&
                  u->cells.step == sizeof(HELD) && u->values.step == sizeof(STORED);
  return is_short ? T(short_rows)(op, *u) : T(rows_of)(op, *u);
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
