/* The plain loops of edge_dot and segment_softmax. */
#include <math.h>
#include <stdlib.h>

#include "core/arithmetic.h"
#include "support/reference.h"

/* A double holds enough digits for this second rounding to give the correctly rounded result. */
static double rounded(strew_dtype dtype, double x) { return dtype == STREW_FLOAT64 ? x : (float)x; }

static double exp_in(strew_dtype dtype, double x) {
  return dtype == STREW_FLOAT64 ? strew_exp_float64(x) : strew_exp_float32((float)x);
}

static double log_in(strew_dtype dtype, double x) {
  return dtype == STREW_FLOAT64 ? strew_log_float64(x) : strew_log_float32((float)x);
}

static void set_result(verdict *out, int64_t number, double value) {
  strew_dtype dtype = out->result.dtype;
  store_real(dtype, out->result.data + number * facts_of(dtype).bytes, rounded(dtype, value));
  out->computed[number] = true;
}

void run_edge_dot(const test_case *test, const walk *path, const array *updates, verdict *out) {
  strew_dtype dtype = updates->dtype;
  int last = path->result.rank;
  int64_t at[STREW_MAX_RANK] = {0}, cell[STREW_MAX_RANK];
  for (int64_t i = 0; i < shape_count(&path->result); i++, advance(at, &path->result)) {
    at[last] = 0;
    int64_t row = source_row(test, path, at);
    if (locate(test, path, at, cell) == DROPPED || row == DROPPED) continue;
    double sums[16] = {0};
    for (int64_t j = 0; j < path->space.dims[last]; j++) {
      at[last] = cell[last] = j;
      double product = load_real(dtype, find_update(test, updates, row, at)) *
                       load_real(dtype, element_at(&test->weights, cell));
      sums[j % 16] = rounded(dtype, sums[j % 16] + rounded(dtype, product));
    }
    for (int step = 8; step > 0; step /= 2) {
      for (int k = 0; k < step; k++) sums[k] = rounded(dtype, sums[k] + sums[k + step]);
    }
    set_result(out, i, sums[0]);
  }
}

typedef struct group {
  bool has_members;
  double maximum, sum;
} group;

static bool exceeds(double x, double maximum) {
  return isnan(x) || x > maximum || (x == maximum && !signbit(x));
}

void run_softmax(const test_case *test, const walk *path, const array *updates, verdict *out) {
  strew_dtype dtype = updates->dtype;
  group *all = must_allocate((size_t)shape_count(&path->target) * sizeof *all);
  for (int pass = 0; pass < 3; pass++) {
    int64_t at[STREW_MAX_RANK] = {0}, cell[STREW_MAX_RANK];
    for (int64_t i = 0; i < shape_count(&path->space); i++, advance(at, &path->space)) {
      int64_t number = locate(test, path, at, cell);
      if (number == DROPPED) continue;
      group *own = &all[number];
      double x = load_real(dtype, element_at(updates, at));
      double distance = rounded(dtype, x - own->maximum);
      if (pass == 0) {
        if (!own->has_members || exceeds(x, own->maximum)) *own = (group){true, x, 0};
      } else if (pass == 1) {
        own->sum = rounded(dtype, own->sum + exp_in(dtype, distance));
      } else if (!isfinite(own->maximum)) {
        set_result(out, i, NAN);
      } else {
        set_result(
            out, i,
            test->is_log ? distance - log_in(dtype, own->sum) : exp_in(dtype, distance) / own->sum);
      }
    }
  }
  free(all);
}
