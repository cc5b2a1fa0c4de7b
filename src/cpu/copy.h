/* Copies one view to another, on threads. */
#ifndef STREW_CPU_COPY_H
#define STREW_CPU_COPY_H

#include "core/context.h"
#include "core/scratch.h"

/* With `may_stream`, a large copy bypasses the caches. */
void strew_copy_view(const strew_env *call, const strew_view *to, const strew_view *from,
                     bool may_stream);

#endif
