/* Reads and makes PyTorch tensors with as little Python as possible. An adapter from
 * strew._libraries takes several microseconds, which is more than a small call does. */
#ifndef STREW_BINDING_TORCH_TENSOR_H
#define STREW_BINDING_TORCH_TENSOR_H

#include "objects.h"
#include "operand.h"

/* The other functions may be called only after this has returned true. False sets no error. */
bool is_torch_tensor(PyObject *object);

/* Describes the tensor's memory, and ignores its gradient and its lazy negation or conjugation. */
bool describe_torch_memory(references *held, PyObject *tensor, const char *name, operand *result);

/* Whether no tracer, mode or forward-mode level is active. If one is, only an adapter can tell
 * whether a tensor may be used. False sets an error only if asking failed. */
bool is_torch_unobserved(void);

/* Describes a dense Tensor or Parameter that has none of those. Returns false with no
 * error for any other, which then needs an adapter. Only an interrupt sets one. */
bool describe_simple_torch_tensor(references *held, PyObject *tensor, operand *result);

/* Makes a tensor with the shape and device of `like`; a GPU must be PyTorch's current one. It has
 * the type of `model`, or that of `like` if `model` is NULL. `descr` is that type as NumPy knows
 * it. */
PyObject *new_torch_tensor(PyObject *model, PyArray_Descr *descr, const strew_tensor *like);

/* The same on the CPU, but a large tensor's memory is PyTorch's too, so it can be resized. */
PyObject *new_ordinary_torch_tensor(PyObject *model, const strew_tensor *like);

bool bump_torch_version(PyObject *tensor);

#endif
