/* The template of a strew_steps. Before including it, define STEPS as the accumulator's name in
 * core/arithmetic.h, and ACCUMULATOR as its type. */

#include "cpu/kernels/common.h"

#define T(name) JOIN(name, STEPS)

/* A member of a packed struct may lie anywhere, whatever its type. */
typedef struct __attribute__((packed, may_alias)) {
  ACCUMULATOR value;
} T(slot);

static bool T(identity)(strew_combine combine, void *identity) {
  ACCUMULATOR value;
  if (!T(strew_identity)(combine, &value)) return false;
  memcpy(identity, &value, sizeof value);
  return true;
}

static void T(lift)(strew_lift lift, char *members, int64_t count) {
  T(slot) *slots = (T(slot) *)members;
#pragma omp simd
  for (int64_t i = 0; i < count; i++) slots[i].value = T(strew_lift)(lift, slots[i].value);
}

static void T(scale)(char *rows, int64_t count, int64_t width, strew_plane weights) {
  T(slot) *row = (T(slot) *)rows;
  if (width == 1) {
    for (int64_t i = 0; i < count; i++) {
      ACCUMULATOR weight = ((const T(slot) *)(weights.at + i * weights.stride))->value;
      row[i].value = T(strew_multiply)(row[i].value, weight);
    }
    return;
  }
  for (int64_t i = 0; i < count; i++, row += width) {
    const T(slot) *own = (const T(slot) *)(weights.at + i * weights.stride);
    if (weights.step) {
#pragma omp simd
      for (int64_t j = 0; j < width; j++) {
        row[j].value = T(strew_multiply)(row[j].value, own[j].value);
      }
      continue;
    }
    ACCUMULATOR weight = own->value;
#pragma omp simd
    for (int64_t j = 0; j < width; j++) row[j].value = T(strew_multiply)(row[j].value, weight);
  }
}

static void T(merge)(strew_combine combine, char *totals, const char *later, int64_t count,
                     const char *skipped) {
  T(slot) *to = (T(slot) *)totals, unused;
  const T(slot) *from = (const T(slot) *)later;
  for (int64_t i = 0; i < count; i++, later += sizeof *from) {
    T(slot) * places[2] = {&unused, &to[i]}; /* A branch would often be mispredicted. */
    places[!skipped || memcmp(later, skipped, sizeof *from) != 0]->value =
        T(strew_combine)(combine, to[i].value, from[i].value);
  }
}

SPECIALIZED void T(finish_row_of)(strew_finish finish, T(slot) * row, int64_t width,
                                  int64_t members) {
#pragma omp simd
  for (int64_t j = 0; j < width; j++) row[j].value = T(strew_finish)(finish, row[j].value, members);
}

static void T(finish_row)(strew_finish finish, char *row, int64_t width, int64_t members) {
  assert(members > 0);
  T(finish_row_of)(finish, (T(slot) *)row, width, members);
}

SPECIALIZED void T(finish_scalars)(strew_finish finish, bool fits_int32, T(slot) * slots,
                                   int64_t count, const uint32_t *hits, bool extra) {
  /* If Clang could see that these are the same totals, it would divide those without hits by 1
   * rather than keep them, which changes the bits of a signalling NaN. */
  const T(slot) *unhit = slots;
  __asm__("" : "+r"(unhit));
#pragma omp simd
  for (int64_t i = 0; i < count; i++) {
    uint32_t members = hits[i] + (extra | (hits[i] == 0));
    ACCUMULATOR kept = unhit[i].value, total = slots[i].value;
    ACCUMULATOR result = fits_int32 ? T(strew_finish)(finish, total, (int32_t)members)
                                    : T(strew_finish)(finish, total, members);
    slots[i].value = hits[i] ? result : kept;
  }
}

static void T(finish)(strew_finish finish, char *rows, int64_t count, int64_t width,
                      const uint32_t *hits, bool extra) {
  T(slot) *slots = (T(slot) *)rows;
  if (width == 1) {
    uint32_t any = 0;
#pragma omp simd reduction(| : any)
    for (int64_t i = 0; i < count; i++) any |= hits[i];
    /* Compilers use vectors only for a step that they know, and a count that those can convert. */
    if (finish == STREW_FINISH_MEAN && any < INT32_MAX) {
      T(finish_scalars)(STREW_FINISH_MEAN, true, slots, count, hits, extra);
    } else {
      T(finish_scalars)(finish, false, slots, count, hits, extra);
    }
    return;
  }
  for (int64_t i = 0; i < count; i++) {
    if (hits[i]) T(finish_row_of)(finish, slots + i * width, width, hits[i] + extra);
  }
}

const strew_steps PER_ISA(T(steps)) = {.bytes = sizeof(ACCUMULATOR),
                                       .identity = T(identity),
                                       .lift = T(lift),
                                       .scale = T(scale),
                                       .merge = T(merge),
                                       .finish = T(finish),
                                       .finish_row = T(finish_row)};

#undef T
#undef STEPS
#undef ACCUMULATOR
