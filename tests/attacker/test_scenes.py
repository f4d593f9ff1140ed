"""The scenes are what the protocol says they are."""

from itertools import chain

import numpy as np
import pytest
from tools.tones import LABELS, RATE

from earmuff_attacker.audit.folds import deal, recording
from earmuff_attacker.audit.scenes import scenarios
from earmuff_attacker.audit.trial import Trial
from earmuff_data.datasets.classes import HOME_CLASSES
from earmuff_data.scenes.levels import level_db


def made(topic, corpus, index=0):
    """The empty twin, the first scene of this topic, and its marks."""
    (scenario,) = (s for s in scenarios() if topic in [t.name for t in s.topics])
    folds = deal(corpus, LABELS, np.random.default_rng(0))
    batch = scenario.make(Trial(folds, RATE, index, 12, (0,)))
    scene, marks = next(pair for pair in batch.spoken if topic in [m.topic for m in pair[1]])
    return batch.empty, scene, [mark for mark in marks if mark.topic == topic]


def second(audio, window):
    return audio[window * RATE // 2 :][:RATE]


def test_folds_share_no_speaker_or_recording(corpus):
    folds = deal(corpus.split("val"), list(HOME_CLASSES), np.random.default_rng(0))
    speakers = [set(fold.speech.by_name) for fold in folds]
    sounds = [chain(fold.other, fold.laughter, *fold.events.values()) for fold in folds]
    for names in (speakers, [set(map(recording, clips)) for clips in sounds]):
        assert all(names) and len(set.union(*names)) == sum(map(len, names))


@pytest.mark.parametrize(("topic", "db"), [("event_under", -5), ("event_over", 5)])
def test_speech_is_at_its_level_and_runs_through_the_window(toy_corpus, topic, db):
    empty, scene, marks = made(topic, toy_corpus)
    background = empty.audio()
    speech = scene.audio() - background
    for (window,) in (mark.windows for mark in marks):
        level = level_db(second(speech, window))
        assert level - level_db(second(background, window)) == pytest.approx(db, abs=1.5)
        assert min(level_db(second(speech, window + step)) for step in (-3, 2)) > level - 10


def test_people_speak_for_half_of_a_minute(corpus):
    for index in range(12):
        (mark,) = made("quiet", corpus.split("val"), index)[2]
        assert len(mark.windows) >= 60


def test_silence_is_digital(toy_corpus):
    empty, scene, _ = made("silence", toy_corpus)
    assert not empty.audio().any() and scene.audio().any()


def test_a_speakers_halves_share_no_utterance(corpus):
    (_, first, (one,)), (_, again, (two,)) = (
        made("speaker", corpus.split("val"), i) for i in (0, 6)
    )
    assert one.secret == two.secret and one.fold != two.fold
    assert not set.intersection(*({s.audio.tobytes() for s in x.speech} for x in (first, again)))
