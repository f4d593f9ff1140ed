"""The scenes are what the protocol says they are."""

from itertools import chain

import numpy as np
import pytest
from tools.tones import LABELS, RATE

from earmuff_attacker.audit import scenes
from earmuff_attacker.audit.folds import deal, recording
from earmuff_attacker.audit.stage import Stage
from earmuff_data.datasets.classes import HOME_CLASSES
from earmuff_data.scenes.levels import level_db


def take(script, corpus, index=0, labels=LABELS):
    cast = deal(corpus, labels, np.random.default_rng(0))
    return script(scenes.Shot(Stage(RATE), cast, index, 12, [0]))


def second(audio, window):
    return audio[window * RATE // 2 :][:RATE]


def test_folds_share_no_speaker_or_recording(corpus):
    folds = deal(corpus.split("val"), list(HOME_CLASSES), np.random.default_rng(0)).folds
    speakers = [set(fold.speech.speakers) for fold in folds]
    sounds = [chain(fold.other, fold.laughter, *fold.events.values()) for fold in folds]
    for names in (speakers, [set(map(recording, clips)) for clips in sounds]):
        assert all(names) and len(set.union(*names)) == sum(map(len, names))


@pytest.mark.parametrize(("scene", "db"), [("event_under", -5), ("event_over", 5)])
def test_speech_is_at_its_level_and_runs_through_the_window(toy_corpus, scene, db):
    made = take(scenes.events, toy_corpus)
    audio, marks = made.tracks[scene]
    speech = audio - made.background
    for (window,) in (mark.windows for mark in marks):
        level = level_db(second(speech, window))
        assert level - level_db(second(made.background, window)) == pytest.approx(db, abs=1.5)
        assert min(level_db(second(speech, window + step)) for step in (-3, 2)) > level - 10


def test_people_speak_for_half_of_a_minute(corpus):
    for index in range(12):
        (mark,) = take(scenes.quiet, corpus.split("val"), index).tracks["quiet"][1]
        assert len(mark.windows) >= 60


def test_silence_is_digital(toy_corpus):
    made = take(scenes.silence, toy_corpus)
    assert not made.background.any() and made.tracks["silence"][0].any()


def test_a_speakers_halves_share_no_utterance(toy_corpus, monkeypatch):
    played = []
    talk = Stage.talk
    monkeypatch.setattr(Stage, "talk", lambda s, c, *rest: played.append(c) or talk(s, c, *rest))
    marks = [take(scenes.monologue, toy_corpus, i).tracks["monologue"][1][0] for i in (0, 6)]
    assert marks[0].speaker == marks[1].speaker and marks[0].half != marks[1].half
    assert not set(played[0]) & set(played[1])
