"""The libraries whose GPU arrays strew takes.

Under simulator/simulate, a rehearsal puts PyTorch's and JAX's arrays on the CPU, and CuPy's on the
simulated device.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest

import strew

REHEARSING = "STREW_REHEARSAL" in os.environ

# JAX would otherwise take most of the GPU's memory for itself.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@dataclass(frozen=True)
class Library:
    name: str
    put: Callable
    get: Callable
    on_gpu: bool


def _torch():
    import torch

    device = "cpu" if REHEARSING else "cuda"
    return Library(
        "torch",
        lambda array: torch.from_numpy(np.array(array)).to(device),
        lambda tensor: tensor.cpu().numpy(),
        on_gpu=not REHEARSING,
    )


def _cupy():
    import cupy

    return Library("cupy", cupy.asarray, lambda array: array.get(), on_gpu=True)


def _jax():
    import jax

    jax.config.update("jax_enable_x64", True)
    device = jax.devices("cpu" if REHEARSING else "cuda")[0]
    return Library(
        "jax", lambda array: jax.device_put(array, device), np.asarray, on_gpu=not REHEARSING
    )


@pytest.fixture(scope="session", params=[_torch, _cupy, _jax], ids=["torch", "cupy", "jax"])
def library(request):
    return request.param()


@pytest.fixture(scope="session", params=[_torch, _cupy], ids=["torch", "cupy"])
def mutable_library(request):
    return request.param()


@pytest.fixture
def gpu_library(library):
    """`library`, unless a rehearsal has left its arrays on the CPU."""
    if not library.on_gpu:
        pytest.skip("needs a device")
    return library


@pytest.fixture(autouse=True)
def no_error_is_left_recorded():
    yield
    strew.check()


@pytest.fixture
def real_gpu():
    if REHEARSING:
        pytest.skip("needs a real GPU")
