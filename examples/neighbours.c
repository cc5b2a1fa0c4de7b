/* Averages the features of each node's neighbours, then shows how an error is reported. */
#include <stdio.h>
#include <strew.h>

enum { NODES = 4, EDGES = 5, WIDTH = 2 };

static strew_tensor tensor(void *data, strew_dtype dtype, int32_t rank, const int64_t *shape) {
  return (strew_tensor){.data = data, .dtype = dtype, .rank = rank, .shape = shape};
}

int main(void) {
  float features[NODES][WIDTH] = {{1, 10}, {2, 20}, {3, 30}, {7, 70}};
  int32_t sources[EDGES] = {2, 3, 0, 0, 2};
  int32_t targets[EDGES] = {0, 0, 1, 3, 3};
  float messages[EDGES][WIDTH];
  float means[NODES][WIDTH] = {{0}};

  const int64_t per_node[] = {NODES, WIDTH};
  const int64_t per_edge[] = {EDGES, WIDTH};
  strew_tensor x = tensor(features, STREW_FLOAT32, 2, per_node);
  strew_tensor from = tensor(sources, STREW_INT32, 1, per_edge);
  strew_tensor to = tensor(targets, STREW_INT32, 1, per_edge);
  strew_tensor sent = tensor(messages, STREW_FLOAT32, 2, per_edge);
  strew_tensor out = tensor(means, STREW_FLOAT32, 2, per_node);

  /* sent = x[from], then out[to] = the mean of what arrives. NULL is the default context. */
  strew_options options = {.exclude_self = true};
  if (strew_gather_slices(NULL, &sent, &x, &from, 0, NULL) != STREW_OK ||
      strew_scatter_slices(NULL, &out, &out, &to, &sent, 0, STREW_MEAN, &options) != STREW_OK) {
    fprintf(stderr, "%s\n", strew_error_message());
    return 1;
  }
  for (int node = 0; node < NODES; node++) {
    printf("node %d: %g %g\n", node, means[node][0], means[node][1]);
  }

  /* A call that fails leaves `out` as it was. */
  targets[1] = 9;
  if (strew_scatter_slices(NULL, &out, &out, &to, &sent, 0, STREW_MEAN, &options) != STREW_OK) {
    printf("refused: %s\n", strew_error_message());
  }
  return 0;
}
