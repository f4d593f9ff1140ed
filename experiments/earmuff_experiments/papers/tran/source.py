"""The thesis's fixed dataset, as batches for the training loop."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor

from earmuff.pipeline.features import log_mel
from earmuff.pipeline.gate import OTHER
from earmuff_data.datasets.corpus import fingerprint
from earmuff_experiments.papers.tran.dataset import CLASSES, OTHER_LABEL, Dataset, Sample, paired
from earmuff_training.fitting.batches import Batch, Source
from earmuff_training.recipe import Recipe


class ThesisSource(Source):
    """`private` learns from pairs, so it gets each training event without speech and with it.

    It also needs a code for `other`, which the thesis's own dataset never asks for.
    """

    def __init__(self, dataset: Dataset, recipe: Recipe) -> None:
        self.dataset, self._recipe = dataset, recipe
        self._private = recipe.method.discrete
        other = self._private or any(sample.label == OTHER_LABEL for sample in dataset.train)
        self.labels = (OTHER, *CLASSES) if other else CLASSES
        self.fingerprint = fingerprint(dataset.clips)
        self._events_per_batch = recipe.schedule.batch_size // (2 if self._private else 1)
        self.steps_per_epoch = -(-len(dataset.train) // self._events_per_batch)
        self._features = cache(self._log_mel)

    def batches(self, epoch: int) -> Iterator[Batch]:
        train, size = self.dataset.train, self._events_per_batch
        order = np.random.default_rng([self._recipe.seed, epoch]).permutation(len(train))
        for rows in np.split(order, range(size, len(train), size)):
            if self._private:
                yield self.batch([self._pairs[i][half] for half in (0, 1) for i in rows], True)
            else:
                yield self.batch([train[i] for i in rows])

    def validation(self) -> Sequence[Batch]:
        return list(self.in_order(self.dataset.val))

    def in_order(self, samples: Sequence[Sample]) -> Iterator[Batch]:
        size = self._recipe.schedule.batch_size
        return (self.batch(samples[i : i + size]) for i in range(0, len(samples), size))

    def batch(self, samples: Sequence[Sample], pairs: bool = False) -> Batch:
        return Batch(
            features=torch.stack([self._features(sample) for sample in samples]),
            labels=torch.tensor(
                [
                    [[int(name == (*CLASSES, OTHER)[s.label]) for name in self.labels]]
                    for s in samples
                ]
            ),
            speech=torch.tensor([[float(sample.speech is not None)] for sample in samples]),
            pairs=len(samples) // 2 * pairs,
        )

    @cached_property
    def _pairs(self) -> list[tuple[Sample, Sample]]:
        return list(paired(self.dataset.train))

    def _log_mel(self, sample: Sample) -> Tensor:
        settings = self._recipe.features
        return torch.from_numpy(log_mel(sample.audio(settings.sample_rate), settings))
