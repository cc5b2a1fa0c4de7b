import pytest
from on_any_device import *  # noqa: F403


@pytest.fixture
def device():
    return "cpu"
