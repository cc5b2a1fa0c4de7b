/* Reads DLPack tensors. A capsule is held for the length of a call but never consumed, so its own
 * destructor runs the producer's deleter. */
#ifndef STREW_BINDING_DLPACK_H
#define STREW_BINDING_DLPACK_H

#include "dlpack_abi.h"
#include "objects.h"
#include "operand.h"

bool describe_dlpack_tensor(const dlpack_tensor *from, const char *name, operand *result);

/* `exported` is a capsule or a NumPy array, or NULL if getting it failed. */
bool describe_exported(references *held, PyObject *exported, const char *name, operand *result);

#endif
