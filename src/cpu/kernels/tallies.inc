/* The template of a strew_tally_loops. Before including it, define NAME, ELEMENT as the values'
 * type, ACCUMULATOR, STEPS as the accumulator's name in core/arithmetic.h, and any of these:
 *   IS_FLOAT    The type is a real float.
 *   IS_RARE     One slower copy of each loop serves all steps.
 *   ONLY_SUMS   It is used only where the combine is a sum. */

#include "cpu/kernels/row_walk.h"

#define T(name) JOIN(JOIN(tally, name), NAME)
#define STEP(name) JOIN(JOIN(strew, name), STEPS)

/* A member of a packed struct may lie anywhere, whatever its type. */
typedef struct __attribute__((packed, may_alias)) {
  ELEMENT value;
} T(element);

typedef struct __attribute__((packed, may_alias)) {
  ACCUMULATOR value;
} T(slot);

typedef struct {
  ACCUMULATOR total;
  int64_t count;
} T(tally);

SPECIALIZED T(tally) T(load)(strew_tallies tallies, int64_t row, int64_t column) {
  return (T(tally)){((const T(slot) *)(tallies.totals + row * tallies.stride))[column].value,
                    ((const unaligned_int64 *)(tallies.counts + row * tallies.stride))[column]};
}

SPECIALIZED void T(store)(strew_tallies tallies, int64_t row, int64_t column, T(tally) tally) {
  ((T(slot) *)(tallies.totals + row * tallies.stride))[column].value = tally.total;
  ((unaligned_int64 *)(tallies.counts + row * tallies.stride))[column] = tally.count;
}

SPECIALIZED ACCUMULATOR T(centre)(strew_tallies tallies, int64_t row, int64_t column) {
  return ((const T(slot) *)(tallies.centres + row * tallies.stride))[column].value;
}

/* ---- What a member does to a tally ---- */

/* Whether the member at `later`, which is one more than its position, takes the place of `held`. */
SPECIALIZED bool T(wins)(strew_combine combine, T(tally) held, T(tally) later) {
  bool is_earlier = (uint64_t)later.count - 1 < (uint64_t)held.count - 1;
  if (combine == STREW_COMBINE_FIRST) return is_earlier;
  if (combine == STREW_COMBINE_LAST) return later.count > held.count;
  bool largest = combine == STREW_COMBINE_MAX;
  bool beats = STEP(beats)(largest, later.total, held.total);
  bool is_beaten = STEP(beats)(largest, held.total, later.total);
  return (held.count == 0) | beats | (is_earlier & !is_beaten);
}

/* This has no branches, for use in vector loops. A total starts as the identity, if any. */
SPECIALIZED T(tally)
    T(join)(strew_tally_steps steps, T(tally) held, T(tally) later, bool is_member) {
  ACCUMULATOR total = later.total, identity;
  if (steps.locates) {
    is_member &= T(wins)(steps.combine, held, later);
    return (T(tally)){is_member ? total : held.total, is_member ? later.count : held.count};
  }
  if (STEP(identity)(steps.combine, &identity) || held.count > 0) {
    total = STEP(combine)(steps.combine, held.total, total);
  }
  return (T(tally)){is_member ? total : held.total, held.count + (is_member ? later.count : 0)};
}

/* A row takes the same steps as a single tally. But there a gap is hard to predict, and a new
 * extreme is rare. */
SPECIALIZED T(tally) T(take_one)(strew_tally_steps steps, bool skips_nan, T(tally) held,
                                 ACCUMULATOR value, ACCUMULATOR centre, int64_t number) {
  T(tally) later = {STEP(lift_about)(steps.lift, value, centre), steps.locates ? number + 1 : 1};
  bool is_member = !(skips_nan && STEP(is_nan)(value));
#ifdef IS_FLOAT
  ACCUMULATOR identity;
  if (!steps.locates && STEP(identity)(steps.combine, &identity)) {
    if (skips_nan)
      later.total = JOIN(unless_nan, STEPS)(value, later.total, identity, &later.count);
    bool is_extreme = steps.combine == STREW_COMBINE_MIN || steps.combine == STREW_COMBINE_MAX;
    bool largest = steps.combine == STREW_COMBINE_MAX;
    return (T(tally)){is_extreme ? JOIN(extreme, STEPS)(largest, held.total, later.total)
                                 : STEP(combine)(steps.combine, held.total, later.total),
                      held.count + later.count};
  }
#endif
  return T(join)(steps, held, later, is_member);
}

