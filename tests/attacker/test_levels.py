"""The audit offers a sensitivity only to the classes that stay quiet about speech at it."""

from dataclasses import replace

import numpy as np
from attacker import toys
from tools.tones import tone_bundle

from earmuff.pipeline.degradation import Degradation
from earmuff_attacker.audit import levels
from earmuff_attacker.audit.playback import Target, observe, sent
from earmuff_data.datasets.corpus import Corpus
from earmuff_data.scenes.scene import Scene

NONE = Degradation("none")


def test_a_class_that_speech_nearly_raises_is_not_offered_high(toy_corpus, deaf, monkeypatch):
    def scores(scene, *_):
        power = np.square(scene.audio()).reshape(-1, 8000).mean(axis=1)[1:]
        return np.outer(power > 1e-4, [0, 0.4, 0.1]).astype("f4")

    monkeypatch.setattr(levels, "encode", scores)
    played, places = levels.with_levels([Target(deaf, NONE)])
    size = replace(toys.TINY, minutes=6)
    observed = observe(played, [("silence", "minute")], toy_corpus, Corpus((), ()), size, 0)
    assert levels.offered_levels(observed, places, deaf, size) == {
        "low": ["low", "high"],
        "high": ["high"],
    }
    assert levels.offered_levels({}, places, deaf, size) == {"low": [], "high": []}


def test_each_level_is_what_a_device_at_it_sends(tmp_path):
    bundle, time = tone_bundle(tmp_path), np.arange(160_000) / 16000
    rising = np.sin(2 * np.pi * 500 * time) * np.geomspace(0.005, 0.03, len(time))
    scene = Scene(16000, 10, noise=(rising + toys.hiss(10)).astype("f4"))
    played, places = levels.with_levels([Target(bundle, NONE)])
    windows = []
    for level in ("low", "normal", "high"):
        codes = played[places[level][0]].encode(scene, bundle, NONE)
        assert np.array_equal(codes, sent(scene, bundle.with_sensitivity([f"Low={level}"]), NONE))
        windows.append(np.count_nonzero(codes))
    assert windows[0] < windows[1] < windows[2]
