import dask
import pytest


@pytest.fixture(autouse=True)
def _without_threads():
    with dask.config.set(scheduler="synchronous"):
        yield
