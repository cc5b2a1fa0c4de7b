/* The template of a strew_conversion. Before including it, define NAME, ELEMENT and ACCUMULATOR,
 * and any of these:
 *   WIDEN, NARROW       These convert one element, where that is more than a cast.
 *   WIDEN_8, NARROW_8   These convert eight, where compilers cannot vectorise the first two.
 *   CHANGES             This tells whether an element would not come back with the same bits. */

#define T(name) JOIN(name, NAME)
#ifndef WIDEN
#define WIDEN
#endif
#ifndef NARROW
#define NARROW
#endif
#ifndef CHANGES
#define CHANGES(element) 0
#endif

typedef ELEMENT T(element) UNALIGNED;
typedef ACCUMULATOR T(accumulator) UNALIGNED;

/* In place, a store reaches only the bytes of its own and of earlier elements. So a vector loop is
 * safe too, since it loads each vector before it stores the result. */
static bool T(widen_all)(char *accumulators, const char *elements, int64_t count) {
  T(accumulator) *to = (T(accumulator) *)accumulators;
  const T(element) *from = (const T(element) *)elements;
  ELEMENT changes = 0;
#pragma omp simd reduction(| : changes)
  for (int64_t i = 0; i < count; i++) changes |= CHANGES(from[i]);
  int64_t done = 0;
#ifdef WIDEN_8
  for (; done + 8 <= count; done += 8) WIDEN_8((float *)accumulators + done, from + done);
#endif
#pragma omp simd
  for (int64_t i = done; i < count; i++) to[i] = (ACCUMULATOR)WIDEN(from[i]);
  return !changes;
}

static void T(narrow_all)(char *elements, const char *accumulators, int64_t count) {
  T(element) *to = (T(element) *)elements;
  const T(accumulator) *from = (const T(accumulator) *)accumulators;
  int64_t done = 0;
#ifdef NARROW_8
  for (; done + 8 <= count; done += 8) NARROW_8(to + done, (const float *)accumulators + done);
#endif
#pragma omp simd
  for (int64_t i = done; i < count; i++) to[i] = (ELEMENT)NARROW(from[i]);
}

const strew_conversion PER_ISA(T(conversion)) = {T(widen_all), T(narrow_all)};

#undef T
#undef NAME
#undef ELEMENT
#undef ACCUMULATOR
#undef WIDEN
#undef NARROW
#undef WIDEN_8
#undef NARROW_8
#undef CHANGES
