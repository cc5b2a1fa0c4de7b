/* Finds the loops that serve a type and a step. */
#include "cpu/kernels/common.h"

/* Wider vectors gain little for integers and less for complex numbers, so to save build time the
 * CMake file has the wider instruction sets borrow those loops from a narrower one. */
#define FOR_INTEGERS(name) JOIN(JOIN(strew, name), STREW_INTEGER_ISA)
#define FOR_COMPLEX(name) JOIN(JOIN(strew, name), baseline)

extern const strew_plane_kernels PER_ISA(planes);
extern const strew_key_kernels PER_ISA(keys);
extern const strew_list_kernels PER_ISA(lists);
extern const strew_bin_kernels PER_ISA(bins);
extern strew_widen_fn PER_ISA(widen);

/* Each of these is the address of what a template has defined in another file. */
#define ADDRESS(type, name) \
  __extension__({           \
    extern const type name; \
    &(name);                \
  })
#define LOOPS(build, name) ADDRESS(strew_loops, build(loops_##name))
#define STEPS(build, name) ADDRESS(strew_steps, build(steps_##name))
#define TALLIES(build, name) ADDRESS(strew_tally_loops, build(tallies_##name))
#define CONVERSION(name) ADDRESS(strew_conversion, PER_ISA(conversion_##name))

static const strew_loops *assigning(int64_t bytes) {
  if (bytes == 1) return LOOPS(PER_ISA, assign1);
  if (bytes == 2) return LOOPS(PER_ISA, assign2);
  if (bytes == 4) return LOOPS(PER_ISA, assign4);
  if (bytes == 8) return LOOPS(PER_ISA, assign8);
  return bytes == 16 ? LOOPS(PER_ISA, assign16) : NULL;
}

static const strew_loops *gathering(int64_t bytes) {
  if (bytes == 1) return LOOPS(PER_ISA, gather1);
  if (bytes == 2) return LOOPS(PER_ISA, gather2);
  if (bytes == 4) return LOOPS(PER_ISA, gather4);
  if (bytes == 8) return LOOPS(PER_ISA, gather8);
  return bytes == 16 ? LOOPS(PER_ISA, gather16) : NULL;
}

typedef struct arithmetic {
  const strew_steps *steps;
  const strew_loops *loops;
  const strew_loops *wrapping; /* These serve sums and products. */
} arithmetic;

#define ARITHMETIC(build, steps, loops, wrapping) \
  ((arithmetic){STEPS(build, steps), LOOPS(build, loops), LOOPS(build, wrapping)})

static arithmetic arithmetic_of(strew_accumulator accumulator) {
  switch (accumulator) {
    case STREW_IN_BITS:
      break;
    case STREW_IN_BOOL:
      return ARITHMETIC(FOR_INTEGERS, truth, truth, truth);
    case STREW_IN_VOTES:
      return ARITHMETIC(FOR_INTEGERS, votes, int64, uint64);
    case STREW_IN_INT8:
      return ARITHMETIC(FOR_INTEGERS, int8, int8, uint8);
    case STREW_IN_INT16:
      return ARITHMETIC(FOR_INTEGERS, int16, int16, uint16);
    case STREW_IN_INT32:
      return ARITHMETIC(FOR_INTEGERS, int32, int32, uint32);
    case STREW_IN_INT64:
      return ARITHMETIC(FOR_INTEGERS, int64, int64, uint64);
    case STREW_IN_INT128:
      return ARITHMETIC(FOR_INTEGERS, int128, int128, int128);
    case STREW_IN_UINT8:
      return ARITHMETIC(FOR_INTEGERS, uint8, uint8, uint8);
    case STREW_IN_UINT16:
      return ARITHMETIC(FOR_INTEGERS, uint16, uint16, uint16);
    case STREW_IN_UINT32:
      return ARITHMETIC(FOR_INTEGERS, uint32, uint32, uint32);
    case STREW_IN_UINT64:
      return ARITHMETIC(FOR_INTEGERS, uint64, uint64, uint64);
    case STREW_IN_FLOAT32:
      return ARITHMETIC(PER_ISA, float32, float32, float32);
    case STREW_IN_FLOAT64:
      return ARITHMETIC(PER_ISA, float64, float64, float64);
    case STREW_IN_COMPLEX64:
      return ARITHMETIC(FOR_COMPLEX, complex64, complex64, complex64);
    case STREW_IN_COMPLEX128:
      return ARITHMETIC(FOR_COMPLEX, complex128, complex128, complex128);
  }
  return (arithmetic){0};
}

