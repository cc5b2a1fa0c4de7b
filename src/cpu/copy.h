/* Copies one view to another, on threads. */
#ifndef STREW_CPU_COPY_H
#define STREW_CPU_COPY_H

#include "core/call.h"

/* With `may_stream`, a large copy bypasses the caches. */
void strew_copy_view(strew_call *call, const strew_view *to, const strew_view *from,
                     bool may_stream);

#endif
