"""Signatures, documentation, plans, `explain` and the demo."""

import copy
import dataclasses
import doctest
import importlib.metadata
import inspect
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import reference
from generators import INTEGERS, run_python

import strew
from strew import _core
from strew._probe import INSTRUCTION_SETS, STRATEGIES, probe

ROOT = Path(__file__).parents[2]

PUBLIC = {name: getattr(strew, name) for name in strew.__all__}
DOCUMENTS = {name: thing.__doc__ for name, thing in PUBLIC.items()} | {
    "strew": strew.__doc__,
    "from_offsets": strew.Plan.from_offsets.__doc__,
    "python.md": (ROOT / "docs/python.md").read_text().replace("```", ""),
    "rules.md": (ROOT / "docs/rules.md").read_text().replace("```", ""),
    "architecture.md": (ROOT / "docs/architecture.md").read_text().replace("```", ""),
    "README.md": (ROOT / "README.md").read_text().replace("```", ""),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_examples(name):
    test = doctest.DocTestParser().get_doctest(
        DOCUMENTS[name], {"np": np, "strew": strew}, name, None, 0
    )
    failed, attempted = doctest.DocTestRunner(verbose=False).run(test)
    assert attempted > 0
    assert failed == 0


@pytest.mark.parametrize(
    "name",
    [name for name in PUBLIC if "(" in (getattr(PUBLIC[name], "__text_signature__", "") or "")],
)
def test_a_function_takes_the_parameters_that_it_declares(name):
    """The signatures come from the stub, and the parameter tables from C."""
    function, declared = PUBLIC[name], inspect.signature(PUBLIC[name])
    square, line = np.arange(4.0).reshape(2, 2), [1, 0]
    required = {"axis": 0, "size": 2, "n": 1, "ufunc": np.add}
    required |= dict.fromkeys(["data", "arr", "a", "x", "y", "src", "values", "updates"], square)
    index = {"scatter": [line], "gather": [line], "scatter_nd": [[1], [0]]}.get(name, line)
    index = [line, line] if "along" in name else index
    required |= dict.fromkeys(["index", "indices", "src_index", "dst_index"], index)
    given = {n: required[n] for n, p in declared.parameters.items() if p.default is p.empty}
    expected = repr(function(*given.values()))
    call = declared.bind(*given.values())
    call.apply_defaults()
    assert repr(function(*call.args, **call.kwargs)) == expected
    with pytest.raises(TypeError):
        function(*call.args, None)
    if name != "at":
        # Joined afresh, so that the names are not the interned ones.
        assert (
            repr(function(**{"".join(list(k)): v for k, v in call.arguments.items()})) == expected
        )


def test_packaging():
    assert strew.__version__ == importlib.metadata.version("strew")
    assert (Path(strew.__file__).parent / "py.typed").exists()
    assert pickle.loads(pickle.dumps(strew.scatter)) is strew.scatter
    loaded = run_python("import sys; print(*sys.modules)").split()
    assert not {"torch", "jax", "cupy", "dask", "onnxruntime", "pandas", "ml_dtypes"} & set(loaded)


def test_a_plan_owns_its_index_and_its_options():
    index = np.array([1, -1, 1])
    plan = strew.Plan(index, 3, bounds="drop", allow_negative=False)
    index[:] = 0
    assert strew.segment_reduce([1, 2, 4], plan, bounds="wrap").tolist() == [0, 5, 0]
    assert (plan.size, repr(plan)) == (3, "<strew.Plan of 3 indices into 3 groups>")
    assert copy.deepcopy(plan) is copy.copy(plan) is plan
    with pytest.raises(AttributeError):
        plan.size = 4


def test_nothing_is_cached_on_an_address():
    index, src = np.zeros(1000, int), np.ones((1000, 16))
    assert strew.segment_reduce(src, index, 2)[:, 0].tolist() == [1000, 0]
    index[:] = 1
    assert strew.segment_reduce(src, index, 2)[:, 0].tolist() == [0, 1000]


@pytest.mark.parametrize("dtype", ["f8", ">f8"])
def test_positions_come_with_a_given_out(dtype):
    out = np.zeros(4, dtype)[::2]
    result, positions = strew.segment_reduce([1.0, 3, 3], [1, 1, 1], 2, "max", 0, 9, True, out=out)
    assert result is out
    assert (out.tolist(), positions.tolist()) == ([9, 3], [-1, 1])


def test_any_order_is_exact_where_no_sum_rounds():
    index = np.random.default_rng(0).integers(0, 50, 300_000)
    result = strew.scatter(np.zeros(50), index, np.ones(300_000), reduce="add", order="any")
    assert np.array_equal(result, np.bincount(index))


@pytest.mark.parametrize("dtype", ["f4", ">f4"])
def test_explain_changes_nothing(dtype):
    data, other = np.zeros((300, 40), dtype).T, np.zeros((40, 300), dtype)
    for function, *args, keywords in [
        (strew.scatter_slices, data, [1, 2], 5, {"out": data}),
        (strew.scatter_slices, np.ones((40, 300), "f4"), [1, 2], 5, {"out": other}),
        (strew.index_put, data, np.s_[1:, [1, 2]], 5, {"out": data}),
        (strew.put_along_axis, data, [1, 2], 5, None, {"out": data}),
        (strew.at, np.add, data, [1, 2], 5, {}),
        (strew.gather_slices, np.ones((1, 300), "f4"), [0] * 40, {"out": data}),
        (strew.segment_reduce, np.ones((2, 300), "f4"), [1, 2], 40, {"out": other, "fill": 1}),
    ]:
        how = strew.explain(function, *args, **keywords)
        assert how.strategy in STRATEGIES
        assert how.loops
        assert not data.any()
        assert not other.any()
    assert strew.scatter([0], [0], 1) == [1]


def test_explain_reports_what_a_call_then_does():
    strew.set_num_threads(2)
    args = (np.ones((50_000, 256), "f4"), np.arange(50_000) * 7 % 5000, 5000, "mean")
    how = strew.explain(strew.segment_reduce, *args)
    assert how == probe(lambda: strew.segment_reduce(*args))[1]
    assert sorted(how.loops) == [("slice", 256), ("updates", 50_000)]
    assert (how.threads, how.instruction_set in INSTRUCTION_SETS) == (2, True)
    assert how.scratch_bytes > 0
    with pytest.raises(dataclasses.FrozenInstanceError):
        how.threads = 1


def test_explain_refuses_what_the_call_would():
    with pytest.raises(ValueError, match="rank"):
        strew.explain(strew.gather, [1], [[0]])
    with pytest.raises(TypeError, match="strew's"):
        strew.explain(np.take, [1], [0])
    assert strew.gather([1], [0]) == [1]


def test_a_call_made_while_explain_reads_an_argument_is_a_real_one():
    class Lazy:
        def __array__(self, dtype=None, copy=None):
            return strew.gather([4, 0], [1])

    assert strew.explain(strew.gather, [1], Lazy()).strategy in STRATEGIES


@pytest.mark.parametrize("bounds", ["drop", "clip", "wrap"])
@pytest.mark.parametrize("allow_negative", [True, False])
def test_the_adapters_get_the_bounds_rule_from_the_core(bounds, allow_negative):
    options = {"bounds": bounds, "allow_negative": allow_negative}
    for dtype in INTEGERS:
        limits = np.iinfo(dtype)
        numbers = [n for n in (limits.min, -8, -7, -1, 0, 6, 7, limits.max) if n >= limits.min]
        expected = [reference.resolve(number, 7, **options) for number in numbers]
        found = _core._resolve(np.array(numbers, dtype)[::-1], 7, **options)[::-1]
        assert found.tolist() == [-1 if position is None else position for position in expected]
    with pytest.raises(IndexError, match=r"index 9 at position \(11, 20\) .* axis 3 of length 7"):
        _core._resolve([[0], [9]], 7, axis=3, origin=(10, 20))


def run_demo(*args):
    command = [sys.executable, ROOT / "examples/demo.py", *args]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_demo(tmp_path):
    np.save(tmp_path / "edges.npy", np.array([[0, 2**63, 5], [5, 5, 0]], ">u8"))
    np.save(tmp_path / "pairs.npy", [[0, 1], [1, 2], [2, 3], [0, 2], [1, 3]])
    for args, size in [
        ([], "100,000 edges"),
        ([tmp_path / "edges.npy"], "3 nodes, 3 edges"),
        ([tmp_path / "pairs.npy"], "4 nodes, 5 edges"),
    ]:
        done = run_demo(*args)
        assert done.returncode == 0, done.stderr
        assert size in done.stdout
        assert done.stdout.count("same") == 3
        assert " 0.00 " not in done.stdout


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.write_text(""), "not a complete .npy"),
        (lambda path: path.write_text("0,1\n1,2\n"), "not a complete .npy"),
        (lambda path: path.write_bytes(b"\x93NUMPY\1\0\2\0{\n"), "not a complete .npy"),
        (lambda path: np.save(path, np.array([{}, {}])), "not a complete .npy"),
        (lambda path: np.save(path, np.ones((2, 3))), "integers"),
        (lambda path: np.save(path, np.ones((3, 4), int)), "(3, 4)"),
        (lambda path: np.save(path, np.ones((0, 2), int)), "no edges"),
        (lambda path: np.save(path, np.full((2, 3), -4)), "-4"),
    ],
)
def test_demo_explains_a_wrong_file_in_one_line(tmp_path, write, message):
    write(tmp_path / "edges.npy")
    done = run_demo(tmp_path / "edges.npy")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert message in done.stderr
