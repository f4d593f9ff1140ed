"""People talking. `db` is the RMS of their speech."""

from collections.abc import Sequence

import numpy as np

from earmuff_data.datasets.clips import Clip
from earmuff_data.scenes.levels import amplitude, faded, level_db
from earmuff_data.scenes.recordings import utterance
from earmuff_data.scenes.scene import Scene, Sound


def talk(
    clips: Sequence[Clip],
    sample_rate: int,
    span: tuple[float, float],
    db: float,
    rng: np.random.Generator,
    pauses: float = 0.1,
) -> list[Sound]:
    """One turn, whose last utterance may outlast the `span` of seconds.

    Each clip comes once before any twice, followed by a pause of up to `pauses` times its length.
    """
    said, order, (time, end) = [], list[int](), span
    while time < end:
        order = order or rng.permutation(len(clips)).tolist()
        clip = clips[order.pop()]
        said.append(Sound(utterance(clip, sample_rate), time, db, getattr(clip, "speaker", "")))
        time += len(said[-1].audio) / sample_rate * (1 + rng.uniform(0, pauses))
    return said


def talk_through(
    clips: Sequence[Clip], sample_rate: int, seconds: float, middle: float, rng: np.random.Generator
) -> Sound:
    """Unbroken talk, of which the second around `middle` is speech at 0 dB.

    So its `db` is its level against an event whose loudest second is there, at 0 dB.
    """
    said = talk(clips, sample_rate, (0, seconds + 4), 0, rng)
    track = Scene(sample_rate, seconds + 4).mix(said)
    shifts = rng.integers(4 * sample_rate, size=8)
    first = max(round((middle - 0.5) * sample_rate), 0)
    levels = np.array([level_db(track[shift + first :][:sample_rate]) for shift in shifts])
    chosen = np.argmax(levels >= min(levels.max(), -3))
    audio = faded(track[shifts[chosen] :][: round(seconds * sample_rate)], sample_rate)
    return Sound(audio * amplitude(-max(levels[chosen], -20)), label=said[0].label)