static const strew_steps *steps(strew_accumulator accumulator) {
  return arithmetic_of(accumulator).steps;
}

static const strew_loops *combining(strew_accumulator accumulator, strew_combine combine) {
  arithmetic found = arithmetic_of(accumulator);
  assert(found.steps);
  if (combine == STREW_COMBINE_LAST) return assigning(found.steps->bytes);
  bool wraps = combine == STREW_COMBINE_SUM || combine == STREW_COMBINE_PRODUCT;
  return wraps ? found.wrapping : found.loops;
}

static const strew_loops *widening(strew_dtype dtype) {
  if (dtype == STREW_FLOAT16) return LOOPS(PER_ISA, float16);
  return dtype == STREW_BFLOAT16 ? LOOPS(PER_ISA, bfloat16) : NULL;
}

/* No type has more than one accumulator that is wider than itself. */
static const strew_conversion *conversion(strew_dtype dtype, strew_accumulator accumulator) {
  const strew_steps *found = steps(accumulator);
  if (!found || found->bytes == strew_dtype_bytes(dtype)) return NULL;
  assert(accumulator == strew_known_type(dtype)->wide_accumulator);
  switch (dtype) {
    case STREW_BOOL:
      return CONVERSION(votes);
    case STREW_INT8:
      return CONVERSION(int8);
    case STREW_INT16:
      return CONVERSION(int16);
    case STREW_INT32:
      return CONVERSION(int32);
    case STREW_INT64:
      return CONVERSION(int64);
    case STREW_UINT8:
      return CONVERSION(uint8);
    case STREW_UINT16:
      return CONVERSION(uint16);
    case STREW_UINT32:
      return CONVERSION(uint32);
    case STREW_UINT64:
      return CONVERSION(uint64);
    case STREW_FLOAT16:
      return CONVERSION(float16);
    case STREW_BFLOAT16:
      return CONVERSION(bfloat16);
    case STREW_FLOAT32:
    case STREW_FLOAT64:
    case STREW_COMPLEX64:
    case STREW_COMPLEX128:
    case STREW_BITS8:
    case STREW_BITS16:
    case STREW_BITS32:
    case STREW_BITS64:
    case STREW_BITS128:
    case STREW_PLAN:
      break;
  }
  assert(!"this type needs a conversion");
  __builtin_trap();
}

static const strew_tally_loops *tallying(strew_dtype dtype, strew_accumulator accumulator,
                                         strew_combine combine) {
  if (dtype == STREW_FLOAT32 && accumulator == STREW_IN_FLOAT64 && combine == STREW_COMBINE_SUM) {
    return TALLIES(PER_ISA, widened);
  }
  if (dtype && (strew_known_type(dtype)->accumulator != accumulator ||
                strew_dtype_bytes(dtype) != steps(accumulator)->bytes)) {
    return NULL;
  }
  if (accumulator == STREW_IN_FLOAT32) return TALLIES(PER_ISA, float32);
  if (accumulator == STREW_IN_FLOAT64) return TALLIES(PER_ISA, float64);
  if (accumulator == STREW_IN_INT64) return TALLIES(FOR_INTEGERS, int64);
  if (accumulator == STREW_IN_UINT64) return TALLIES(FOR_INTEGERS, uint64);
  if (accumulator == STREW_IN_INT128) return TALLIES(FOR_INTEGERS, int128);
  if (accumulator == STREW_IN_COMPLEX64) return TALLIES(FOR_COMPLEX, complex64);
  assert(accumulator == STREW_IN_COMPLEX128);
  return TALLIES(FOR_COMPLEX, complex128);
}

static const strew_edge_loops *edges(strew_accumulator accumulator) {
  if (accumulator == STREW_IN_FLOAT32) return ADDRESS(strew_edge_loops, PER_ISA(edges_float32));
  assert(accumulator == STREW_IN_FLOAT64);
  return ADDRESS(strew_edge_loops, PER_ISA(edges_float64));
}

#define QUOTE_(name) #name
#define QUOTE(name) QUOTE_(name)

const strew_kernels PER_ISA(kernels) = {.isa = QUOTE(STREW_KERNEL_ISA),
                                        .planes = &PER_ISA(planes),
                                        .keys = &PER_ISA(keys),
                                        .lists = &PER_ISA(lists),
                                        .bins = &PER_ISA(bins),
                                        .assigning = assigning,
                                        .gathering = gathering,
                                        .combining = combining,
                                        .widening = widening,
                                        .steps = steps,
                                        .conversion = conversion,
                                        .tallying = tallying,
                                        .widen = PER_ISA(widen),
                                        .edges = edges};
