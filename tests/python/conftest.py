import pytest

import strew

pytest.register_assert_rewrite("reference")


@pytest.fixture(autouse=True)
def default_threads():
    yield
    strew.set_num_threads(0)
