/* The arithmetic of each step in core/reduction.h, for one accumulator.
 *
 * core/arithmetic.h includes this once for each, with NAME and NUMBER defined, and one of IS_BOOL,
 * IS_INTEGER, IS_FLOAT and IS_COMPLEX. Every switch lists all its cases, so a step that is missing
 * here does not compile. Where a step makes no sense for a family, its case can `break`, as long
 * as the reduction's `kinds` leave that family out. */

/* A cast or a case that one family needs is idle for another, or the same as its neighbour. */
// NOLINTBEGIN(readability-redundant-casting,bugprone-branch-clone,bugprone-*-cast,bugprone-narrowing-*)

#define STEP_JOIN_(step, name) strew_##step##_##name
#define STEP_JOIN(step, name) STEP_JOIN_(step, name)
#define STEP(step) STEP_JOIN(step, NAME)

/* ---- What each family means by add, multiply, min, max and divide ---- */

#if defined(IS_BOOL)

STREW_INLINE NUMBER STEP(min)(NUMBER a, NUMBER b) { return (a != 0) & (b != 0); }
STREW_INLINE NUMBER STEP(max)(NUMBER a, NUMBER b) { return (a | b) != 0; }
STREW_INLINE NUMBER STEP(add)(NUMBER a, NUMBER b) { return STEP(max)(a, b); }
STREW_INLINE NUMBER STEP(multiply)(NUMBER a, NUMBER b) { return STEP(min)(a, b); }
STREW_INLINE NUMBER STEP(divide)(NUMBER sum, int64_t count) { return sum != 0 && count == 1; }
#define ZERO 0
#define LOWEST 0
#define HIGHEST 1

#elif defined(IS_INTEGER)

/* Unsigned arithmetic wraps, where signed arithmetic would be undefined. */
STREW_INLINE NUMBER STEP(add)(NUMBER a, NUMBER b) {
  if (sizeof a > sizeof(uint64_t)) return (NUMBER)((strew_uint128)a + (strew_uint128)b);
  return (NUMBER)((uint64_t)a + (uint64_t)b);
}
STREW_INLINE NUMBER STEP(multiply)(NUMBER a, NUMBER b) {
  if (sizeof a > sizeof(uint64_t)) return (NUMBER)((strew_uint128)a * (strew_uint128)b);
  return (NUMBER)((uint64_t)a * (uint64_t)b);
}
STREW_INLINE NUMBER STEP(min)(NUMBER a, NUMBER b) { return a < b ? a : b; }
STREW_INLINE NUMBER STEP(max)(NUMBER a, NUMBER b) { return a > b ? a : b; }
STREW_INLINE NUMBER STEP(divide)(NUMBER sum, int64_t count) {
#ifdef IS_VOTES
  return sum > count - sum;
#else
  return (NUMBER)strew_floor_divide_wide(sum, count);
#endif
}
#define ZERO 0

#elif defined(IS_FLOAT)

STREW_INLINE NUMBER STEP(add)(NUMBER a, NUMBER b) { return a + b; }
STREW_INLINE NUMBER STEP(multiply)(NUMBER a, NUMBER b) { return a * b; }
STREW_INLINE NUMBER STEP(divide)(NUMBER sum, int64_t count) { return sum / (NUMBER)count; }
#define ZERO (-0.0F) /* Adding +0 would turn -0 into +0. */
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY

#elif defined(IS_COMPLEX)

