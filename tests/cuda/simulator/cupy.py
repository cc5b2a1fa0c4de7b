"""As much of CuPy as strew and its tests use, over the simulated device.

Arrays are NumPy's, with capsules that claim to be on a GPU. This takes the binding's CUDA paths
through the real back end, but says nothing of CuPy itself.
"""

import contextlib
import ctypes
import types

import numpy as np

_CUDA = 2

_simulator = ctypes.CDLL("libstrew_cuda.so")
_simulator.device_stream.restype = ctypes.c_void_p
_stream = types.SimpleNamespace(ptr=_simulator.device_stream())

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

cuda = types.SimpleNamespace(get_current_stream=lambda: _stream)


class ndarray:
    device = contextlib.nullcontext()

    def __init__(self, array):
        self._array = array
        self.shape, self.strides, self.dtype = array.shape, array.strides, array.dtype

    def __getitem__(self, subscript):
        return ndarray(np.asarray(self._array[subscript]))

    def __dlpack_device__(self):
        return _CUDA, 0

    def __dlpack__(self, *, stream):
        assert stream == _stream.ptr
        capsule = self._array.__dlpack__()
        # A DLTensor starts with its data pointer, and then its device type.
        ctypes.c_int32.from_address(_capsule_pointer(capsule, b"dltensor") + 8).value = _CUDA
        return capsule

    def get(self):
        return self._array.copy()


def asarray(array):
    return ndarray(np.array(array))


def empty(shape, dtype):
    return ndarray(np.empty(shape, dtype))


def broadcast_to(array, shape):
    return ndarray(np.broadcast_to(array._array, shape).copy())
