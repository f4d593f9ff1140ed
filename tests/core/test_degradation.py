from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmuff.errors import EarmuffError
from earmuff.pipeline.degradation import (
    Degradation,
    Method,
    StreamDegrader,
    clocked_order,
    degrade_clip,
    frame_order,
    parse_degradation,
)

frames, deltas, seeds = st.integers(0, 300), st.floats(0, 1), st.integers(0, 2**32)


def order_of(count, seed, *settings, **more):
    return frame_order(count, Degradation(*settings, **more), np.random.default_rng(seed))


@given(frames, deltas, seeds)
def test_drop_removes_exactly_its_share_and_keeps_the_order(count, delta, seed):
    order = order_of(count, seed, "drop", delta)
    assert len(order) == count - round(delta * count)
    assert (np.diff(order) > 0).all()


@given(frames, deltas, seeds)
def test_clone_doubles_exactly_its_share_in_place(count, delta, seed):
    order = order_of(count, seed, "clone", delta)
    copies = np.bincount(order, minlength=count)
    assert (copies == 2).sum() == round(delta * count)
    assert set(copies) <= {1, 2}
    assert (np.diff(order) >= 0).all()


@given(st.integers(2, 300), deltas, st.integers(1, 60), seeds)
def test_replace_takes_exactly_its_share_from_the_original_pool(count, delta, pool, seed):
    distance = order_of(count, seed, "replace", delta, pool_frames=pool) - np.arange(count)
    assert np.count_nonzero(distance) == round(delta * count)
    assert np.abs(distance).max() <= pool


def test_replace_draws_evenly_from_both_sides():
    distance = order_of(60000, 0, "replace", 1, pool_frames=3) - np.arange(60000)
    assert np.bincount(distance + 3) / 60000 == pytest.approx([1 / 6] * 3 + [0] + [1 / 6] * 3, 0.05)


@given(frames, st.integers(0, 9), seeds)
def test_shuffle_keeps_every_frame_within_its_block(count, block, seed):
    order = order_of(count, seed, "shuffle", block_frames=block)
    assert sorted(order) == list(range(count))
    assert not block or (order // block == np.arange(count) // block).all()


def test_the_global_shuffle_moves_frames_far():
    assert np.abs(order_of(300, 0, "shuffle", block_frames=0) - np.arange(300)).mean() > 80


def test_a_clip_is_moved_in_whole_frames():
    audio = np.arange(8100, dtype="f4")
    degraded = degrade_clip(audio, 16000, Degradation("shuffle"), np.random.default_rng(0))
    assert (np.diff(degraded[:8000].reshape(10, 800)) == 1).all()
    assert (degraded[8000:] == audio[8000:]).all()
    assert (degraded != audio).any()


@given(st.sampled_from(get_args(Method)), st.lists(st.integers(0, 400), max_size=8), seeds)
def test_a_stream_gives_the_same_however_it_is_cut(method, lengths, seed):
    audio = np.arange(sum(lengths), dtype="f4")
    settings, reach = Degradation(method, frame_ms=10), 90 if method in ("drop", "clone") else 50
    whole = StreamDegrader(settings, 1000, np.random.default_rng(seed)).push(audio, last=True)
    stream, pieces, taken = StreamDegrader(settings, 1000, np.random.default_rng(seed)), [], 0
    for length in lengths:
        pieces.append(stream.push(audio[taken : taken + length]))
        taken += length
        assert taken - sum(map(len, pieces)) < reach + 10  # what it holds back
    pieces.append(stream.push(audio[:0], last=True))
    assert np.array_equal(np.concatenate(pieces), whole)
    assert len(whole) == len(audio)
    assert (np.abs(whole - audio) <= reach).all()


@pytest.mark.parametrize(("method", "share"), [("replace", 0.7), ("shuffle", 0.8)])
def test_a_stream_moves_its_share_of_frames(method, share):
    audio = np.arange(100_000, dtype="f4")
    stream = StreamDegrader(Degradation(method, frame_ms=10), 1000, np.random.default_rng(0))
    assert (stream.push(audio, last=True) != audio).mean() == pytest.approx(share, abs=0.02)


@given(seeds)
def test_a_stream_refills_what_it_drops_and_cuts_what_it_clones(seed):
    rng = np.random.default_rng(seed)
    for block in clocked_order(50, Degradation("drop", 0.7), rng).reshape(5, 10).tolist():
        assert block == (sorted({*block}) * 4)[:10] and len({*block}) == 3
    cloned = clocked_order(50, Degradation("clone", 1), rng).reshape(5, 10) % 10
    assert (cloned == np.arange(10) // 2).all()


@pytest.mark.parametrize("text", ["drop:0.7", " Drop : 0,7", "DROP:70%", "drop:.70"])
def test_a_degradation_is_read_however_it_is_typed(text):
    assert parse_degradation(text) == {"method": "drop", "delta": 0.7}


@pytest.mark.parametrize(
    "text",
    ["", "drop:", "drop:70", "drop:nan", "none:1", "shuffle:0", "shuffle:0.5", "shuffle:999"],
)
def test_a_degradation_that_means_nothing_gets_examples(text):
    with pytest.raises(EarmuffError, match=r"as in drop:0\.7"):
        parse_degradation(text)


def test_a_stream_refuses_what_needs_a_whole_file():
    settings = Degradation("shuffle", block_frames=0)
    with pytest.raises(EarmuffError, match="needs a whole file"):
        StreamDegrader(settings, 16000, np.random.default_rng())
