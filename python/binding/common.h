/* What every file of the binding starts with. A function that returns false or NULL has set a
 * Python error, unless its comment says otherwise.
 *
 * Each file uses only those in the lines above its own:
 *
 *   objects                                 Python calls, references and errors
 *   arguments, operand, plan_type           what a call is made of
 *   ndarray                                 NumPy arrays
 *   dlpack, literals                        capsules; Python numbers and lists
 *   torch_cuda, torch_threads               PyTorch's devices and threads
 *   torch_stack                             its dispatcher's arguments
 *   torch_kernels                           the drop-in's calls that need no Python
 *   torch_gate                              which kernel gets a call
 *   torch_tensor                            its tensors
 *   call                                    the state of one call
 *   load, result                            from objects to operands, and back
 *   values, subscript                       conversion; NumPy's subscripts
 *   steps                                   what every function does
 *   flatten                                 axis=None
 *   functions, plan                         what Python calls
 *   probe, torch_calls                      private ways to call those functions
 *   module
 *
 * Some of them call strew._dtypes, _elements, _inputs and _libraries, which never call back. */
#ifndef STREW_BINDING_COMMON_H
#define STREW_BINDING_COMMON_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL strew_numpy_api
#ifndef STREW_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "api/frontend.h"

/* Python's method tables hold functions of several types under one. */
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

#endif
