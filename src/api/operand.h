/* Checks a caller's tensors and turns them into views. */
#ifndef STREW_API_OPERAND_H
#define STREW_API_OPERAND_H

#include "api/call.h"

typedef enum strew_role {
  STREW_ROLE_DATA,
  STREW_ROLE_VALUES,       /* may be on the host if it has one element */
  STREW_ROLE_INDEX,        /* integers or a plan; may be on the host at rank 0 */
  STREW_ROLE_INDEX_OR_MASK /* the same, or bool */
} strew_role;

/* `name` is the argument's, for messages. A plan gives a view of its keys. */
strew_status strew_read_operand(const strew_call *call, const char *name, strew_role role,
                                const strew_tensor *tensor, strew_view *view);

/* Refuses a negative length, or a shape whose bytes do not fit in 64 bits. */
strew_status strew_check_shape(const char *name, int rank, const int64_t *shape, strew_dtype dtype);

/* A checked view of `tensor`, or of new memory if it is null. `out` comes with the type, rank and
 * shape that it must have. */
strew_status strew_read_output(const strew_call *call, const char *name, const strew_tensor *tensor,
                               strew_view *out);

strew_status strew_read_axis(int64_t given, int rank, int *axis);

#endif
