"""What differs between the libraries whose tensors arrive through DLPack.

None of them is imported here: whoever holds one of their tensors has done that already.
"""

import ctypes
import functools
import sys
from typing import Any

import numpy as np

from strew import _core
from strew._convert import Array, DType, stored_part

_CUDA_DEVICE_TYPES = (2, 13)  # DLPack's numbers for device memory and managed memory
_LEGACY_DEFAULT_STREAM = 1  # how DLPack spells stream 0


def _as_plain_bits(array: Array) -> Array:
    """The stored elements, in a type of the same width that every library has."""
    stored = np.array(array[stored_part(array.strides)], order="C")
    return stored.view(np.complex128 if array.itemsize == 16 else f"i{array.itemsize}")


@functools.cache
def _driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise RuntimeError(f"there is no CUDA driver: {error}") from None


def _call_driver(function: str, *args: object) -> None:
    if status := getattr(_driver(), function)(*args):
        raise RuntimeError(f"{function} failed with CUDA error {status}")


@functools.cache
def _own_stream(ordinal: int) -> int:
    """A non-blocking stream in the device's primary context, kept for the process's life."""
    device, context, stream = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_void_p()
    _call_driver("cuInit", 0)
    _call_driver("cuDeviceGet", ctypes.byref(device), ordinal)
    _call_driver("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    _call_driver("cuCtxPushCurrent_v2", context)
    try:
        _call_driver("cuStreamCreate", ctypes.byref(stream), 1)
    finally:
        _call_driver("cuCtxPopCurrent_v2", ctypes.byref(context))
    return stream.value or 0


class Tensor:
    """A tensor of any library. On a GPU, the call runs on strew's own stream and waits for it."""

    always_writable = False  # although the library's capsules may not say so
    has_guests = False  # the call reads or writes another library's memory on this one's stream

    def __init__(self, tensor: Any, name: str) -> None:
        self.tensor, self.name = tensor, name
        device_type, self.device_id = tensor.__dlpack_device__()
        self.on_gpu = device_type in _CUDA_DEVICE_TYPES

    @property
    def stream(self) -> int:
        """The stream of a call whose data this is."""
        return _own_stream(self.device_id) if self.on_gpu else 0

    def export(self, stream: int) -> object:
        """A capsule or a NumPy array, whose contents are ready for work on `stream`."""
        wanted = (stream or _LEGACY_DEFAULT_STREAM) if self.on_gpu else None
        try:
            try:
                return self.tensor.__dlpack__(stream=wanted, max_version=(1, 1))
            except TypeError:  # a producer from before DLPack 1.0
                return self.tensor.__dlpack__(stream=wanted)
        except BufferError as error:
            raise TypeError(f"{self.name} cannot be shared through DLPack: {error}") from None

    def export_for(self, lead: "Tensor | None") -> object:
        """`export`, for the call whose data is `lead`."""
        if lead is not None and self.on_gpu and type(lead) is not type(self):
            lead.has_guests = True
        return self.export((lead or self).stream)

    def check_writable(self) -> None:
        """Refuse to serve as `out` for a reason that the capsule does not show."""

    def mark_written(self) -> None:
        """Called once a call has written to this tensor."""

    def wait(self) -> None:
        """Wait for the queued GPU call, unless the stream orders it for every operand's owner."""
        _call_driver("cuStreamSynchronize", ctypes.c_void_p(self.stream))

    def new(self, shape: tuple[int, ...], dtype: DType, large: bool) -> tuple[Any, object]:
        """A result that goes with this tensor, and its memory as `export` gives it."""
        if self.on_gpu:
            result = self._empty(shape, dtype)
            return result, type(self)(result, "the result").export(self.stream)
        array = _core._empty(shape, dtype, large)
        return array, array

    def _empty(self, shape: tuple[int, ...], dtype: DType) -> Any:
        raise TypeError(f"strew cannot make a {type(self.tensor).__name__} on a GPU: pass `out`")

    def finish(self, result: Any) -> Any:
        """What the caller gets for a result of `new`, once it is filled."""
        if self.on_gpu or not hasattr(self.tensor, "__array_namespace__"):
            return result
        return self.tensor.__array_namespace__().from_dlpack(result)

    def on_host(self) -> Array:
        """The elements as a NumPy array: a view on the CPU, and a copy from a GPU."""
        if self.on_gpu:
            raise TypeError(f"{self.name} is on a GPU, and must have the data's type already")
        return _core._view_capsule(self.export(0))

    def upload(self, array: Array) -> Any:
        """A tensor with the array's bits, on this tensor's device."""
        raise TypeError(f"strew cannot copy an array to the device of {self.name}")


class TorchTensor(Tensor):
    always_writable = True

    def __init__(self, tensor: Any, name: str) -> None:
        self.tensor, self.name = tensor, name
        self.torch = sys.modules["torch"]
        self.on_gpu = tensor.is_cuda
        if tensor.requires_grad:
            raise TypeError(
                f"{name} requires a gradient, which this call would not record: "
                "detach it, or use strew.torch"
            )
        if tensor.layout != self.torch.strided or tensor.is_nested or tensor.is_quantized:
            raise TypeError(f"{name} is sparse, nested or quantized, not a plain strided tensor")
        if not (self.on_gpu or tensor.is_cpu):
            raise TypeError(f"{name} is on {tensor.device}, which is neither CPU nor CUDA")

    @property
    def stream(self) -> int:
        if not self.on_gpu:
            return 0
        return int(self.torch.cuda.current_stream(self.tensor.device).cuda_stream)

    def _is_lazy(self) -> bool:
        return bool(self.tensor.is_neg() or self.tensor.is_conj())

    def export(self, stream: int) -> object:
        tensor = self.tensor
        if self._is_lazy():  # DLPack cannot carry these bits
            stored = tensor[stored_part(tensor.stride())]
            tensor = stored.resolve_conj().resolve_neg().expand(tensor.shape)
        if self.on_gpu and stream != self.stream:
            with self.torch.cuda.device(tensor.device):
                return Tensor(tensor, self.name).export(stream)
        return self.torch.utils.dlpack.to_dlpack(tensor)

    def check_writable(self) -> None:
        if self._is_lazy():
            raise ValueError(
                f"{self.name} is lazily negated or conjugated, so it cannot be written to: "
                "call resolve_neg() and resolve_conj()"
            )

    def mark_written(self) -> None:
        self.torch.autograd.graph.increment_version(self.tensor)

    def wait(self) -> None:
        if self.has_guests:
            self.torch.cuda.current_stream(self.tensor.device).synchronize()

    def new(self, shape: tuple[int, ...], dtype: DType, large: bool) -> tuple[Any, object]:
        torch = self.torch
        torch_dtype = torch.int64 if dtype == np.int64 else self.tensor.dtype
        if large and not self.on_gpu:
            array = _core._empty(shape, dtype, large)
            flat = torch.frombuffer(array.reshape(-1).view(np.uint8), dtype=torch_dtype)
            return flat.resize_(shape), array
        try:
            result = torch.empty(shape, dtype=torch_dtype, device=self.tensor.device)
        except torch.OutOfMemoryError as error:
            raise MemoryError(str(error)) from None
        return result, torch.utils.dlpack.to_dlpack(result)

    def finish(self, result: Any) -> Any:
        return result

    def on_host(self) -> Array:
        stored = self.tensor[stored_part(self.tensor.stride())].cpu()
        array = _core._view_capsule(TorchTensor(stored, self.name).export(0))
        return np.broadcast_to(array, self.tensor.shape)

    def upload(self, array: Array) -> Any:
        stored = self.torch.from_numpy(_as_plain_bits(array))
        return stored.to(self.tensor.device).expand(array.shape)


class CupyArray(Tensor):
    always_writable = True

    @property
    def stream(self) -> int:
        with self.tensor.device:
            return int(sys.modules["cupy"].cuda.get_current_stream().ptr)

    def export(self, stream: int) -> object:
        with self.tensor.device:
            return super().export(stream)

    def wait(self) -> None:
        if self.has_guests:
            with self.tensor.device:
                sys.modules["cupy"].cuda.get_current_stream().synchronize()

    def _empty(self, shape: tuple[int, ...], dtype: DType) -> Any:
        with self.tensor.device:
            return sys.modules["cupy"].empty(shape, dtype)

    def on_host(self) -> Array:
        stored = self.tensor[stored_part(self.tensor.strides)].get()
        return np.broadcast_to(stored, self.tensor.shape)

    def upload(self, array: Array) -> Any:
        cupy = sys.modules["cupy"]
        with self.tensor.device:
            return cupy.broadcast_to(cupy.asarray(_as_plain_bits(array)), array.shape)


class JaxArray(Tensor):
    """Results are made in 64-bit mode, or JAX would narrow int64 positions without a word."""

    def __init__(self, tensor: Any, name: str) -> None:
        self.jax = sys.modules["jax"]
        if isinstance(tensor, self.jax.core.Tracer):
            raise TypeError(f"{name} is being traced by JAX, so it has no values yet")
        if len(tensor.devices()) != 1:
            raise TypeError(f"{name} is spread over several devices")
        super().__init__(tensor, name)

    def export(self, stream: int) -> object:
        return super().export(stream) if self.on_gpu else self.on_host()

    def check_writable(self) -> None:
        raise ValueError(f"{self.name} is a JAX array, which is read-only")

    def _empty(self, shape: tuple[int, ...], dtype: DType) -> Any:
        with self.jax.enable_x64(True):
            return self.jax.numpy.zeros(shape, dtype, device=self.tensor.device)

    def finish(self, result: Any) -> Any:
        return result if self.on_gpu else self._put(result)

    def on_host(self) -> Array:
        return np.asarray(self.tensor)

    def upload(self, array: Array) -> Any:
        return self._put(np.array(array))

    def _put(self, array: Array) -> Any:
        with self.jax.enable_x64(True):
            return self.jax.device_put(array, self.tensor.device)


_LIBRARIES = (
    ("torch", "Tensor", TorchTensor),
    ("cupy", "ndarray", CupyArray),
    ("jax", "Array", JaxArray),
)


def wrap(given: object, name: str) -> Tensor | None:
    """None for what NumPy should read."""
    if isinstance(given, np.ndarray) or not hasattr(type(given), "__dlpack__"):
        return None
    for module, class_name, library in _LIBRARIES:
        if isinstance(given, getattr(sys.modules.get(module), class_name, ())):
            return library(given, name)
    return Tensor(given, name)
