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

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Stream:
    """The simulated device has one stream, and keeps one graph."""

    ptr = _simulator.device_stream()
    _capturing = False

    def __init__(self, non_blocking):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def is_capturing(self):
        return Stream._capturing

    def begin_capture(self):
        _simulator.device_begin_capture()
        Stream._capturing = True

    def end_capture(self):
        _simulator.device_end_capture()
        Stream._capturing = False
        return types.SimpleNamespace(launch=_simulator.device_replay)

    def synchronize(self):
        assert not Stream._capturing


cuda = types.SimpleNamespace(
    Device=contextlib.nullcontext,
    Stream=Stream,
    get_current_stream=lambda: Stream(non_blocking=True),
)


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("dtype", ctypes.c_int32),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.POINTER(ctypes.c_uint64)),
    )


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
        assert stream == Stream.ptr
        capsule = self._array.__dlpack__()
        tensor = _DLTensor.from_address(_capsule_pointer(capsule, b"dltensor"))
        tensor.device_type = _CUDA
        # CuPy 13.6 to 14.2 take a negative stride to be unsigned.
        for axis, stride in enumerate(self.strides if tensor.strides else ()):
            tensor.strides[axis] = stride % 2**64 // self.dtype.itemsize
        return capsule

    def __reduce__(self):
        return asarray, (self.get(),)

    def get(self):
        assert not Stream._capturing
        return self._array.copy()


def asarray(array):
    return ndarray(np.array(array))


def arange(stop):
    return asarray(np.arange(stop))


def empty(shape, dtype):
    return ndarray(np.empty(shape, dtype))


def broadcast_to(array, shape):
    return ndarray(np.broadcast_to(array._array, shape).copy())
