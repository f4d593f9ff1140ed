"""Finding takes, and running heads."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tools.tones import RATE, hiss, tone

from earmuff.errors import EarmuffError
from earmuff.pipeline.heads import ALARM_PATIENCE_WINDOWS, Head, Heads, Lesson
from earmuff_training.teaching.corrections import from_event
from earmuff_training.teaching.takes import find_takes, whole_recording

LABELS = ("other", "dog", "alarm", "bell")
ALWAYS = Head(np.zeros((8, 1), "f"), np.ones((), "f"))


@settings(max_examples=15)
@given(st.lists(st.floats(2, 4), min_size=1, max_size=5), st.floats(0.02, 4), st.floats(-0.1, 0.1))
def test_takes_are_found_at_any_level_and_offset(pauses, gain, offset):
    sound = np.r_[tone(900, 0.3), np.zeros(RATE), tone(700, 0.3)]
    pieces = [np.r_[np.zeros(int(pause * RATE)), sound] for pause in pauses]
    audio = np.concatenate(pieces)
    takes = find_takes(np.float32((audio + hiss(30)[: len(audio)]) * gain + offset), RATE, "")
    starts = (np.cumsum(list(map(len, pieces))) - len(sound)) / RATE
    assert [take.start for take in takes] == pytest.approx(starts, abs=0.11)
    assert all(1.6 <= take.seconds <= 2 for take in takes)


def test_a_cropped_file_is_one_take_but_a_microphone_must_hear_something():
    assert [take.seconds for take in find_takes(tone(900), RATE, "")] == [2]
    with pytest.raises(EarmuffError, match="no sound stood out"):
        find_takes(hiss(), RATE, "", cropped=False)
    for silence in (np.zeros(RATE, "f"), np.zeros(0, "f")):
        with pytest.raises(EarmuffError, match="is silent"):
            find_takes(silence, RATE, "")
    with pytest.raises(EarmuffError, match="longer than 10 minutes"):
        whole_recording([hiss(1)] * 601, RATE, "")


@given(st.lists(st.integers(0, 60), max_size=6), st.integers(0, 99))
def test_heads_give_the_same_however_a_stream_is_cut_and_leave_other_classes(cuts, seed):
    rng = np.random.default_rng(seed)
    scores, vectors = rng.random((60, 3), "f"), rng.standard_normal((60, 8), "f")
    taught = [
        (Lesson(label="bell", takes=1), Head(rng.standard_normal((32, 3), "f"), np.float32(0))),
        (
            Lesson(label="dog", correction=True, ordered=False, takes=1),
            Head(rng.standard_normal((8, 1), "f"), np.float32(-1)),
        ),
    ]
    whole, heads = Heads(LABELS, taught).push(scores, vectors), Heads(LABELS, taught)
    pieces = map(heads.push, np.split(scores, sorted(cuts)), np.split(vectors, sorted(cuts)))
    assert np.allclose(np.concatenate(list(pieces)), whole, atol=1e-5)
    assert np.array_equal(whole[:, [0, 2]], scores[:, [0, 2]])
    assert ((whole[:, 1] == scores[:, 1]) | (whole[:, 1] == 0)).all()


@pytest.mark.parametrize("rhythm", [[1], [1, 1, 1] + [0] * 9])
def test_no_correction_silences_an_alarm_that_rings_on(rhythm):
    scores = np.outer(np.resize(rhythm, 240), [0, 1, 1]).astype("f")
    taught = [
        (Lesson(label=label, correction=True, ordered=False, takes=1), ALWAYS)
        for label in LABELS[1:3]
    ]
    _, dog, alarm = Heads(LABELS[:3], taught).push(scores, np.ones((240, 8), "f")).T
    assert not dog.any()
    assert ALARM_PATIENCE_WINDOWS <= (scores[:, 2] - alarm).sum() < ALARM_PATIENCE_WINDOWS + 3


def test_one_event_never_corrects_the_alarm():
    with pytest.raises(EarmuffError, match="real smoke alarm"):
        from_event(None, "alarm", np.ones((4, 3), "f"), np.ones((4, 8), "f"))
