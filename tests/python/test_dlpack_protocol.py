"""DLPack, with producers built here so that each field of a capsule can be set."""

import contextlib
import ctypes
import sys
import types

import numpy as np
import pytest
from generators import BFLOAT16, DTYPES, relaid, run_python, values
from reference import assert_same_bits

import strew

pytestmark = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0",
    reason="the producers need NumPy's versioned capsules",
)

CUDA = 2
NO_SUCH_GPU = 999


class Header(ctypes.Structure):
    """The start of a versioned capsule."""

    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager_and_deleter", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    )


capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Producer:
    """Exports a NumPy array, with some fields of the capsule overwritten."""

    def __init__(self, array, **fields):
        self.array, self.fields, self.streams = np.asarray(array), fields, []

    def __dlpack_device__(self):
        return self.fields.get("device_type", 1), self.fields.get("device_id", 0)

    def __dlpack__(self, *, stream=None, max_version=None):
        self.streams.append(stream)
        capsule = self.array.__dlpack__(max_version=max_version)
        header = Header.from_address(capsule_pointer(capsule, b"dltensor_versioned"))
        for name, value in self.fields.items():
            setattr(header, name, value)
        return capsule


class LegacyProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class ArrayApiProducer(Producer):
    def __array_namespace__(self):
        return types.SimpleNamespace(from_dlpack=lambda x: ArrayApiProducer(np.from_dlpack(x)))


@pytest.mark.parametrize("producer", [Producer, LegacyProducer])
@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype != BFLOAT16], ids=str)
def test_tensors_give_the_bits_of_arrays(producer, dtype):
    rng = np.random.default_rng(0)
    data, index = values(rng, (5, 3), dtype).T[::-1], np.broadcast_to([[1], [0], [1]], (3, 5))
    src = relaid(rng, values(rng, (3, 5), dtype))
    result = strew.scatter(producer(data), Producer(index), producer(src), reduce="add")
    assert_same_bits(result, strew.scatter(data, index, src, reduce="add"))


def test_the_result_belongs_to_the_datas_library():
    data = ArrayApiProducer([3.0, 1.0])
    result, positions = strew.segment_reduce(data, [0, 0], reduce="min", return_arg=True)
    assert type(result) is type(positions) is ArrayApiProducer
    assert (result.array.tolist(), positions.array.tolist()) == ([1], [1])
    assert type(strew.gather([1.0], ArrayApiProducer([0]))) is np.ndarray


def test_writing_in_place_and_converting():
    data = Producer(np.zeros((2, 2), np.float32).T)
    assert strew.scatter(data, [[1]], Producer([[7]]), out=data) is data
    strew.put_along_axis(data, Producer([1]), Producer(np.array([2.5])), None, out=data)
    strew.at(np.add, data, (Producer([1]), Producer([False, True])), Producer(True))
    assert data.array.tolist() == [[0, 2.5], [7, 1]]
    assert strew.gather(data, [[5]], bounds="drop", fill=Producer(4)).tolist() == [[4]]


def test_offsets_missing_strides_and_pinned_memory():
    array = np.arange(7).reshape(7, 1)
    tensor = Producer(array[:6].reshape(2, 3), byte_offset=8, strides=None, device_type=3)
    assert strew.index_get(tensor, ...).tolist() == [[1, 2, 3], [4, 5, 6]]
    assert strew.index_get(Producer(np.zeros((0, 3)), data=None), ...).shape == (0, 3)


def test_types_that_numpy_lacks():
    data = Producer(np.array([1, 2], BFLOAT16).view(np.uint16), code=4)
    assert_same_bits(strew.scatter(data, [0], 0.5, reduce="add"), np.array([1.5, 2], BFLOAT16))
    assert strew.scatter(np.zeros(2), [1, 0], data).tolist() == [2, 1]
    e4m3, e5m2 = (Producer(np.array([1, 2], np.uint8), code=code) for code in (10, 12))
    assert strew.scatter(e4m3, [1, 0], e4m3).view(np.uint8).tolist() == [2, 1]
    with pytest.raises(TypeError, match="float8_e5m2.*float8_e4m3fn"):
        strew.scatter(e4m3, [1, 0], e5m2)


def test_bfloat16_tensors_need_no_ml_dtypes():
    code = f"""
        import sys
        sys.path.insert(0, {__file__.rpartition("/")[0]!r})
        from test_dlpack_protocol import Producer
        sys.modules["ml_dtypes"] = None
        data = Producer(np.array([0x3F80, 0], np.uint16), code=4)
        strew.scatter(data, [0, 1], [1, 2.0**70], reduce="add", out=data)
        print(strew.scatter(np.zeros(2), [0, 1], data).tolist() == [2, 2.0**70])
    """
    assert run_python(code) == "True"


