"""Plays a few takes again and again: in other rooms, at other levels, and under other sounds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from earmuff.arrays import Audio, Floats
from earmuff.bundle import Bundle
from earmuff.pipeline.features import HOP_SECONDS
from earmuff_data.scenes.levels import amplitude, at_level, level_db
from earmuff_data.scenes.microphones import microphone_response, random_curve
from earmuff_data.scenes.playback import hear
from earmuff_data.scenes.scene import Scene, Sound
from earmuff_training.teaching.takes import Take

_HELD_OUT = 30
_LEAD_SECONDS, _TAIL_SECONDS = (2, 4.5), 2.5
_AUDIBLE_DB, _SPEECH_DB = -12, (-15, 5)


@dataclass(frozen=True)
class Stock:
    """The audio that takes are varied with. Each but `rooms` is one track."""

    rooms: Floats
    speech: Audio
    noise: Audio
    sounds: Audio


@dataclass(frozen=True)
class Variation:
    """The encoder's answer, with the windows that hold the sound and those that are far from it."""

    scores: Floats
    hidden: Floats
    present: NDArray[np.bool_]
    absent: NDArray[np.bool_]


def vary(
    take: Take, bundle: Bundle, stock: Stock, speech_db: Sequence[float | None], seed: int
) -> list[Variation]:
    """One scene for each level of speech against the sound, or for none. All else is the same."""
    rng, rate = np.random.default_rng(seed), bundle.sample_rate
    start, db = rng.uniform(*_LEAD_SECONDS), rng.uniform(-50, -15)
    seconds = np.ceil((start + take.seconds + _TAIL_SECONDS) / HOP_SECONDS) * HOP_SECONDS
    samples = round(seconds * rate)

    def piece(track: Audio, db: float) -> Audio:
        audio = track.take(rng.integers(len(track)) + np.arange(samples), mode="wrap")
        return audio * amplitude(db - max(level_db(audio), level_db(track[::97]) - 10))

    own_room = len(take.room) > rate // 2 and take.room.any() and rng.random() < 0.3
    noise = piece(take.room if own_room else stock.noise, db - rng.uniform(10, 50))
    sounds = [Sound(at_level(_elsewhere(take.audio, stock.rooms, rate, rng), rate, db), start)]
    if rng.random() < 0.25:
        sounds.append(Sound(piece(stock.sounds, db - rng.uniform(5, 25))))
    scene = Scene(rate, seconds, sounds, noise=noise, seed=seed)
    present = _present(take, start, scene)
    times = np.arange(len(present)) * HOP_SECONDS
    absent = (times < start - 1.5) | (times > start + take.seconds + 1)
    said = piece(stock.speech, db)
    degrade = "none" if rng.random() < 0.3 else None
    scenes = (scene if s is None else replace(scene, speech=[Sound(said, db=s)]) for s in speech_db)
    return [Variation(*hear(one, bundle, degrade), present, absent) for one in scenes]


def speech_share(take: Take, bundle: Bundle) -> float:
    """Of its windows, as it was recorded, those that the encoder takes for speech."""
    sound, noise = Sound(take.audio, 2.2), take.room if len(take.room) else None
    scene = Scene(bundle.sample_rate, np.ceil(take.seconds) + 4, [sound], noise=noise)
    speech = hear(scene, bundle, "none")[0][:, 0] >= 0.5
    return float(speech[_present(take, sound.start, scene)].mean())


def _present(take: Take, start: float, scene: Scene) -> NDArray[np.bool_]:
    hops = scene.mix([Sound(take.audio, start)]).reshape(-1, round(HOP_SECONDS * scene.sample_rate))
    power = np.convolve(np.einsum("ij,ij->i", hops, hops), [1, 1], "valid")
    return power >= power.max() * amplitude(_AUDIBLE_DB) ** 2


def variations(
    takes: Sequence[Take], bundle: Bundle, stock: Stock, seconds: float, seed: int
) -> list[Variation]:
    """About so many `seconds` of scenes, two in five of them with speech."""
    rng = np.random.default_rng(seed)
    return [
        variation
        for take in _turns(takes, seconds)
        for db in [rng.uniform(*_SPEECH_DB) if rng.random() < 0.4 else None]
        for variation in vary(take, bundle, stock, [db], int(rng.integers(2**63)))
    ]


def held_out(
    takes: Sequence[Take], bundle: Bundle, stock: Stock
) -> tuple[list[Variation], list[Variation]]:
    """Scenes that nothing is fitted on: without speech, and the same under speech as loud."""
    pairs = [vary(takes[n % len(takes)], bundle, stock, [None, 0], n) for n in range(_HELD_OUT)]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def _turns(takes: Sequence[Take], seconds: float) -> list[Take]:
    """Each take equally often."""
    each = sum(take.seconds + np.mean(_LEAD_SECONDS) + _TAIL_SECONDS for take in takes)
    return list(takes) * max(round(seconds / each), 1)


def _elsewhere(audio: Audio, rooms: Floats, rate: int, rng: np.random.Generator) -> Audio:
    """Through another room and microphone. A take has a room already, so some get none."""
    length = len(audio) + rooms.shape[1]
    size = 1 << length.bit_length()
    hz = np.fft.rfftfreq(size, 1 / rate).astype(np.float32)
    gain = 10 ** (random_curve(hz, rng.uniform(0, 6), rng) / 20)
    if rng.random() < 0.3:
        gain *= np.sqrt(microphone_response(hz, rng).clip(1e-2))
    spectrum = np.fft.rfft(audio, size) * gain
    if rng.random() < 0.75:
        spectrum *= np.fft.rfft(rooms[rng.integers(len(rooms))], size)
    return np.fft.irfft(spectrum, size)[:length].astype(np.float32)