/* ---- Updates of one packed element each ---- */

#ifndef IS_RARE

SPECIALIZED int64_t T(bytes)(strew_tally_steps steps) {
  return (int64_t)(sizeof(ACCUMULATOR) * (1 + steps.is_centred) + sizeof(int64_t));
}

/* With these as constants, one address serves all the parts of a tally. */
SPECIALIZED strew_tallies T(of_update)(strew_tally_steps steps, const strew_tally_updates *t,
                                       int64_t i) {
  int64_t bytes = T(bytes)(steps);
  char *at = t->tallies.totals + (t->updates.keys[i] - t->updates.first_key) * bytes;
  return (strew_tallies){at, at + steps.is_centred * sizeof(ACCUMULATOR),
                         at + bytes - sizeof(int64_t), 0};
}

SPECIALIZED void T(scalar)(strew_tally_steps steps, bool skips_nan, const strew_tally_updates *t,
                           int64_t i) {
  strew_tallies at = T(of_update)(steps, t, i);
  ACCUMULATOR value = ((const T(element) *)t->updates.values.at)[i].value;
  int64_t number = t->numbers ? t->numbers[i] : t->first + i;
  T(tally) held = T(load)(at, 0, 0);
  held = T(take_one)(steps, skips_nan, held, value, T(centre)(at, 0, 0), number);
  if (steps.counts_apart) {
    ((T(slot) *)at.totals)->value = held.total;
  } else {
    T(store)(at, 0, 0, held);
  }
}

/* Whether an update cannot change a first member, a min or a max, whose counts need only show that
 * they have a member. No update of its line has a number below `earliest`. Once a group has a few
 * members, nearly every update is dismissed. */
SPECIALIZED bool T(is_dismissed)(strew_tally_steps steps, bool skips_nan,
                                 const strew_tally_updates *t, int64_t i, int64_t earliest) {
  T(tally) held = T(load)(T(of_update)(steps, t, i), 0, 0);
  if (steps.combine == STREW_COMBINE_FIRST) return (uint64_t)held.count - 1 < (uint64_t)earliest;
  ACCUMULATOR later = ((const T(element) *)t->updates.values.at)[i].value;
  if (steps.combine == STREW_COMBINE_MIN) {
    return skips_nan ? !(later <= held.total) : later > held.total;
  }
  return skips_nan ? !(later >= held.total) : later < held.total;
}

/* Returns how many of a line of updates come before a key that is out of range. Only sums are short
 * and common enough to be worth unrolling. */
SPECIALIZED int T(line)(strew_tally_steps steps, bool skips_nan, const strew_tally_updates *t,
                        int64_t i) {
  int j = 0;
  if (steps.combine == STREW_COMBINE_SUM) {
#pragma GCC unroll 8
    for (; j < KEYS_PER_LINE; j++) {
      if (!key_is_in_range(&t->updates, i + j)) break;
      T(scalar)(steps, skips_nan, t, i + j);
    }
    return j;
  }
  if (steps.combine != STREW_COMBINE_LAST) {
    int64_t earliest = t->numbers ? 0 : t->first + i;
#pragma GCC unroll 8
    for (; j < KEYS_PER_LINE; j++) {
      if (!key_is_in_range(&t->updates, i + j)) break;
      if (!T(is_dismissed)(steps, skips_nan, t, i + j, earliest)) break;
    }
  }
  if (steps.combine == STREW_COMBINE_MIN || steps.combine == STREW_COMBINE_MAX) {
    unsigned contenders = 0;
    for (; j < KEYS_PER_LINE && key_is_in_range(&t->updates, i + j); j++) {
      contenders |= (unsigned)!T(is_dismissed)(steps, skips_nan, t, i + j, 0) << j;
    }
    for (; contenders; contenders &= contenders - 1) {
      T(scalar)(steps, skips_nan, t, i + __builtin_ctz(contenders));
    }
    return j;
  }
  for (; j < KEYS_PER_LINE && key_is_in_range(&t->updates, i + j); j++) {
    T(scalar)(steps, skips_nan, t, i + j);
  }
  return j;
}

