/* What edge_dot and the passes of segment_softmax that write are lowered to. Each result belongs to
 * one edge, and is computed from the rows that the edge's indices pick, so no two results meet:
 *
 *   result = target  + e * edges.target + sum(i[l] * loops[l].target)
 *   value  = values  + e * edges.values + sum(i[l] * loops[l].values) + source * source.stride
 *   weight = weights + sum(i[l] * loops[l].weights) + destination * destination.stride
 *
 * All strides are in bytes. This header is valid C++. */
#ifndef STREW_CORE_EDGE_PROBLEM_H
#define STREW_CORE_EDGE_PROBLEM_H

#include "core/problem.h"

typedef enum strew_edge_step {
  STREW_EDGE_DOT, /* The values times the weights, summed along `summed`. */
  /* These have no source. The weights are each group's maximum, in the accumulator's type. */
  STREW_EDGE_SOFTMAX,
  STREW_EDGE_LOG_SOFTMAX,
  /* These are the two halves of a softmax: exp(value - maximum), and value / sum. */
  STREW_EDGE_POWER,
  STREW_EDGE_SHARE
} strew_edge_step;

/* Product j is added to partial sum j % this, and the partial sums are then folded in halves. */
enum { STREW_PARTIAL_SUMS = 16 };

typedef struct strew_edge_problem {
  strew_edge_step step;
  strew_dtype dtype;
  bool out_is_new;
  const unsigned char *fill; /* An edge with a dropped end gives this element, from the host. */
  char *target;              /* A softmax may write over its own values. */
  char *values, *weights;
  char *sums; /* A softmax has each group's sum here, laid out as the maxima are. */
  strew_term source, destination;
  strew_loop edges;
  strew_loop summed; /* Its count may be 0. */
  int loop_count;    /* These are sorted and merged, as a problem's independent loops are. */
  strew_loop loops[STREW_MAX_RANK];
} strew_edge_problem;

#endif
