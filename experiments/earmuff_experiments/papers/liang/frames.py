"""Tables 3 and 4: recognising a sound from the MFCCs of one frame."""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.fft import dct

from earmuff.arrays import Audio, Floats
from earmuff.pipeline.degradation import Degradation, frame_order
from earmuff.pipeline.features import Features, log_mel
from earmuff_data.datasets.corpus import clip_audio, fingerprint
from earmuff_experiments.papers.journal import Journal
from earmuff_experiments.papers.liang import changes
from earmuff_experiments.papers.liang.changes import CLEAN, DEGRADED, Condition, Series
from earmuff_experiments.papers.liang.folds import FOLDS, Folded
from earmuff_experiments.papers.liang.networks import FIELD, URBAN, Schedule, accuracy_curves

POOL_FRAMES = 50  # section 3.2; section 5 states no other
SHUFFLED: Condition = ("shuffle", 0.0)

TABLE_3_BOTH = {SHUFFLED: 0.40} | changes.published(
    59.16, (0.00, -1.20, -3.29), (0.29, 0.66, 0.25), (-0.12, -0.37, 0.16)
)
TABLE_3_TRAINING = changes.published(
    59.16, (0.16, -0.88, -2.51), (0.37, 1.16, 0.28), (0.10, -0.29, -0.01)
)
TABLE_4 = changes.published(50.16, (-0.59, -0.07, -0.19), (0.33, -0.11, -0.33), (-0.6, -0.77, 0.35))


def mfcc(audio: Audio, frame_ms: int, coefficients: int) -> Floats:
    """(samples,) at 16 kHz -> (frames, coefficients), each from its own frame and no other."""
    size = 16 * frame_ms
    step = math.gcd(size, Features().hop_samples)  # `Features` takes only steps that divide a hop
    mels = log_mel(audio, Features(frame_samples=step, fft_sizes=(size,), mels=40))
    return dct(mels[size // step - 1 :: size // step, 0], norm="ortho")[:, :coefficients]


@dataclass(frozen=True)
class _Study:
    """With `field`, the protocol of section 5.1, and else that of 5.3."""

    data: Folded
    field: bool
    schedule: Schedule

    @property
    def frame_ms(self) -> int:
        return 60 if self.field else 50

    @cached_property
    def _clean(self) -> list[Floats]:
        count = 13 if self.field else 19
        return [mfcc(clip_audio(clip), self.frame_ms, count) for clip in self.data.clips]

    def curves(self, condition: Condition, runs: int, journal: Journal) -> list[list[list[float]]]:
        """(runs, sets, epochs). The sets are the degraded fold and, with `field`, the clean one."""
        settings = changes.degradation(condition, self.frame_ms, POOL_FRAMES)
        key = [fingerprint(self.data.clips), self.field, self.schedule, settings]
        kind = list[list[float]]
        return [
            journal.once("frames", [*key, seed], kind, partial(self._run, settings, seed))
            for seed in range(runs)
        ]

    def _run(self, settings: Degradation, seed: int) -> list[list[float]]:
        # Features and degradation share their frames, so moving features equals moving audio.
        rng, fold = np.random.default_rng(seed), seed % FOLDS + 1
        degraded = [clip[frame_order(len(clip), settings, rng)] for clip in self._clean]
        versions = [degraded, self._clean] if self.field else [degraded]
        held_out = [self.data.examples(version, fold, held_out=True) for version in versions]
        train = self.data.examples(degraded, fold, held_out=False)
        return accuracy_curves(FIELD if self.field else URBAN, self.schedule, train, held_out, seed)


def field_series(data: Folded, schedule: Schedule, runs: int, journal: Journal) -> list[Series]:
    """Table 3. One training serves both paradigms, which differ only in what they evaluate on."""
    study = _Study(data, True, schedule)
    curves = {key: study.curves(key, runs, journal) for key in (CLEAN, *DEGRADED, SHUFFLED)}
    paradigms = [("both degraded", TABLE_3_BOTH), ("training degraded", TABLE_3_TRAINING)]
    return [
        Series(name, paper, {key: [run[i] for run in found] for key, found in curves.items()})
        for i, (name, paper) in enumerate(paradigms)
    ]


def urban_series(data: Folded, schedule: Schedule, runs: int, journal: Journal) -> list[Series]:
    """Table 4."""
    study = _Study(data, False, schedule)
    curves = {
        key: [run[0] for run in study.curves(key, runs, journal)] for key in (CLEAN, *DEGRADED)
    }
    return [Series("network", TABLE_4, curves)]
