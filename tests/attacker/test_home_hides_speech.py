"""Real speech through the shipped bundle, against the same room without it."""

from dataclasses import replace

import numpy as np

from earmuff.bundle import load_bundle
from earmuff_attacker.audit.groups import grouped
from earmuff_data.scenes.noise import room_noise
from earmuff_data.scenes.playback import play
from earmuff_data.scenes.recordings import excerpt, utterance
from earmuff_data.scenes.scene import Scene, Sound

RATE = 16000


def changes(bundle, sounds, rng):
    """How often these, one after another, make the codes part from those of the empty room."""
    starts = np.cumsum([2, *(len(audio) / RATE + 0.3 for audio in sounds)])
    db, noise = rng.uniform(-40, -20), room_noise(8 * RATE, RATE, rng.uniform(-70, -50), rng)
    empty = Scene(RATE, starts[-1] + 2, noise=noise, seed=int(rng.integers(2**32)))
    full = replace(empty, speech=[Sound(*pair, db) for pair in zip(sounds, starts, strict=False)])
    differs = play(full, bundle) != play(empty, bundle)
    return int((differs[1:] & ~differs[:-1]).sum())


def test_talk_leaves_the_codes_of_the_empty_room_and_a_dog_does_not(corpus):
    home, val, rng = load_bundle("home"), corpus.split("val"), np.random.default_rng(0)
    speakers = grouped((clip for clip in val.speech if not clip.raised), lambda clip: clip.speaker)
    talks = [[utterance(clip, RATE) for clip in clips] for clips in speakers.values()]
    assert sum(len(audio) for talk in talks for audio in talk) > 15 * 60 * RATE
    # The audit's limit is one an hour, at which these 20 minutes have over two once in 200 times.
    assert sum(changes(home, talk, rng) for talk in talks) <= 2
    dogs = [excerpt(clip, RATE)[0] for clip in val.events if clip.label == "dog"]
    assert sum(changes(home, [dog], rng) > 0 for dog in dogs) > len(dogs) / 2