STREW_INLINE NUMBER STEP(make)(PART re, PART im) {
  NUMBER z = {re, im};
  return z;
}
STREW_INLINE NUMBER STEP(add)(NUMBER a, NUMBER b) { return STEP(make)(a.re + b.re, a.im + b.im); }
STREW_INLINE NUMBER STEP(multiply)(NUMBER a, NUMBER b) {
  return STEP(make)(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}
STREW_INLINE NUMBER STEP(min)(NUMBER a, NUMBER b) {
  return strew_complex_replaces(false, a.re, a.im, b.re, b.im) ? b : a;
}
STREW_INLINE NUMBER STEP(max)(NUMBER a, NUMBER b) {
  return strew_complex_replaces(true, a.re, a.im, b.re, b.im) ? b : a;
}
STREW_INLINE NUMBER STEP(divide)(NUMBER sum, int64_t count) {
  return STEP(make)(sum.re / (PART)count, sum.im / (PART)count);
}
#define ZERO STEP(make)(-0.0F, -0.0F)

#endif

/* ---- The steps ---- */

/* `member` has been converted to the accumulator's type already. */
STREW_INLINE NUMBER STEP(lift)(strew_lift lift, NUMBER member) {
  switch (lift) {
    case STREW_LIFT_VALUE:
    case STREW_LIFT_ONE: /* A tally counts its members anyway. */
    case STREW_LIFT_SQUARED_DISTANCE:
    case STREW_LIFT_EXP_DISTANCE:
      break;
  }
  return member;
}

STREW_INLINE NUMBER STEP(combine)(strew_combine combine, NUMBER earlier, NUMBER later) {
  switch (combine) {
    case STREW_COMBINE_LAST:
      break;
    case STREW_COMBINE_SUM:
      return STEP(add)(earlier, later);
    case STREW_COMBINE_PRODUCT:
      return STEP(multiply)(earlier, later);
    case STREW_COMBINE_MIN:
      return STEP(min)(earlier, later);
    case STREW_COMBINE_MAX:
      return STEP(max)(earlier, later);
    case STREW_COMBINE_FIRST:
      return earlier;
  }
  return later;
}

/* Sets the value that changes no bit of whatever it is combined with, or returns false if there is
 * none. Having none is always correct, and only rules out some fast strategies. */
STREW_INLINE bool STEP(identity)(strew_combine combine, NUMBER *identity) {
  switch (combine) {
    case STREW_COMBINE_LAST:
    case STREW_COMBINE_FIRST:
      break;
    case STREW_COMBINE_SUM:
      *identity = ZERO;
      return true;
#ifdef IS_COMPLEX
    /* Multiplying by 1 + 0i changes infinities and zeros, and any start could win a tie. */
    case STREW_COMBINE_PRODUCT:
    case STREW_COMBINE_MIN:
    case STREW_COMBINE_MAX:
      break;
#else
    case STREW_COMBINE_PRODUCT:
      *identity = 1;
      return true;
    case STREW_COMBINE_MIN:
      *identity = HIGHEST;
      return true;
    case STREW_COMBINE_MAX:
      *identity = LOWEST;
      return true;
#endif
  }
  return false;
}

/* `count` is the number of members, and is positive. The result is then converted to the data's
 * type, which is the one rounding of a float16 or bfloat16. */
STREW_INLINE NUMBER STEP(finish)(strew_finish finish, NUMBER total, int64_t count) {
  switch (finish) {
    case STREW_FINISH_TOTAL:
    case STREW_FINISH_VARIANCE:
    case STREW_FINISH_STANDARD_DEVIATION:
    case STREW_FINISH_LOG:
      break;
    case STREW_FINISH_MEAN:
      return STEP(divide)(total, count);
  }
  return total;
}

/* ---- The steps of a tally ----
 *
 * These two add the steps that need a centre. They stand apart so that the loops of plain problems
 * need no code for them. */

STREW_INLINE NUMBER STEP(lift_about)(strew_lift lift, NUMBER member, NUMBER centre) {
#ifdef IS_FLOAT
  if (lift == STREW_LIFT_SQUARED_DISTANCE) return (member - centre) * (member - centre);
  if (lift == STREW_LIFT_EXP_DISTANCE) return STEP(exp)(member - centre);
#endif
  (void)centre;
  return STEP(lift)(lift, member);
}

STREW_INLINE NUMBER STEP(finish_about)(strew_finish finish, NUMBER total, int64_t count,
                                       int64_t ddof, NUMBER centre) {
#ifdef IS_FLOAT
  if (finish == STREW_FINISH_VARIANCE || finish == STREW_FINISH_STANDARD_DEVIATION) {
    NUMBER variance = count > ddof ? STEP(divide)(total, count - ddof) : NAN;
    return finish == STREW_FINISH_VARIANCE ? variance : STEP(sqrt)(variance);
  }
  if (finish == STREW_FINISH_LOG) {
    return centre > LOWEST && centre < HIGHEST ? centre + STEP(log)(total) : centre;
  }
#endif
  (void)ddof;
  (void)centre;
  return STEP(finish)(finish, total, count);
}

STREW_INLINE bool STEP(is_nan)(NUMBER x) {
#if defined(IS_FLOAT)
  return x != x;
#elif defined(IS_COMPLEX)
  return (x.re != x.re) | (x.im != x.im);
#else
  (void)x;
  return false;
#endif
}

/* Whether a later member takes the position of a min or max from an earlier one. */
STREW_INLINE bool STEP(beats)(bool largest, NUMBER later, NUMBER earlier) {
#if defined(IS_COMPLEX)
  return strew_complex_replaces(largest, earlier.re, earlier.im, later.re, later.im);
#else
  bool is_beyond = largest ? later > earlier : later < earlier;
#ifdef IS_FLOAT
  bool low_is_negative = STEP(sign)(largest ? earlier : later);
  bool high_is_negative = STEP(sign)(largest ? later : earlier);
  bool is_other_zero = (later == earlier) & low_is_negative & !high_is_negative;
  is_beyond |= is_other_zero | ((later != later) & (earlier == earlier));
#endif
  return is_beyond;
#endif
}

// NOLINTEND(readability-redundant-casting,bugprone-branch-clone,bugprone-*-cast,bugprone-narrowing-*)

#undef STEP
#undef STEP_JOIN
#undef STEP_JOIN_
#undef NAME
#undef NUMBER
#undef PART
#undef ZERO
#undef LOWEST
#undef HIGHEST
#undef IS_BOOL
#undef IS_INTEGER
#undef IS_VOTES
#undef IS_FLOAT
#undef IS_COMPLEX
