/* The entry point through which a front end adds slices to a subscript. */
#include "api/frontend.h"
#include "helpers.h"

/* data[::-2, None, 1:] of a 3 x 3 tensor. */
static const strew_window corner = {
    .rank = 3, .shape = {2, 1, 2}, .steps = {-2, 0, 1}, .axes = {0, -1, 1}, .starts = {2, 1}};

static void put_through_window(strew_context *context) {
  float d[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  float o[9] = {0};
  strew_tensor data = TENSOR(STREW_FLOAT32, d, 3, 3);
  strew_tensor transposed = TENSOR(STREW_FLOAT32, o, 3, 3);
  transposed.strides = LIST(4, 12);
  const strew_tensor *rows[] = {&INDEX(0, 1, 0)};
  CHECK(!strew_index_put_window(context, &transposed, &data, &corner, rows, 1, &FLOATS(10, 20),
                                STREW_ADD, NULL));
  CHECK(HOLDS(float, o, 1, 4, 7, 12, 5, 28, 23, 6, 49));

  const strew_tensor *columns[] = {NULL, NULL, &INDEX(2)};
  CHECK(refused(strew_index_put_window(context, &data, &data, &corner, columns, 3, &FLOATS(0),
                                       STREW_ASSIGN, NULL),
                STREW_ERROR_INDEX, "axis 1 of length 2"));
  CHECK(!strew_index_put_window(context, &data, &data, &corner, NULL, 0, &FLOATS(0), STREW_ASSIGN,
                                NULL));
  CHECK(HOLDS(float, d, 1, 0, 0, 4, 5, 6, 7, 0, 0));
}

TEST(a_window_limits_the_updates_but_not_the_copy) { on_every_path(put_through_window); }
