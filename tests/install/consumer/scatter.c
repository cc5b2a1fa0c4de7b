/* A user's first program. It is compiled both as C and as C++. */
#include <stdio.h>
#include <strew.h>

int main(void) {
  float data[] = {1, 1, 1}, src[] = {1, 2, 4};
  int64_t index[] = {2, 0, 2};
  const int64_t shape[] = {3};
  const strew_tensor target = {data, STREW_FLOAT32, 1, shape, NULL, {STREW_CPU, 0}};
  const strew_tensor at = {index, STREW_INT64, 1, shape, NULL, {STREW_CPU, 0}};
  const strew_tensor updates = {src, STREW_FLOAT32, 1, shape, NULL, {STREW_CPU, 0}};
  if (strew_scatter(NULL, &target, &target, &at, &updates, 0, STREW_ADD, NULL) != STREW_OK) {
    fprintf(stderr, "%s\n", strew_error_message());
    return 1;
  }
  printf("%g %g %g\n", data[0], data[1], data[2]);
  return 0;
}
