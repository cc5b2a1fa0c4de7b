/* Prints what strew says to a call on CUDA tensors. The build puts this program where the back end,
 * the right version or the GPU is missing. */
#include <stdio.h>

#include "strew.h"

int main(void) {
  const int64_t empty[] = {0};
  strew_tensor tensor = {
      .dtype = STREW_INT64, .rank = 1, .shape = empty, .device = {STREW_CUDA, 0}};
  strew_status status = strew_gather(NULL, &tensor, &tensor, &tensor, 0, NULL);
  if (status == STREW_ERROR_DEVICE) puts(strew_error_message());
  return 0;
}
