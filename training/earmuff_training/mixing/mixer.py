"""Mixes batches on the fly, on as many cores as there are, and mines what raises false events."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import ceil
from typing import NamedTuple, get_args

import joblib
import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from earmuff_data.datasets.corpus import Corpus, fingerprint
from earmuff_training.fitting.batches import UNSURE, Batch, Source
from earmuff_training.mixing.arrangement import Arrangement
from earmuff_training.mixing.capture import Capture
from earmuff_training.mixing.stems import Kind, Stem, StemMaker
from earmuff_training.recipe import Recipe

_LANES = 16
_KINDS = get_args(Kind)
_VALIDATION_STEPS = 16
_NOISE_REUSE = 4  # against other stems'


class Step(NamedTuple):
    """All that decides a batch. `returning` has the kind and the seed of stems that were mined."""

    epoch: int
    number: int
    returning: tuple[tuple[int, int], ...] = ()


class _Batches(Dataset):
    """Steps take turns in lanes, each with stems of its own for one epoch.

    A worker serves whole lanes, so no stem is made twice, and their number changes no batch.
    """

    def __init__(self, recipe: Recipe, corpus: Corpus) -> None:
        self.make_stem, self._capture = StemMaker(corpus, recipe), Capture(recipe)
        self._recipe, self._epoch = recipe, -1
        self._stems: dict[tuple[int, ...], Stem] = {}
        data, scenes = recipe.data, recipe.augmentation.scenes
        self._steps = recipe.schedule.steps_per_epoch
        count = recipe.schedule.batch_size * (1 - data.paired_share / 2) * self._steps / _LANES
        draws = {
            "event": data.class_share * (1 + scenes.second_class_share),
            "other": data.other_share + scenes.more_others * (data.class_share + data.other_share),
            "talk": 1 / (2 - data.paired_share),
            "noise": 1 / _NOISE_REUSE,
        }
        uses = recipe.augmentation.mining.uses
        self._sizes = {kind: max(ceil(count * share / uses), 1) for kind, share in draws.items()}

    def __getitem__(self, step: Step) -> tuple[list[np.ndarray], int]:
        """For `_as_batch`. Arrays leave a worker in one write, and tensors in several exchanges."""
        rng = np.random.default_rng([self._recipe.seed, 0, step.epoch, step.number])
        data, half = self._recipe.data, self._recipe.schedule.batch_size // 2
        pairs = max(round(half * data.paired_share), 1)
        twins = [self._scenes(step, (False, True), rng) for _ in range(pairs)]
        lone = [self._scenes(step, (n % 2 == 1,), rng)[0] for n in range(2 * (half - pairs))]
        scenes = [*(quiet for quiet, _ in twins), *(spoken for _, spoken in twins), *lone]
        return [np.stack(part) for part in zip(*scenes, strict=True)], pairs

    def _scenes(
        self, step: Step, versions: Sequence[bool], rng: np.random.Generator
    ) -> list[tuple[np.ndarray, ...]]:
        """One arrangement, with speech or without in each of its `versions`."""
        scene = Arrangement(self._recipe, lambda kind: self._draw(kind, step, rng), rng)
        (features, hops), targets = self._capture(scene.audio(versions), rng), scene.targets()
        for target in targets:
            target[hops - 1 :][target[hops - 1 :] != 0] = UNSURE
        labels, names, taught = targets
        made: list[tuple[np.ndarray, ...]] = []
        for heard, talk in zip(features, versions, strict=True):
            blame = [
                (_KINDS.index(s.kind), s.seed) if s else (-1, -1) for s in scene.suspects(talk)
            ]
            speech = (scene.spoken & talk).astype(np.float32)
            made.append((heard, labels, speech, names, taught, np.array(blame)))
        return made

    def _draw(self, kind: Kind, step: Step, rng: np.random.Generator) -> Stem:
        if step.epoch != self._epoch:
            self._epoch, self._stems = step.epoch, {}
        size, code = self._sizes[kind], _KINDS.index(kind)
        # The stems in use slide through the epoch, which spreads the work of making them.
        first = size * step.number // self._steps
        key = code, step.number % _LANES, first + int(rng.integers(max(size // 5, 4)))
        if key not in self._stems:
            own = np.random.default_rng([self._recipe.seed, 1, step.epoch, *key])
            mined = [seed for mined_kind, seed in step.returning if mined_kind == code]
            share = min(self._recipe.augmentation.mining.share, len(mined) / (size * _LANES))
            seed = own.choice(mined) if own.random() < share else own.integers(2**63)
            self._stems[key] = self.make_stem(kind, int(seed), own)
        return self._stems[key]


def _as_batch(parts: list[np.ndarray], pairs: int) -> tuple[Batch, Tensor]:
    """The batch, and (scenes, windows, 2): the stem to blame for a false event, or -1."""
    features, labels, speech, names, taught, blame = map(torch.from_numpy, parts)
    return Batch(features, labels, speech, names, taught, pairs), blame


class Mixer(Source):
    """Scenes from `corpus`; those from `held_out` serve for validation.

    `workers` is the number of processes that mix. With none, the one that trains does.
    """

    def __init__(
        self,
        recipe: Recipe,
        corpus: Corpus,
        held_out: Corpus | None = None,
        workers: int = 0,
    ) -> None:
        self._recipe, self._held_out = recipe, held_out
        batches = _Batches(recipe, corpus)
        self.labels, self.dataset_labels = (
            batches.make_stem.labels,
            batches.make_stem.dataset_labels,
        )
        self.steps_per_epoch = recipe.schedule.steps_per_epoch
        self.fingerprint = fingerprint(corpus.events + corpus.speech)
        self.busy_cores = workers
        self._steps: list[Step] = []
        self._mined: dict[tuple[int, int], None] = {}
        self._loader = DataLoader(
            batches,
            batch_size=None,
            sampler=self._steps,
            num_workers=workers,
            collate_fn=tuple,
            worker_init_fn=_one_thread,
            generator=torch.Generator(),  # or starting workers would draw from the networks' own
            prefetch_factor=_LANES if workers else None,
            persistent_workers=workers > 0,
            multiprocessing_context="spawn" if workers else None,
        )

    def batches(self, epoch: int) -> Iterator[Batch]:
        returning, self._mined = tuple(self._mined), {}
        self._steps[:] = (Step(epoch, n, returning) for n in range(self.steps_per_epoch))
        for mixed in self._loader:
            batch, self._blame = _as_batch(*mixed)
            yield batch

    def validation(self) -> Sequence[Batch]:
        return self._validation

    def mine(self, alarms: Tensor) -> None:
        """Remember the voices and other sounds that raised an event."""
        guilty = alarms > self._recipe.augmentation.mining.probability
        self.restore(self._blame[guilty & (self._blame[..., 0] >= 0)])

    def state(self) -> Tensor:
        return torch.tensor(list(self._mined), dtype=torch.long)

    def restore(self, state: Tensor) -> None:
        self._mined |= dict.fromkeys(map(tuple, state.tolist()))

    @cached_property
    def _validation(self) -> list[Batch]:
        if self._held_out is None:
            return []
        batches = _Batches(self._recipe, self._held_out)
        steps = min(_VALIDATION_STEPS, self.steps_per_epoch)
        return [_as_batch(*batches[Step(0, number)])[0] for number in range(steps)]


def mixing_workers(device: torch.device) -> int:
    """A third of the cores, or beside a GPU all, down to a number that divides the lanes."""
    spare = joblib.cpu_count() // (3 if device.type == "cpu" else 1)
    return min(2 ** spare.bit_length() // 2, _LANES)


def _one_thread(worker: int) -> None:
    threadpool_limits(1)
