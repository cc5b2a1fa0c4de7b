/* The loops of complex64 and complex128. */
#include "cpu/kernels/common.h"

#define NAME complex64
#define ELEMENT strew_complex64
#define STEPS complex64
#define IS_COMPLEX
#include "cpu/kernels/loops.inc"

#define STEPS complex64
#define ACCUMULATOR strew_complex64
#include "cpu/kernels/accumulator.inc"

#define NAME complex128
#define ELEMENT strew_complex128
#define STEPS complex128
#define IS_COMPLEX
#include "cpu/kernels/loops.inc"

#define STEPS complex128
#define ACCUMULATOR strew_complex128
#include "cpu/kernels/accumulator.inc"

#define NAME complex64
#define ELEMENT strew_complex64
#define ACCUMULATOR strew_complex64
#define STEPS complex64
#define IS_RARE
#include "cpu/kernels/tallies.inc"

#define NAME complex128
#define ELEMENT strew_complex128
#define ACCUMULATOR strew_complex128
#define STEPS complex128
#define IS_RARE
#include "cpu/kernels/tallies.inc"