SPECIALIZED int64_t T(scalars)(strew_tally_steps steps, bool skips_nan, strew_tally_updates t) {
  const strew_updates u = t.updates;
  int64_t i = 0, prefetched_until = u.far ? u.count - AHEAD_CELLS - KEYS_PER_LINE : -1;
  for (; i + KEYS_PER_LINE <= u.count; i += KEYS_PER_LINE) {
    prefetch(u.keys + i, u.key_lead);
    /* Few values are a first member, and the others are never read. */
    if (steps.combine != STREW_COMBINE_FIRST) {
      prefetch((const T(element) *)u.values.at + i, u.value_lead);
    }
    for (int j = 0; i <= prefetched_until && j < KEYS_PER_LINE; j++) {
      uint64_t key = (uint64_t)u.keys[i + AHEAD_CELLS + j] - (uint64_t)u.first_key;
      prefetch(strew_row_address(t.tallies.totals, key, T(bytes)(steps)), 0);
    }
    int done = T(line)(steps, skips_nan, &t, i);
    if (done < KEYS_PER_LINE) return i + done;
  }
  for (; i < u.count && key_is_in_range(&u, i); i++) T(scalar)(steps, skips_nan, &t, i);
  return i;
}

/* A tally stays in registers for a whole run, where the loop above would wait for each store. */
SPECIALIZED int64_t T(runs)(strew_tally_steps steps, bool skips_nan, strew_tally_updates t) {
  const strew_updates u = t.updates;
  const T(element) *values = (const T(element) *)u.values.at;
  int64_t i = 0;
  while (i < u.count && key_is_in_range(&u, i)) {
    int64_t key = u.keys[i];
    strew_tallies at = T(of_update)(steps, &t, i);
    T(tally) held = T(load)(at, 0, 0);
    ACCUMULATOR centre = T(centre)(at, 0, 0);
    do {
      held = T(take_one)(steps, skips_nan, held, values[i].value, centre, 0);
      i++;
    } while (i < u.count && u.keys[i] == key);
    T(store)(at, 0, 0, held);
  }
  return i;
}

#ifdef IS_FLOAT
/* An exp takes so long that it pays to fetch the centres first, and then lift with vectors. */
SPECIALIZED int64_t T(lifted_scalars)(strew_tally_steps steps, strew_tally_updates t) {
  enum { BLOCK = 64 };
  const strew_updates u = t.updates;
  for (int64_t first = 0; first < u.count; first += BLOCK) {
    const T(element) *values = (const T(element) *)u.values.at + first;
    ACCUMULATOR lifted[BLOCK];
    int64_t most = strew_min(u.count - first, BLOCK), count = 0;
    for (; count < most && key_is_in_range(&u, first + count); count++) {
      lifted[count] = T(centre)(t.tallies, u.keys[first + count] - u.first_key, 0);
    }
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
      ACCUMULATOR member = STEP(lift_about)(steps.lift, values[i].value, lifted[i]);
      lifted[i] = (t.skips_nan & STEP(is_nan)(values[i].value)) ? 0 : member;
    }
    /* A skipped value adds 0, which changes no sum of exps. */
    for (int64_t i = 0; i < count; i++) {
      strew_tallies at = T(of_update)(steps, &t, first + i);
      T(tally) held = T(load)(at, 0, 0);
      bool is_member = !(t.skips_nan & STEP(is_nan)(values[i].value));
      T(store)(at, 0, 0, (T(tally)){held.total + lifted[i], held.count + is_member});
    }
    if (count < most) return first + count;
  }
  return u.count;
}
#endif
#endif

/* ---- Updates of a row each ---- */

SPECIALIZED int64_t T(rows)(strew_tally_steps steps, strew_tally_updates t) {
  const strew_updates u = t.updates;
  int64_t bytes = strew_min(u.width * (int64_t)sizeof(ELEMENT), STREW_LEAD_BYTES);
  int64_t ahead = rows_ahead(bytes);
  for (int64_t i = 0; i < u.count; i++) {
    if (!key_is_in_range(&u, i)) return i;
    if (u.positions && i + ahead < u.count) prefetch_bytes(values_of(&u, i + ahead), bytes);
    const T(element) *values = (const T(element) *)values_of(&u, i);
    int64_t row = u.keys[i] - u.first_key;
    int64_t count = !steps.locates ? 1 : 1 + (t.numbers ? t.numbers[i] : t.first + i);
#pragma omp simd
    for (int64_t j = 0; j < u.width; j++) {
      ACCUMULATOR value = values[j].value;
      T(tally) later = {STEP(lift_about)(steps.lift, value, T(centre)(t.tallies, row, j)), count};
      bool is_member = !(t.skips_nan & STEP(is_nan)(value));
      T(store)(t.tallies, row, j, T(join)(steps, T(load)(t.tallies, row, j), later, is_member));
    }
  }
  return u.count;
}

