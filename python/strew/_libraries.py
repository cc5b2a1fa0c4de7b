"""Adapters for what differs between the libraries whose tensors arrive through DLPack.

None of them is imported here: whoever holds one of their tensors has done that already.
"""

import contextlib
import ctypes
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strew import _cuda_driver
from strew._dtypes import DType
from strew._extras import require_version
from strew._inputs import leading_corner
from strew._torch_checks import check_tensor

Array = NDArray[Any]
Shape = tuple[int, ...]

_CUDA_DEVICE_TYPES = (2, 13)  # These are DLPack's numbers for device memory and managed memory.
_LEGACY_DEFAULT_STREAM = 1  # This is how DLPack spells stream 0.


def _as_common_type(array: Array) -> Array:
    """The same bits, in a type of the same width that every library has."""
    return array.view(np.complex128 if array.itemsize == 16 else f"i{array.itemsize}")


def _is_capturing() -> bool:
    """Whether PyTorch's or CuPy's current stream is being captured in a graph."""
    cupy, torch = sys.modules.get("cupy"), sys.modules.get("torch")
    with contextlib.suppress(RuntimeError):  # CuPy raises this on a machine that has no GPU.
        if cupy and cupy.cuda.get_current_stream().is_capturing():
            return True
    return bool(torch and torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


def expect_to_wait(reason: str) -> None:
    """Refuse, before anything is queued, a wait that would break a capture."""
    if _is_capturing():
        raise RuntimeError(
            f"this call cannot be captured in a CUDA graph: it synchronises {reason}"
        )


class Tensor:
    """A tensor of any library. On a GPU, the call runs on strew's own stream and waits for it."""

    always_writable = False  # If it is true, the library's capsules need not say so.
    tells_stream = False  # If it is true, a call runs on the library's own current stream.
    mixes_libraries = False  # The call uses another library's memory on this one's stream.

    def __init__(self, tensor: Any, name: str) -> None:
        self.tensor, self.name = tensor, name
        device_type, self.device_id = tensor.__dlpack_device__()
        self.on_gpu = device_type in _CUDA_DEVICE_TYPES

    @property
    def stream(self) -> int:
        """The stream of a call whose data this is."""
        return _cuda_driver.own_stream(self.device_id) if self.on_gpu else 0

    @property
    def stream_owner(self) -> object:
        """The object whose death would destroy `stream`, if there is one."""
        return None

    def export(self, stream: int) -> object:
        """A capsule or a NumPy array, whose contents are ready for work on `stream`."""
        wanted = (stream or _LEGACY_DEFAULT_STREAM) if self.on_gpu else None
        try:
            try:
                return self.tensor.__dlpack__(stream=wanted, max_version=(1, 1))
            except TypeError:  # The producer is older than DLPack 1.0.
                return self.tensor.__dlpack__(stream=wanted)
        except BufferError as error:
            raise TypeError(f"{self.name} cannot be shared through DLPack: {error}") from None

    def export_for(self, lead: "Tensor | None") -> object:
        """`export`, for the call whose data is `lead`."""
        if lead is None and self.on_gpu and not self.tells_stream:
            expect_to_wait(f"because strew does not know the stream of {self.name}")
        if lead is not None and lead.on_gpu and self.on_gpu and type(lead) is not type(self):
            expect_to_wait(f"because {self.name} is from another library than the data")
            lead.mixes_libraries = True
        return self.export((lead or self).stream)

    def check_writable(self) -> None:
        """Refuse to serve as `out` for a reason that the capsule does not show."""

    def mark_written(self) -> None:
        """Called once a call has written to this tensor."""

    def wait(self) -> None:
        """Wait for the queued GPU call, unless the stream orders it for every operand's owner."""
        _cuda_driver.synchronize(self.stream)

    def new_on_gpu(self, shape: Shape, dtype: DType) -> tuple[Any, object]:
        """A result on this tensor's GPU, and its memory as `export` gives it."""
        result = self._empty(shape, dtype)
        return result, type(self)(result, "the result").export(self.stream)

    def _empty(self, shape: Shape, dtype: DType) -> Any:
        raise TypeError(f"strew cannot make a {type(self.tensor).__name__} on a GPU: pass `out`")

    def adopt(self, result: Array) -> Any:
        """What the caller gets for a finished result on the CPU."""
        if not hasattr(self.tensor, "__array_namespace__"):
            return result
        return self.tensor.__array_namespace__().from_dlpack(result)

    def download(self, shape: Shape) -> object:
        """A capsule or a NumPy array on the CPU, with the leading corner of this GPU tensor."""
        expect_to_wait(f"to convert {self.name} on the host")
        return self._download(shape)

    def _download(self, shape: Shape) -> object:
        raise TypeError(f"{self.name} is on a GPU, and must have the data's type already")

    def upload(self, array: Array, shape: Shape) -> Any:
        """A tensor on this tensor's GPU, with the array's bits broadcast to `shape`."""
        raise TypeError(f"strew cannot copy an array to the device of {self.name}")


class TorchTensor(Tensor):
    always_writable = tells_stream = True

    def __init__(self, tensor: Any, name: str) -> None:
        self.tensor, self.name = tensor, name
        self.torch = sys.modules["torch"]
        self.on_gpu = tensor.is_cuda
        check_tensor(tensor, name)

    @property
    def stream(self) -> int:
        if not self.on_gpu:
            return 0
        return int(self.torch.cuda.current_stream(self.tensor.device).cuda_stream)

    def _is_lazy(self) -> bool:
        return bool(self.tensor.is_neg() or self.tensor.is_conj())

    def export(self, stream: int) -> object:
        tensor = self.tensor
        if self._is_lazy():  # DLPack cannot carry these two flags.
            stored = tensor[leading_corner([None if stride else 1 for stride in tensor.stride()])]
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
        if self.mixes_libraries:
            self.torch.cuda.current_stream(self.tensor.device).synchronize()

    def _empty(self, shape: Shape, dtype: DType) -> Any:
        torch_dtype = self.torch.int64 if dtype == np.int64 else self.tensor.dtype
        try:
            return self.torch.empty(shape, dtype=torch_dtype, device=self.tensor.device)
        except self.torch.OutOfMemoryError as error:
            raise MemoryError(str(error)) from None

    def _download(self, shape: Shape) -> object:
        return TorchTensor(self.tensor[leading_corner(shape)].cpu(), self.name).export(0)

    def upload(self, array: Array, shape: Shape) -> Any:
        return self.torch.from_numpy(_as_common_type(array)).to(self.tensor.device).expand(shape)


# The extension takes these functions of PyTorch's stable C ABI in this order.
_TORCH_CUDA_FUNCTIONS = (
    "aoti_torch_create_cuda_guard",
    "aoti_torch_delete_cuda_guard",
    "aoti_torch_get_current_cuda_stream",
    "aoti_torch_cuda_caching_allocator_raw_alloc",
    "aoti_torch_cuda_caching_allocator_raw_delete",
)


def _torch_cuda_addresses(torch: Any) -> tuple[int | None, ...] | None:
    """None for a PyTorch that is too old or has no CUDA."""
    try:
        # A lookup in PyTorch's extension module also searches the libraries that it depends on.
        native = ctypes.CDLL(torch._C.__file__)
        functions = [getattr(native, name) for name in _TORCH_CUDA_FUNCTIONS]
    except (AttributeError, OSError):
        return None
    return tuple(ctypes.cast(function, ctypes.c_void_p).value for function in functions)


def torch_entry_points() -> tuple[Any, ...]:
    """What the extension needs to handle PyTorch's tensors without an adapter."""
    torch = sys.modules["torch"]

    def empty_on(device: str) -> Any:
        def empty(shape: Shape, strides: Shape, dtype: Any) -> Any:
            return torch.empty_strided(shape, strides, dtype=dtype, device=device)

        # Inductor's own allocators skip the dispatcher, which costs more than a small call.
        guards = getattr(getattr(torch._C, "_dynamo", None), "guards", None)
        return getattr(guards, f"_empty_strided_{device}", empty)

    def from_array(array: Array, dtype: Any) -> Any:
        return torch.frombuffer(array.reshape(-1).view(np.uint8), dtype=dtype).resize_(array.shape)

    def increment_versions(tensors: tuple[Any, ...]) -> None:
        for tensor in tensors:
            torch.autograd.graph.increment_version(tensor)

    return (
        torch.Tensor,
        torch.nn.Parameter,
        getattr(torch.Tensor, "__dlpack_c_exchange_api__", None),
        torch.int64,
        torch.cuda.OutOfMemoryError,
        torch.utils.dlpack.to_dlpack,
        empty_on("cpu"),
        empty_on("cuda"),
        from_array,
        # The public function's Python frame costs a quarter of a small call.
        torch._C._increment_version if torch.__version__ >= "2.10" else increment_versions,
        (
            torch._C._is_tracing,
            torch._C._len_torch_dispatch_stack,
            torch._C._is_torch_function_mode_enabled,
        ),
        torch.autograd.forward_ad,
        ("requires_grad", "is_neg", "is_conj", "dtype", "storage_offset", "_current_level"),
        _torch_cuda_addresses(torch),
    )


class CupyArray(Tensor):
    always_writable = tells_stream = True

    @property
    def stream_owner(self) -> Any:
        with self.tensor.device:
            return sys.modules["cupy"].cuda.get_current_stream()

    @property
    def stream(self) -> int:
        return int(self.stream_owner.ptr)

    def export(self, stream: int) -> object:
        with self.tensor.device:
            return super().export(stream)

    def wait(self) -> None:
        if self.mixes_libraries:
            with self.tensor.device:
                self.stream_owner.synchronize()

    def _empty(self, shape: Shape, dtype: DType) -> Any:
        with self.tensor.device:
            return sys.modules["cupy"].empty(shape, dtype)

    def _download(self, shape: Shape) -> object:
        return self.tensor[leading_corner(shape)].get()

    def upload(self, array: Array, shape: Shape) -> Any:
        cupy = sys.modules["cupy"]
        with self.tensor.device:
            return cupy.broadcast_to(cupy.asarray(_as_common_type(array)), shape)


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
        return super().export(stream) if self.on_gpu else np.asarray(self.tensor)

    def check_writable(self) -> None:
        raise ValueError(f"{self.name} is a JAX array, which is read-only")

    def _in_64_bits(self) -> Any:
        if hasattr(self.jax, "enable_x64"):
            return self.jax.enable_x64(True)
        require_version(self.jax)
        return self.jax.experimental.enable_x64(True)  # It moved in JAX 0.8.

    def _empty(self, shape: Shape, dtype: DType) -> Any:
        with self._in_64_bits():
            return self.jax.numpy.zeros(shape, dtype, device=self.tensor.device)

    def adopt(self, result: Array) -> Any:
        with self._in_64_bits():
            return self.jax.device_put(result, self.tensor.device)

    def _download(self, shape: Shape) -> object:
        return np.asarray(self.tensor)[leading_corner(shape)]

    def upload(self, array: Array, shape: Shape) -> Any:
        return self.adopt(np.array(np.broadcast_to(array, shape)))


_LIBRARIES = (
    ("torch", "Tensor", TorchTensor),
    ("cupy", "ndarray", CupyArray),
    ("jax", "Array", JaxArray),
)


def _adapter_for(tensor: object, name: str) -> Tensor:
    for module, class_name, adapter in _LIBRARIES:
        if isinstance(tensor, getattr(sys.modules.get(module), class_name, ())):
            return adapter(tensor, name)
    return Tensor(tensor, name)


def open_tensor(
    tensor: object, name: str, lead: Tensor | None, is_out: bool
) -> tuple[Tensor, object, bool]:
    """Return its adapter, its capsule or array, and whether it is writable whatever that says.

    `lead` is the call's data, on whose stream the call runs.
    """
    adapter = _adapter_for(tensor, name)
    if is_out:
        adapter.check_writable()
    return adapter, adapter.export_for(lead), adapter.always_writable
