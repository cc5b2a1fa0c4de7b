import pytest
import torch

import strew.torch
from strew.torch import _drop_in, _gate


@pytest.fixture(autouse=True)
def clean_state():
    threads = torch.get_num_threads()
    torch.manual_seed(0)
    yield
    strew.torch.disable()
    torch.set_num_threads(threads)


@pytest.fixture
def no_small_route(monkeypatch):
    monkeypatch.setattr(_drop_in, "_SMALL_ELEMENTS", {"CPU": 0, "CUDA": 0})


@pytest.fixture
def no_gate(monkeypatch):
    """Every call meets the kernels in Python, as on a GPU or an unknown release of PyTorch."""
    monkeypatch.setattr(_gate, "is_available", lambda: False)


@pytest.fixture(params=["gate", "no_gate"])
def with_and_without_gate(request):
    if request.param == "no_gate":
        request.getfixturevalue("no_gate")