@pytest.mark.parametrize(
    "out",
    [Producer(np.zeros(1), flags=1), Producer(np.zeros(1), flags=2), LegacyProducer(np.zeros(1))],
    ids=["read-only", "a copy", "cannot say"],
)
def test_only_a_capsule_that_says_so_is_written_to(out):
    with pytest.raises(ValueError, match="read-only"):
        strew.scatter(out, [0], 1, out=out)
    assert not out.array.any()


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"major": 2}, TypeError, "version 2"),
        ({"device_type": 8}, TypeError, "device type 8"),
        ({"bits": 4}, TypeError, "4 bits"),
        ({"lanes": 3}, TypeError, "192 bits"),
        ({"rank": 33}, ValueError, "rank 33"),
        ({"data": None}, ValueError, "no memory"),
    ],
)
def test_capsules_that_cannot_be_read(fields, error, message):
    with pytest.raises(error, match=message):
        strew.gather(Producer(np.zeros(2), **fields), [0])


def test_a_producer_that_refuses():
    with pytest.raises(TypeError, match="data cannot be shared"):
        strew.gather(Producer(np.zeros(2, "M8[s]")), [0])


def test_every_capsule_is_released():
    array = np.array([1, 0])
    tensor = Producer(array)
    before = sys.getrefcount(array)
    strew.scatter(tensor, tensor, tensor, out=tensor)
    strew.scatter(np.zeros(2), [0, 1], tensor)
    with contextlib.suppress(IndexError):
        strew.scatter(tensor, [9], tensor)
    assert sys.getrefcount(array) == before


class OnGpu(Producer):
    device = contextlib.nullcontext()

    def __init__(self, array):
        super().__init__(array, device_type=CUDA, device_id=NO_SUCH_GPU)

    strides = property(lambda self: self.array.strides)
    shape = property(lambda self: self.array.shape)

    def __getitem__(self, subscript):
        return OnGpu(self.array[subscript])

    def get(self):
        return self.array.copy()


@pytest.fixture
def cupy(monkeypatch):
    """Stands in for CuPy, as far as a call gets before it finds that there is no device."""
    stream, uploads = types.SimpleNamespace(ptr=0, is_capturing=lambda: False), []
    module = types.SimpleNamespace(
        ndarray=OnGpu,
        cuda=types.SimpleNamespace(get_current_stream=lambda: stream),
        asarray=lambda array: uploads.append(array) or OnGpu(array),
        broadcast_to=lambda tensor, shape: OnGpu(np.broadcast_to(tensor.array, shape)),
        stream=stream,
        uploads=uploads,
    )
    monkeypatch.setitem(sys.modules, "cupy", module)
    return module


@pytest.mark.parametrize(("current", "asked_for"), [(0, 1), (0x7F00, 0x7F00)])
def test_gpu_operands_are_made_ready_on_the_datas_stream(cupy, current, asked_for):
    cupy.stream.ptr = current
    data, index = OnGpu([0.0]), Producer([0], device_type=CUDA, device_id=NO_SUCH_GPU)
    with pytest.raises(RuntimeError, match="(?i)cuda|device"):
        strew.scatter(data, index, 1.0, out=data)
    assert data.streams == index.streams == [asked_for]
    assert data.array == [0]


def test_gpu_values_of_another_type_are_converted_without_being_written_out(cupy):
    data, src = OnGpu(np.zeros((2, 2), np.float32)), OnGpu(np.broadcast_to([1, 2], (50, 2)))
    with pytest.raises(RuntimeError):
        strew.scatter_slices(data, OnGpu([0] * 50), src, out=data)
    assert [upload.view(np.float32).tolist() for upload in cupy.uploads] == [[[1, 2]]]


def test_only_the_used_corner_of_gpu_values_is_converted(cupy):
    data, src = OnGpu(np.zeros(2, np.int8)), OnGpu([1, 2, 300])
    with pytest.raises(RuntimeError):
        strew.scatter(data, OnGpu([1, 0]), src, out=data)
    assert [upload.tolist() for upload in cupy.uploads] == [[1, 2]]


def test_operands_on_different_devices(cupy):
    with pytest.raises(ValueError, match="(?i)device|cuda"):
        strew.gather([1.0, 2.0], OnGpu([0, 1]))
