/* Packed copies of operands in scratch memory. Only a call on the CPU has a swapped byte order. */
#ifndef STREW_API_COPIES_H
#define STREW_API_COPIES_H

#include "api/call.h"

/* Makes `packed` a view of new scratch memory, with this type and the shape of `like`. */
strew_status strew_allocate_view(const strew_call *call, const strew_view *like, strew_dtype dtype,
                                 strew_view *packed);

/* Copies between views of one shape, swapping bytes as strew_swap_elements does. `to` is packed if
 * there is anything to swap. */
strew_status strew_copy_swapping(const strew_call *call, const strew_view *to,
                                 const strew_view *from, const strew_byte_order *order);

/* Points an input at `copy`, which holds its distinct elements. */
void strew_replace_input(strew_view *input, const strew_view *copy);

/* Replaces an input by such a copy. An axis that is only broadcast is not written out. */
strew_status strew_copy_input(const strew_call *call, strew_view *input,
                              const strew_byte_order *order);

/* The order of an operand that needs no swapping. */
extern const strew_byte_order strew_native_order;

#endif
