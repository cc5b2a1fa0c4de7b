/* The loops of one type. Define before including:
 *
 *   TYPE           the name of the table to define
 *   STORED, HELD   the type in memory, and the type that accumulates
 *   OPS            the ops to build, as OP_BITs
 *   COMBINE, IDENTITY, MEAN    rules: (op, held, held), (op, held *) and (held, count)
 *
 * and, where they are more than a cast: WIDEN and NARROW for one element, WIDEN_VECTOR and
 * NARROW_VECTOR for (count, to, from) of up to VECTOR_FLOATS. WEIGHTED adds propagate's weights,
 * IS_NAN serves `locate`, and COMBINE_ONE replaces COMBINE outside vector loops. */

#include "cpu/kernels/lanes.h"
#include "cpu/kernels/streams.h"

#define T(name) JOIN(name, TYPE)
#ifndef WIDEN
#define WIDEN
#define NARROW
#endif

#ifndef COMBINE_ONE
#define COMBINE_ONE COMBINE
#endif

#ifdef IS_STRUCT /* which takes the attributes where it is defined */
typedef STORED T(stored);
typedef HELD T(held);
#else
typedef STORED T(stored) ANYWHERE;
typedef HELD T(held) ANYWHERE;
#endif

#include "cpu/kernels/typed_rows.inc"
/* These use the rows. */
#include "cpu/kernels/typed_fold.inc"
#include "cpu/kernels/typed_updates.inc"

static bool T(identity)(strew_op op, void *held) {
  HELD value;
  bool exists = IDENTITY(op, &value);
  if (exists) memcpy(held, &value, sizeof value);
  return exists;
}

static bool T(may_hold_identity)(strew_op op, const char *stored, int64_t count) {
#ifdef IS_STRUCT
  (void)op, (void)stored, (void)count;
  return true;
#else
  HELD identity = 0;
  T(identity)(op, &identity);
  int found = 0;
#pragma omp simd reduction(| : found)
  for (int64_t i = 0; i < count; i++)
    found |= (HELD)WIDEN(((const T(stored) *)stored)[i]) == identity;
  return found;
#endif
}

/* An identity is passed over, since combining with it could still change a NaN's bits. */
static void T(merge)(strew_op op, char *held, const char *other, int64_t count) {
  unsigned char identity[sizeof(HELD)] = {0};
  T(identity)(op, identity);
  T(held) *into = (T(held) *)held;
  const T(held) *from = (const T(held) *)other;
  for (int64_t i = 0; i < count; i++, other += sizeof identity) {
    T(held) unused, *places[2] = {&unused, &into[i]}; /* a branch would often be mispredicted */
    *places[memcmp(other, identity, sizeof identity) != 0] = COMBINE(op, into[i], from[i]);
  }
}

const strew_type_kernels PER_ISA(TYPE) = {.held_bytes = sizeof(HELD),
                                          .scalars = T(scalars),
                                          .rows = T(rows),
                                          .grid = T(grid),
                                          .fold = T(fold),
                                          .locate = T(locate),
                                          .identity = T(identity),
                                          .may_hold_identity = T(may_hold_identity),
                                          .widen = T(widen_row),
                                          .merge = T(merge),
                                          .finish_row = T(finish_row),
                                          .finish_cells = T(finish_cells)};

#undef T
#undef TYPE
#undef STORED
#undef HELD
#undef OPS
#undef COMBINE
#undef IDENTITY
#undef MEAN
#undef WIDEN
#undef NARROW
#undef WIDEN_VECTOR
#undef NARROW_VECTOR
#undef WEIGHTED
#undef IS_NAN
#undef COMBINE_ONE
#undef IS_STRUCT
