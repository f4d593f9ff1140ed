"""What microphones do to sound."""

import numpy as np

from earmuff.arrays import Audio, Floats


def random_curve(hz: Floats, spread_db: float, rng: np.random.Generator) -> Floats:
    """A smooth random frequency response, in dB at each of `hz`."""
    knots = np.linspace(np.log(50), np.log(8000), rng.integers(3, 10))
    curve = np.interp(np.log(np.maximum(hz, 1)), knots, rng.normal(0, spread_db, len(knots)))
    return curve.astype(np.float32)


def microphone_response(hz: Floats, rng: np.random.Generator) -> Floats:
    """A random gain in power at each of `hz`. It may lack bass, or treble like a camera's."""
    response = np.ones_like(hz)
    if rng.random() < 0.4:
        response /= 1 + (rng.uniform(60, 400) / np.maximum(hz, 1)) ** rng.choice([2, 4])
    if rng.random() < 0.35:
        edge = rng.choice([rng.uniform(3400, 4000), rng.uniform(2500, 7800)])
        slope = np.minimum(hz / edge, 3) ** float(rng.choice([4, 12, 60]))
        response *= 1 / (1 + slope) + 1e-7
    return response


def control_gains_db(levels_db: Floats, step_seconds: float, rng: np.random.Generator) -> Floats:
    """The gain of a random automatic gain control, for levels measured every `step_seconds`.

    It turns down at once when the sound gets loud, and up again slowly.
    """
    target, most = rng.uniform(-30, -15), rng.uniform(15, 40)
    recovery = np.arange(len(levels_db)) * rng.uniform(3, 40) * step_seconds
    wanted = np.minimum(target - levels_db, most)
    return (np.minimum.accumulate(wanted - recovery) + recovery).astype(np.float32)


def gain_control(audio: Audio, sample_rate: int, rng: np.random.Generator) -> Audio:
    """Pass audio through a random automatic gain control."""
    step = sample_rate // 50
    pieces = np.pad(audio, (0, -len(audio) % step)).reshape(-1, step)
    levels = 10 * np.log10(np.square(pieces).mean(axis=1) + 1e-20)
    gains = 10 ** (control_gains_db(levels, step / sample_rate, rng) / 20)
    smooth = np.interp(np.arange(len(audio)), (np.arange(len(gains)) + 0.5) * step, gains)
    return (audio * smooth).clip(-1, 1).astype(np.float32)
