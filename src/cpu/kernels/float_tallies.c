/* The tallies of real floats. */
#include "cpu/kernels/common.h"

#define NAME float32
#define ELEMENT float
#define ACCUMULATOR float
#define STEPS float32
#define IS_FLOAT
#include "cpu/kernels/tallies.inc"

#define NAME float64
#define ELEMENT double
#define ACCUMULATOR double
#define STEPS float64
#define IS_FLOAT
#include "cpu/kernels/tallies.inc"

/* Sums with this widening are so common that they are worth doing without a buffer. */
#define NAME widened
#define ELEMENT float
#define ACCUMULATOR double
#define STEPS float64
#define IS_FLOAT
#define ONLY_SUMS
#include "cpu/kernels/tallies.inc"
