"""YAMNet as a teacher: its scores of a dry sound are a target for the sound in any scene."""

from pathlib import Path

import numpy as np

from earmuff.arrays import Audio, Floats
from earmuff.pipeline.features import HOP_SECONDS
from earmuff_evaluation.yamnet import yamnet_scores

_PEAK, _DITHER = 0.4, 2e-4  # digital silence would be heard as a class of its own
_LONG_SECONDS = 5.5


def teacher_scores(path: str, audio: Audio, rate: int) -> Floats:
    """(hops, scores), for the second around each hop. A long sound is heard half as often."""
    stride = 2 if len(audio) > _LONG_SECONDS * rate else 1
    audio = np.pad(audio * (_PEAK / (np.abs(audio).max() + 1e-9)), (rate // 4, stride * rate // 4))
    audio += np.random.default_rng(0).standard_normal(len(audio), np.float32) * _DITHER
    return yamnet_scores(Path(path), audio, rate, stride * HOP_SECONDS).repeat(stride, axis=0)
