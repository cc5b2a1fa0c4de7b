/* The loops of edge_dot and segment_softmax, for float32 and float64. */
#include "cpu/kernels/memory.h"

#define NAME float32
#define REAL float
#include "cpu/kernels/edges.inc"

#define NAME float64
#define REAL double
#include "cpu/kernels/edges.inc"
