import pytest
import torch

import strew.torch
from strew.torch import _drop_in


@pytest.fixture(autouse=True)
def clean_state():
    threads = torch.get_num_threads()
    torch.manual_seed(0)
    yield
    strew.torch.disable()
    torch.set_num_threads(threads)


@pytest.fixture
def no_small_route(monkeypatch):
    monkeypatch.setattr(_drop_in, "_SMALL_ELEMENTS", 0)
