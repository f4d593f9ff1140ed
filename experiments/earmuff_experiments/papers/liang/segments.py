"""Table 5: recognising a clip from a pretrained network's embedding of its spectrogram."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier

from earmuff.arrays import Audio, Floats
from earmuff.pipeline.degradation import Degradation, degrade_clip
from earmuff.pipeline.features import Features, log_mel
from earmuff_data.datasets.corpus import clip_audio, fingerprint
from earmuff_experiments.papers.journal import Journal
from earmuff_experiments.papers.liang import changes
from earmuff_experiments.papers.liang.changes import CLEAN, DEGRADED, Condition, Series
from earmuff_experiments.papers.liang.folds import FOLDS, Folded
from earmuff_experiments.papers.liang.networks import SEGMENT, Schedule, accuracy_curves
from earmuff_experiments.papers.liang.pretrained import loading

FRAME_MS, POOL_FRAMES = 50, 10
SPECTROGRAM = Features(frame_samples=500, fft_sizes=(1024,), mels=128)
_RANGE = np.log(1e8)  # 80 dB under the clip's peak

TABLE_5_FOREST = changes.published(
    79.50, (-5.75, -8.50, -22.50), (-7.10, -7.50, -5.75), (-5.25, -5.25, -6.00)
)
TABLE_5_NETWORK = changes.published(
    81.25, (-9.25, -20.00, -48.50), (-5.50, -6.00, -5.00), (-6.75, -7.00, -8.25)
)


class Extractor:
    """A Hugging Face ResNet, by name or folder, that looks at the spectrogram as a grey picture."""

    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def _network(self) -> Any:
        with loading(self.name) as transformers:
            if (kind := transformers.AutoConfig.from_pretrained(self.name).model_type) != "resnet":
                raise ValueError(f"it is a {kind} model, and Table 5 takes a ResNet")
            network = transformers.ResNetModel.from_pretrained(self.name)
        return network.to(memory_format=torch.channels_last)

    def embed(self, audio: Audio) -> Floats:
        """(samples,) -> (1, dim)"""
        mels = log_mel(audio, SPECTROGRAM)[:, 0].T
        grey = (mels - mels.max()).clip(-_RANGE) / _RANGE * 4 + 2  # the span of ImageNet's inputs
        picture = torch.from_numpy(grey.astype(np.float32)).expand(1, 3, -1, -1)
        with torch.inference_mode():
            return self._network(picture).pooler_output.flatten(1).numpy()


@dataclass(frozen=True)
class _Version:
    """The clips after one draw of one degradation."""

    data: Folded
    extractor: Extractor
    settings: Degradation
    draw: int

    @cached_property
    def embeddings(self) -> list[Floats]:
        rng, rate = np.random.default_rng(self.draw), SPECTROGRAM.sample_rate
        return [
            self.extractor.embed(degrade_clip(clip_audio(clip), rate, self.settings, rng))
            for clip in self.data.clips
        ]

    def fit(self, classifier: int | Schedule, seed: int) -> list[float]:
        """The accuracy of a forest of so many trees, or of the network after each epoch."""
        train, test = (
            self.data.examples(self.embeddings, seed % FOLDS + 1, held_out)
            for held_out in (False, True)
        )
        if isinstance(classifier, Schedule):
            return accuracy_curves(SEGMENT, classifier, train, [test], seed)[0]
        forest = RandomForestClassifier(classifier, random_state=seed)
        return [float(forest.fit(*train).score(*test))]


def segment_series(
    data: Folded, extractor: Extractor, trees: int, schedule: Schedule, runs: int, journal: Journal
) -> list[Series]:
    classifiers: list[int | Schedule] = [trees, schedule]
    curves: list[dict[Condition, list[list[float]]]] = [{}, {}]
    for condition in (CLEAN, *DEGRADED):
        settings = changes.degradation(condition, FRAME_MS, POOL_FRAMES)
        key = [fingerprint(data.clips), extractor.name, settings]
        for draw in range(runs // FOLDS):
            version = _Version(data, extractor, settings, draw)
            for classifier, found in zip(classifiers, curves, strict=True):
                for seed in range(draw * FOLDS, (draw + 1) * FOLDS):
                    fit = partial(version.fit, classifier, seed)
                    curve = journal.once("segments", [*key, classifier, seed], list[float], fit)
                    found.setdefault(condition, []).append(curve)
    return [
        Series("forest", TABLE_5_FOREST, curves[0], has_epochs=False),
        Series("network", TABLE_5_NETWORK, curves[1]),
    ]
