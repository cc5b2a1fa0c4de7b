/* Runs calls on PyTorch's threads, so that two pools do not fight for the cores. */
#ifndef STREW_BINDING_TORCH_THREADS_H
#define STREW_BINDING_TORCH_THREADS_H

#include "common.h"

/* It needs no GIL. Until strew.torch has been imported, the context has one thread. */
strew_status create_torch_context(strew_context **context);

extern PyMethodDef torch_thread_methods[];

#endif
