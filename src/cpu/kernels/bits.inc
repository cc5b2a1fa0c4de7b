/* Part of planes.c: loops that compare or move elements as the unsigned integer type BITS. */

#define T(name) JOIN(name, BITS)

typedef BITS T(unaligned) UNALIGNED;

/* Either `hits` or `identity` may be NULL. */
SPECIALIZED void T(restore_scalars_of)(T(unaligned) * results, const char *old, int64_t old_stride,
                                       int64_t count, const uint32_t *hits, const char *identity) {
  BITS unhit = identity ? *(const T(unaligned) *)identity : 0, first = *(const T(unaligned) *)old;
#pragma omp simd
  for (int64_t i = 0; i < count; i++) {
    BITS result = results[i];
    BITS other = old_stride ? *(const T(unaligned) *)(old + i * old_stride) : first;
    bool is_hit = (hits && hits[i] != 0) | (identity && result != unhit);
    results[i] = is_hit ? result : other;
  }
}

/* The common cases get constants, which lets them vectorise. */
static void T(restore_scalars)(char *elements, strew_plane old, int64_t count, const uint32_t *hits,
                               const char *identity) {
  T(unaligned) *results = (T(unaligned) *)elements;
  if (old.stride == 0 && identity && !hits) {
    T(restore_scalars_of)(results, old.at, 0, count, NULL, identity);
  } else if (old.stride == 0 && hits && !identity) {
    T(restore_scalars_of)(results, old.at, 0, count, hits, NULL);
  } else if (old.stride == sizeof(BITS) && identity && !hits) {
    T(restore_scalars_of)(results, old.at, sizeof(BITS), count, NULL, identity);
  } else if (old.stride == sizeof(BITS) && hits && !identity) {
    T(restore_scalars_of)(results, old.at, sizeof(BITS), count, hits, NULL);
  } else {
    T(restore_scalars_of)(results, old.at, old.stride, count, hits, identity);
  }
}

static bool T(contains)(const char *elements, int64_t count, const char *wanted) {
  BITS bits = *(const T(unaligned) *)wanted, found = 0;
#pragma omp simd reduction(| : found)
  for (int64_t i = 0; i < count; i++) found |= -(BITS)(((const T(unaligned) *)elements)[i] == bits);
  return found != 0;
}

SPECIALIZED void T(interleave_of)(int width, T(unaligned) *restrict rows,
                                  const char *restrict columns, int64_t step, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; i++) {
#pragma GCC unroll 4
    for (int j = 0; j < width; j++) {
      rows[i * width + j] = ((const T(unaligned) *)(columns + j * step))[i];
    }
  }
}

/* Makes packed rows of 2 or 3 packed columns. */
static void T(interleave)(char *rows, strew_plane columns, int64_t count, int64_t width) {
  if (width == 2) T(interleave_of)(2, (T(unaligned) *)rows, columns.at, columns.step, count);
  if (width == 3) T(interleave_of)(3, (T(unaligned) *)rows, columns.at, columns.step, count);
}

#undef T
#undef BITS
