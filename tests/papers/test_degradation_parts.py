from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmuff.pipeline.degradation import degrade_clip, frame_order
from earmuff_data.datasets.corpus import Corpus, EventClip
from earmuff_experiments.papers.liang import changes, networks
from earmuff_experiments.papers.liang.folds import household_clips
from earmuff_experiments.papers.liang.frames import mfcc
from earmuff_experiments.papers.liang.transcripts import score


@settings(max_examples=20)
@given(st.sampled_from(changes.DEGRADED), st.sampled_from([50, 60]), st.integers(0, 100))
def test_moving_mfccs_equals_degrading_the_audio(condition, frame_ms, seed):
    audio = np.random.default_rng(seed).normal(0, 0.1, 20000).astype(np.float32)
    how = changes.degradation(condition, frame_ms, 50)
    clean = mfcc(audio, frame_ms, 19)
    assert clean.shape == (20000 // (16 * frame_ms), 19)
    heard = mfcc(degrade_clip(audio, 16000, how, np.random.default_rng(seed)), frame_ms, 19)
    moved = clean[frame_order(len(clean), how, np.random.default_rng(seed))]
    np.testing.assert_allclose(heard, moved, atol=1e-4)


@pytest.mark.parametrize(
    ("design", "width", "weights"),
    [
        (networks.FIELD, 13, 144 + 4128 + 8224 + 4170),
        (networks.URBAN, 19, 320 + 16448 + 2 * 128 + 20544 + 4160 + 8320 + 1290),
        (networks.SEGMENT, 32, 96 + 2 * 2080 + 3 * 64 + 131200 + 2 * 16512 + 1290),
    ],
)
def test_each_network_has_the_papers_layers_and_learns(design, width, weights):
    assert sum(p.numel() for p in design.build(width, 10).parameters()) == weights
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=700)
    features = (rng.normal(size=(700, width)) + 3 * labels[:, None]).astype(np.float32)
    train, test = (features[:640], labels[:640]), (features[640:], labels[640:])
    swapped = test[0], 1 - test[1]
    right, wrong = networks.accuracy_curves(design, networks.Schedule(3), train, [test, swapped], 0)
    assert right[-1] > 0.9
    assert wrong[-1] < 0.1


def test_no_household_recording_is_in_two_folds():
    clips = [
        EventClip(Path(f"{label}{n}"), "", label, "train", f"{label}{n // 3}")
        for label in ("juicer", "chopping", "dog")
        for n in range(30)
    ]
    folded = household_clips(Corpus(tuple(clips), ()), 20)
    assert folded.classes == ["chopping", "juicer"]
    assert len(folded.clips) == 40
    assert len({(c.source, c.fold) for c in folded.clips}) == len({c.source for c in folded.clips})
    features = [np.full((2, 1), clip.fold, np.float32) for clip in folded.clips]
    assert set(folded.examples(features, 2, held_out=True)[0].flat) == {2}
    assert set(folded.examples(features, 2, held_out=False)[0].flat) == {1, 3, 4, 5}


def test_changes_are_paired_by_fold_at_the_best_epoch_and_the_last():
    curves = {changes.CLEAN: [[0.5, 0.4], [0.7, 0.7]], ("drop", 0.5): [[0.4, 0.1], [0.5, 0.6]]}
    clean, dropped = changes.rows([changes.Series("network", {("drop", 0.5): -1.0}, curves)])
    assert (str(clean["best"]), str(clean["last"])) == ("60.0 ± 10.0", "55.0 ± 15.0")
    assert list(map(str, dropped.values())) == ["drop 50%", "-1.00", "-10.0 ± 0.0", "-20.0 ± 10.0"]


def test_word_errors_ignore_case_and_punctuation_and_cap_babble():
    errors = score(["IT'S A WELL KNOWN DOG", "NO", "YES"], [" It's a well-known dog.", "a b c", ""])
    assert errors.word_error_rate == pytest.approx(4 / 3)
    assert errors.capped == pytest.approx(2 / 3)
    assert errors.words_right == pytest.approx(1 / 3)
