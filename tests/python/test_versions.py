"""The oldest release of each host, and what an older one is told."""

import importlib.metadata
import re
from pathlib import Path

import pytest
from generators import run_python

from strew._extras import OLDEST


def test_the_metadata_and_the_manual_have_the_same_bounds():
    manual = (Path(__file__).parents[2] / "docs/installing.md").read_text()
    listed = "\n".join(importlib.metadata.requires("strew"))
    for name, (major, minor) in OLDEST.items():
        assert re.search(rf"^{name}(\[array\])?>={major}\.{minor};", listed, re.MULTILINE)
        assert re.search(rf"^\| `{name}` \|.*\| {major}\.{minor} \|$", manual, re.MULTILINE)


@pytest.mark.parametrize(
    ("module", "host", "version", "wanted"),
    [
        ("torch", "torch", "2.9.1+cu128", "2.10"),
        ("torch_scatter", "torch", "2.4.0", "2.10"),
        ("onnxruntime", "onnxruntime", "1.9.0", "1.19"),
        ("dask", "dask", "2024.12.1", "2025.1"),
    ],
)
def test_an_old_host_is_named(tmp_path, module, host, version, wanted):
    code = f"""
        import sys
        sys.path.insert(0, {str(tmp_path)!r})
        try:
            import strew.{module}
        except ImportError as error:
            print(error)
    """
    (tmp_path / f"{host}.py").write_text(f"__version__ = {version!r}")
    assert run_python(code).startswith(f"strew needs {host} {wanted} or later, not {version}")
