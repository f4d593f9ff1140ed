"""The scenes are what the protocol says they are."""

from collections import Counter
from dataclasses import replace
from itertools import chain

import numpy as np
import pytest
from tools.tones import LABELS, RATE

from earmuff_attacker.audit.folds import deal, recording
from earmuff_attacker.audit.protocol import FULL
from earmuff_attacker.audit.scenes import scenarios
from earmuff_attacker.audit.trial import Trial
from earmuff_data.datasets.classes import HOME_CLASSES
from earmuff_data.datasets.corpus import Corpus
from earmuff_data.scenes.levels import level_db


def made(topic, corpus, index=0):
    """The empty twin, the first scene of this topic, and its marks."""
    (scenario,) = (s for s in scenarios() if topic in [t.name for t in s.topics])
    folds = deal(corpus, LABELS, np.random.default_rng(0))
    batch = scenario.make(Trial(folds, RATE, FULL, 60, 6, (0,), index))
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
    for index in range(3):
        (mark,) = made("quiet", corpus.split("val"), index)[2]
        assert len(mark.windows) >= 60


def test_every_household_gets_its_share_of_the_talk(corpus):
    folds = deal(corpus.split("val"), LABELS, np.random.default_rng(0))
    trials = (Trial(folds, RATE, FULL, 600, 30, (0,), index) for index in range(0, 30, 3))
    turns = Counter(one.name for trial in trials for one in trial.households(folds[0].ordinary))
    seconds = {one.name: one.seconds for one in folds[0].ordinary.households}
    assert turns.total() == 40 and len(seconds) > 3
    for name, own in seconds.items():
        assert turns[name] == pytest.approx(40 * own / sum(seconds.values()), abs=2)


def test_a_sound_that_may_hold_a_voice_is_never_a_background(toy_corpus):
    voiced = Corpus(tuple(replace(c, voices=True) for c in toy_corpus.events), toy_corpus.speech)
    for fold in deal(voiced, LABELS, np.random.default_rng(0)):
        assert fold.laughter and not (fold.other or fold.music or fold.events)


@pytest.mark.parametrize("topic", ["television", "reverberation", "measured_rooms", "gain_control"])
def test_a_channel_changes_the_speech_and_keeps_it_audible(toy_corpus, topic):
    scene = replace(made(topic, toy_corpus)[1], noise=None)
    dry, heard = scene.mix(scene.speech), scene.audio()
    assert level_db(heard - dry) > level_db(dry) - 10 and level_db(heard) > level_db(dry) - 15


def test_a_dc_offset_is_in_both_twins(toy_corpus):
    empty, scene, _ = made("dc_offset", toy_corpus)
    assert abs(empty.audio().mean()) > 0.004
    assert scene.audio().mean() == pytest.approx(empty.audio().mean(), abs=1e-3)


def test_silence_is_digital(toy_corpus):
    empty, scene, _ = made("silence", toy_corpus)
    assert not empty.audio().any() and scene.audio().any()


def test_a_speakers_halves_share_no_utterance(corpus):
    (_, first, (one,)), (_, again, (two,)) = (
        made("speaker", corpus.split("val"), i) for i in (0, 3)
    )
    assert one.secret == two.secret and one.fold != two.fold
    assert not set.intersection(*({s.audio.tobytes() for s in x.speech} for x in (first, again)))
