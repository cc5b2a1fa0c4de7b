/* Assigning and gathering, which go by an element's width alone. */
#include "cpu/kernels/common.h"

#define NAME assign1
#define ELEMENT uint8_t
#define IS_COPY
#include "cpu/kernels/loops.inc"

#define NAME gather1
#define ELEMENT uint8_t
#define IS_COPY
#define GATHERS
#include "cpu/kernels/loops.inc"

#define NAME assign2
#define ELEMENT uint16_t
#define IS_COPY
#include "cpu/kernels/loops.inc"

#define NAME gather2
#define ELEMENT uint16_t
#define IS_COPY
#define GATHERS
#include "cpu/kernels/loops.inc"

#define NAME assign4
#define ELEMENT uint32_t
#define IS_COPY
#include "cpu/kernels/loops.inc"

#define NAME gather4
#define ELEMENT uint32_t
#define IS_COPY
#define GATHERS
#include "cpu/kernels/loops.inc"

#define NAME assign8
#define ELEMENT uint64_t
#define IS_COPY
#include "cpu/kernels/loops.inc"

#define NAME gather8
#define ELEMENT uint64_t
#define IS_COPY
#define GATHERS
#include "cpu/kernels/loops.inc"

#define NAME assign16
#define ELEMENT strew_uint128
#define IS_COPY
#include "cpu/kernels/loops.inc"

#define NAME gather16
#define ELEMENT strew_uint128
#define IS_COPY
#define GATHERS
#include "cpu/kernels/loops.inc"
