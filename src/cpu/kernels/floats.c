/* The loops of float32 and float64. */
#include "cpu/kernels/common.h"

#define NAME float32
#define ELEMENT float
#define STEPS float32
#define IS_FLOAT
#include "cpu/kernels/loops.inc"

#define STEPS float32
#define ACCUMULATOR float
#include "cpu/kernels/accumulator.inc"

#define NAME float64
#define ELEMENT double
#define STEPS float64
#define IS_FLOAT
#include "cpu/kernels/loops.inc"

#define STEPS float64
#define ACCUMULATOR double
#include "cpu/kernels/accumulator.inc"
