"""A CUDA stream of strew's own, for libraries that do not tell which stream they use."""

import ctypes
import functools


@functools.cache
def _driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise RuntimeError(f"there is no CUDA driver: {error}") from None


def _call(function: str, *args: object) -> None:
    if status := getattr(_driver(), function)(*args):
        raise RuntimeError(f"{function} failed with CUDA error {status}")


@functools.cache
def own_stream(ordinal: int) -> int:
    """A non-blocking stream in the device's primary context, kept for the process's life."""
    device, context, stream = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_void_p()
    _call("cuInit", 0)
    _call("cuDeviceGet", ctypes.byref(device), ordinal)
    _call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    _call("cuCtxPushCurrent_v2", context)
    try:
        _call("cuStreamCreate", ctypes.byref(stream), 1)
    finally:
        _call("cuCtxPopCurrent_v2", ctypes.byref(context))
    return stream.value or 0


def synchronize(stream: int) -> None:
    _call("cuStreamSynchronize", ctypes.c_void_p(stream))
