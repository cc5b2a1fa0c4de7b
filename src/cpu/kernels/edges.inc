/* The template of a strew_edge_loops. Before including it, define NAME, and REAL as its type. */

#define T(name) JOIN(name, NAME)

typedef REAL T(real) UNALIGNED;
/* Four of these hold the partial sums. Wider vectors would gain little, since rows come from all
 * over memory. */
typedef REAL T(quad) __attribute__((vector_size(4 * sizeof(REAL)), aligned(1), may_alias));

/* No partial sum is ever -0, so it is not changed by the zeros that fill up the last quad. */
SPECIALIZED REAL T(dot)(const T(real) * x, const T(real) * y, int64_t width) {
  T(quad) a = {0}, b = {0}, c = {0}, d = {0};
  const T(quad) *xs = (const T(quad) *)x, *ys = (const T(quad) *)y;
  for (int64_t blocks = width >> 4; blocks > 0; blocks--, xs += 4, ys += 4) {
    a += xs[0] * ys[0];
    b += xs[1] * ys[1];
    c += xs[2] * ys[2];
    d += xs[3] * ys[3];
  }
  int64_t quads = width >> 2 & 3, rest = width & 3;
  if (quads > 0) a += xs[0] * ys[0];
  if (quads > 1) b += xs[1] * ys[1];
  if (quads > 2) c += xs[2] * ys[2];
  if (rest > 0) {
    x += width - rest;
    y += width - rest;
    T(quad) last = {x[0] * y[0], rest > 1 ? x[1] * y[1] : 0, rest > 2 ? x[2] * y[2] : 0, 0};
    if (quads == 0) a += last;
    if (quads == 1) b += last;
    if (quads == 2) c += last;
    if (quads == 3) d += last;
  }
  a = (a + c) + (b + d);
  return (a[0] + a[2]) + (a[1] + a[3]);
}

/* A dot product of one term still starts from +0, which turns a -0 into +0. */
SPECIALIZED void T(products)(T(real) *restrict results, const T(real) * x, const T(real) * y,
                             int64_t count) {
#pragma omp simd
  for (int64_t j = 0; j < count; j++) results[j] = 0 + x[j] * y[j];
}

SPECIALIZED void T(dots_of)(strew_dots d, int64_t width) {
  const int64_t size = sizeof(REAL), bytes = width * size;
  bool are_products = width == 1 && d.x.step == size && d.y.step == size && d.results.step == size;
  bool is_packed = d.columns == 1 || (d.x.step == bytes && d.y.step == bytes);
  int64_t row_bytes = strew_clamp(is_packed ? d.columns * bytes : bytes, 1, STREW_LEAD_BYTES);
  int64_t ahead = d.far ? rows_ahead(row_bytes) : d.count;
  for (int64_t i = 0; i < d.count; i++) {
    if (i + ahead < d.count) {
      /* An index is often sorted, and a row that is in use needs no prefetching. */
      const int64_t *x_row = d.x_rows + i + ahead, *y_row = d.y_rows + i + ahead;
      if (x_row[0] != x_row[-1]) prefetch_bytes(d.x.at + *x_row * d.x.stride, row_bytes);
      if (y_row[0] != y_row[-1]) prefetch_bytes(d.y.at + *y_row * d.y.stride, row_bytes);
    }
    const char *x = d.x.at + (d.x_rows ? d.x_rows[i] : i) * d.x.stride;
    const char *y = d.y.at + (d.y_rows ? d.y_rows[i] : i) * d.y.stride;
    char *results = d.results.at + i * d.results.stride;
    if (are_products) {
      T(products)((T(real) *)results, (const T(real) *)x, (const T(real) *)y, d.columns);
      continue;
    }
    for (int64_t j = 0; j < d.columns; j++) {
      *(T(real) *)(results + j * d.results.step) =
          T(dot)((const T(real) *)(x + j * d.x.step), (const T(real) *)(y + j * d.y.step), width);
    }
  }
}

static void T(dots)(const strew_dots *dots) { T(dots_of)(*dots, dots->width); }

static void T(softmax)(strew_edge_step step, char *members, const char *maxima, const char *sums,
                       int64_t count) {
  T(real) *x = (T(real) *)members;
  const T(real) *m = (const T(real) *)maxima, *s = (const T(real) *)sums;
  if (step == STREW_EDGE_LOG_SOFTMAX) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) x[i] = (x[i] - m[i]) - T(strew_log)(s[i]);
    return;
  }
  if (step != STREW_EDGE_SHARE) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) x[i] = T(strew_exp)(x[i] - m[i]);
  }
  if (step != STREW_EDGE_POWER) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) x[i] /= s[i];
  }
}

const strew_edge_loops PER_ISA(T(edges)) = {T(dots), T(softmax)};

#undef T
#undef NAME
#undef REAL