/* ---- The entry points ---- */

#ifndef IS_RARE
SPECIALIZED int64_t T(update_by)(strew_tally_steps steps, const strew_tally_updates *t) {
  if (t->tallies.stride != T(bytes)(steps) || t->updates.positions ||
      t->updates.values.stride != sizeof(ELEMENT)) {
    return T(rows)(steps, *t);
  }
#ifdef IS_FLOAT
  if (steps.lift == STREW_LIFT_EXP_DISTANCE) return T(lifted_scalars)(steps, *t);
  if (t->skips_nan)
    return t->has_runs && !steps.locates ? T(runs)(steps, true, *t) : T(scalars)(steps, true, *t);
  if (steps.combine == STREW_COMBINE_SUM && t->steps.counts_apart && !t->has_runs) {
    steps.counts_apart = true;
    return T(scalars)(steps, false, *t);
  }
#endif
  return t->has_runs && !steps.locates ? T(runs)(steps, false, *t) : T(scalars)(steps, false, *t);
}
#endif

/* The common steps become constants, and get loops of their own. */
static int64_t T(update)(const strew_tally_updates *t) {
#define SPECIALIZE(lift_name, combine_name, locating, centred)                                  \
  if (t->steps.lift == STREW_LIFT_##lift_name &&                                                \
      t->steps.combine == STREW_COMBINE_##combine_name && t->steps.locates == (locating) &&     \
      t->steps.is_centred == (centred))                                                         \
  return T(update_by)((strew_tally_steps){STREW_LIFT_##lift_name, STREW_COMBINE_##combine_name, \
                                          locating, centred, false},                            \
                      t)
#ifndef IS_RARE
  SPECIALIZE(VALUE, SUM, false, false);
#endif
#if !defined(IS_RARE) && !defined(ONLY_SUMS)
  SPECIALIZE(VALUE, FIRST, true, false);
#endif
#ifdef IS_FLOAT
  SPECIALIZE(SQUARED_DISTANCE, SUM, false, true);
  SPECIALIZE(EXP_DISTANCE, SUM, false, true);
#endif
#if defined(IS_FLOAT) && !defined(ONLY_SUMS)
  SPECIALIZE(VALUE, MIN, false, false);
  SPECIALIZE(VALUE, MAX, false, false);
  SPECIALIZE(VALUE, MIN, true, false);
  SPECIALIZE(VALUE, MAX, true, false);
  SPECIALIZE(VALUE, LAST, true, false);
#endif
#undef SPECIALIZE
#ifdef ONLY_SUMS
  assert(!"kernels.c chose loops that lack these steps");
  __builtin_trap();
#else
  return T(rows)(t->steps, *t);
#endif
}

static void T(merge)(strew_tally_steps steps, strew_tallies into, strew_tallies from, int64_t rows,
                     int64_t width) {
  for (int64_t i = 0; i < rows; i++) {
    for (int64_t j = 0; j < width; j++) {
      T(tally) later = T(load)(from, i, j);
      T(store)(into, i, j, T(join)(steps, T(load)(into, i, j), later, later.count > 0));
    }
  }
}

static void T(finish)(strew_finish finish, int64_t ddof, strew_tallies tallies, int64_t rows,
                      int64_t width, char *results, uint32_t *hits) {
  for (int64_t i = 0; i < rows; i++) {
    for (int64_t j = 0; j < width; j++) {
      T(tally) tally = T(load)(tallies, i, j);
      hits[i * width + j] = tally.count > 0;
      ((T(slot) *)results)[i * width + j].value = STEP(finish_about)(
          finish, tally.total, strew_max(tally.count, 1), ddof, T(centre)(tallies, i, j));
    }
  }
}

const strew_tally_loops PER_ISA(JOIN(tallies, NAME)) = {T(update), T(merge), T(finish)};

#undef T
#undef STEP
#undef NAME
#undef ELEMENT
#undef ACCUMULATOR
#undef STEPS
#undef IS_FLOAT
#undef IS_RARE
#undef ONLY_SUMS
