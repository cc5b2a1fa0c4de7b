/* The parts from which a case's operands are made: layouts, then contents. */
#ifndef SUPPORT_OPERANDS_H
#define SUPPORT_OPERANDS_H

#include "support/case.h"

typedef uint32_t axis_set; /* bit d stands for axis d */

typedef enum layout_freedom {
  LAYOUT_CONTIGUOUS,
  LAYOUT_OUTPUT, /* any strides under which the elements stay apart */
  LAYOUT_INPUT   /* zero strides too */
} layout_freedom;

/* Lays an array out in a new buffer of `test` that is full of junk. `expanded` gets stride 0. */
array add_array(test_case *test, choices *draws, strew_dtype dtype, const shape *of,
                layout_freedom freedom, axis_set expanded);

/* Moves `moved` into the buffer of `fixed`, across its elements. Those keep their contents. */
void overlap_arrays(test_case *test, choices *draws, array *moved, array *fixed);

strew_reduce choose_reduction(choices *draws, bool with_statistics);

/* Values that suit the case's reduction and order. */
void fill_values(const test_case *test, choices *draws, const array *values);

typedef struct index_recipe {
  const int64_t *extents;
  bool tuples;       /* the last axis steps through `extents` */
  axis_set constant; /* axes along which the value repeats, or almost does */
  bool ascending;    /* in range and sorted, as offsets would describe it */
  bool modest;       /* the largest value decides a size */
} index_recipe;

void fill_index(const test_case *test, choices *draws, const array *index,
                const index_recipe *recipe);

/* Sets `count` of the mask's positions. Under zero strides the number comes out differently. */
void fill_mask(choices *draws, const array *mask, int64_t count);

/* Each changes one thing at random, and stays within the buffers. The call may still be valid. */
void spoil_inputs(test_case *test, choices *draws, bool statistics);
void spoil_array(array *operand, choices *draws);

#endif
