/* complex64, and complex128, which also copies any element of its width. */
#include "cpu/kernels/common.h"

#define NAME complex64
#define PART float
#define COMPLEX_OPS (RING_OPS | ORDER_OPS)
#include "cpu/kernels/complex.inc"

#define NAME complex128
#define PART double
#define COMPLEX_OPS (COPY_OPS | RING_OPS | ORDER_OPS)
#include "cpu/kernels/complex.inc"
