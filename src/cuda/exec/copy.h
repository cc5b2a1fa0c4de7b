/* Copies one view to another. */
#ifndef STREW_CUDA_EXEC_COPY_H
#define STREW_CUDA_EXEC_COPY_H

#include "cuda/exec/writes.h"

namespace strew {

/* `from` may be one element on the host. */
void copy(Writes &writes, const strew_view &to, const strew_view &from);

} // namespace strew

#endif
