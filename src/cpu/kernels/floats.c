/* float32 and float64, which also copy any element of their width. */
#include "cpu/kernels/real_rules.h"

#define TYPE float32
#define STORED float
#define HELD float
#define OPS (COPY_OPS | RING_OPS | ORDER_OPS)
#define COMBINE combine_float
#define COMBINE_ONE combine_one_float
#define IDENTITY neutral_float
#define MEAN mean_float
#define IS_NAN isnan
#define WEIGHTED
#include "cpu/kernels/typed.inc"

#define TYPE float64
#define STORED double
#define HELD double
#define OPS (COPY_OPS | RING_OPS | ORDER_OPS)
#define COMBINE combine_double
#define COMBINE_ONE combine_one_double
#define IDENTITY neutral_double
#define MEAN mean_double
#define IS_NAN isnan
#define WEIGHTED
#include "cpu/kernels/typed.inc"
