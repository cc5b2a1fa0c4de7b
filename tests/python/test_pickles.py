"""A Plan is pickled as its index, and every stored version still loads."""

import pickle

import numpy as np
import pytest

import strew

VALUES = np.array([1.0, 2.0, 4.0, 8.0])
# Plan([2, -3, 7, 2], 3, bounds="drop") and Plan.from_offsets([0, 1, 1, 4]), as first stored.
VERSION_1 = {
    bytes.fromhex(
        "800495d2000000000000008c1373747265772e5f706c616e5f7069636b6c6573948c046c6f6164949394284b"
        "01898c166e756d70792e5f636f72652e6d756c74696172726179948c0c5f7265636f6e737472756374949394"
        "8c056e756d7079948c076e6461727261799493944b0085944301629487945294284b014b04859468068c0564"
        "747970659493948c02693894898887945294284b038c013c944e4e4e4affffffff4affffffff4b0074946289"
        "432002000000000000000000000000000000ffffffffffffffff0200000000000000947494624b0374945294"
        "2e"
    ): [2, 0, 9],
    bytes.fromhex(
        "800495d2000000000000008c1373747265772e5f706c616e5f7069636b6c6573948c046c6f6164949394284b"
        "01888c166e756d70792e5f636f72652e6d756c74696172726179948c0c5f7265636f6e737472756374949394"
        "8c056e756d7079948c076e6461727261799493944b0085944301629487945294284b014b04859468068c0564"
        "747970659493948c02693894898887945294284b038c013c944e4e4e4affffffff4affffffff4b0074946289"
        "43200000000000000000010000000000000001000000000000000400000000000000947494624b0374945294"
        "2e"
    ): [1, 0, 14],
}


@pytest.mark.parametrize(("stored", "sums"), VERSION_1.items(), ids=["index", "offsets"])
def test_version_1_loads(stored, sums):
    assert strew.segment_reduce(VALUES, pickle.loads(stored)).tolist() == sums


@pytest.mark.parametrize(
    "make",
    [
        lambda: strew.Plan([2, -3, 1, 2], 3),
        lambda: strew.Plan([0, 0, 1, 1], 3),
        lambda: strew.Plan(np.array([2, -1, 7, 2], np.int8), 3, bounds="clip"),
        lambda: strew.Plan([2, -1, 7, 2], 3, bounds="drop", allow_negative=False),
        lambda: strew.Plan.from_offsets([0, 1, 1, 4]),
    ],
)
def test_a_loaded_plan_gives_the_same_results(make):
    plan = make()
    loaded = pickle.loads(pickle.dumps(plan))
    assert loaded.size == plan.size
    for function, data in [(strew.segment_reduce, VALUES), (strew.gather_slices, VALUES[:3])]:
        assert function(data, loaded, fill=9).tolist() == function(data, plan, fill=9).tolist()


@pytest.mark.parametrize(
    ("plan", "size"),
    [(strew.Plan([], 2), 2), (strew.Plan.from_offsets([0]), 0), (strew.Plan([5], 2**40), 2**40)],
    ids=["no index", "no groups", "sparse"],
)
def test_a_pickle_follows_the_index_and_not_the_size(plan, size):
    stored = pickle.dumps(plan)
    assert len(stored) < 400 and pickle.loads(stored).size == size


def test_a_later_version_is_refused_by_name():
    load, (_, *state) = pickle.dispatch_table[strew.Plan](strew.Plan([0], 1))
    with pytest.raises(ValueError, match="format 2.*newer strew"):
        load(2, *state)
