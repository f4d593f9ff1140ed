"""Finds the takes of a sound in a recording, by their energy."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from earmuff.arrays import Audio
from earmuff.errors import EarmuffError
from earmuff_data.scenes.levels import faded

MOST_TAKES, LONGEST_TAKE_SECONDS, LONGEST_RECORDING_SECONDS = 30, 20, 600
PAUSE_SECONDS, CORRECTION_PAUSE_SECONDS = 1.5, 6.0
"""A shorter pause belongs to the sound. A built-in class may know a sound by its rhythm."""

_FRAME_SECONDS, _LOWEST_HZ = 0.05, 100
_OVER_FLOOR_DB, _UNDER_PEAK_DB, _STRAY_DB, _SILENT_DB = 8, 35, 20, -80


@dataclass(frozen=True)
class Take:
    """`db` is the level of its loudest frame, and `room` the quiet of its recording."""

    audio: Audio
    source: str
    start: float
    seconds: float
    db: float
    room: Audio


def whole_recording(blocks: Iterable[Audio], rate: int, source: str) -> Audio:
    kept, samples = [np.zeros(0, np.float32)], 0
    for block in blocks:
        kept.append(block)
        if (samples := samples + len(block)) > LONGEST_RECORDING_SECONDS * rate:
            raise EarmuffError(
                f"{source}: is longer than {LONGEST_RECORDING_SECONDS // 60} minutes;"
                " cut it to the takes"
            )
    return np.concatenate(kept)


def find_takes(
    audio: Audio, rate: int, source: str, pause: float = PAUSE_SECONDS, cropped: bool = True
) -> list[Take]:
    """What stands out from the room. One that may have been `cropped` needs no quiet in it."""
    size = round(_FRAME_SECONDS * rate)
    audio = audio - audio.mean() if len(audio) else audio
    frames = np.pad(audio, (0, -len(audio) % size if len(audio) else size)).reshape(-1, size)
    spectra = np.fft.rfft(frames * np.hanning(size).astype(np.float32))
    power = np.square(np.abs(spectra[:, round(_LOWEST_HZ * _FRAME_SECONDS) :])).sum(axis=1)
    levels = 10 * np.log10(power * 16 / 3 / size**2 + 1e-20)
    floor, peak = np.percentile(levels, 10), levels.max()
    if peak < _SILENT_DB:
        raise EarmuffError(f"{source}: is silent; check the microphone with `earmuff mics`")
    least = max(floor + _OVER_FLOOR_DB, peak - _UNDER_PEAK_DB)
    if least >= peak and not cropped:
        raise EarmuffError(f"{source}: no sound stood out from the room; make it nearer or louder")
    loud = np.flatnonzero(levels >= (least if least < peak else -np.inf))
    runs = np.split(loud, np.flatnonzero(np.diff(loud) * _FRAME_SECONDS > pause) + 1)
    quiet = np.ones(len(frames), bool)
    for run in runs:
        quiet[max(run[0] - 4, 0) : run[-1] + 20] = False
    room, takes = frames[quiet].ravel(), []
    for run in (run for run in runs if levels[run].max() > peak - _STRAY_DB):
        start, end = max(run[0] - 1, 0) * size, (run[-1] + 4) * size
        own = faded(audio[start:end][: LONGEST_TAKE_SECONDS * rate], rate)
        db = float(levels[run].max())
        takes.append(Take(own, source, float(start / rate), len(own) / rate, db, room))
    return takes
