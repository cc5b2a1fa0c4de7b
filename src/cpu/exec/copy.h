/* Copies one view to another, on threads. */
#ifndef STREW_CPU_EXEC_COPY_H
#define STREW_CPU_EXEC_COPY_H

#include "core/backend.h"

void strew_copy_view(const strew_env *env, const strew_view *to, const strew_view *from);

#endif
