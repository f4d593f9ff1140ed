"""Mixes training scenes on the fly, each twice: without speech and with it.

Sounds are added as audio. Adding their mel power would be cheaper, but an encoder learns to spot
such sums, and then misses real sounds under real speech.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, lru_cache
from itertools import islice

import numpy as np
import torch
from joblib import cpu_count
from numpy.random import Generator
from torch import Tensor

from earmuff.arrays import Floats
from earmuff.errors import EarmuffError
from earmuff.pipeline.degradation import frame_order
from earmuff.pipeline.features import HOP_SECONDS, log_power, mel_frequencies, mel_power
from earmuff_data.datasets.corpus import Corpus, fingerprint
from earmuff_data.scenes import levels, microphones
from earmuff_training.fitting.batches import UNSURE, Batch, Source
from earmuff_training.mixing.stems import Stem, StemMaker
from earmuff_training.recipe import Recipe

_HEARD, _UNHEARD = 10**-1.2, 10**-3.0  # a window's energy against the loudest second's
_MINED_SHARE, _MINED_STEMS = 0.35, 256
_VALIDATION_STEPS = 24
_THREADS = min(cpu_count() // 4, 4) or 1


class _Pool:
    """An endless numbered series of stems, of which a sliding stretch is in use."""

    def __init__(
        self, make: Callable[[Generator], Stem], seed: Sequence[int], size: int, uses: float
    ) -> None:
        self.size, self._uses = size, uses
        self.mined: deque[int] = deque(maxlen=_MINED_STEMS)
        self.returning: tuple[int, ...] = ()  # those mined before this epoch
        self.stem = lru_cache(size + size // 2)(
            lambda number: make(np.random.default_rng([*seed, number]))
        )

    def draw(self, scenes_so_far: int, rng: Generator, mined_share: float = 0) -> int:
        """A stem's number. A new stem joins every `uses` scenes."""
        if rng.random() < mined_share * len(self.returning) / _MINED_STEMS:
            return self.returning[rng.integers(len(self.returning))]
        return int(scenes_so_far / self._uses + rng.integers(self.size))


_Suspects = dict[int, tuple[_Pool, int]]
"""For each scene of a batch that should raise no event, the stem that is to blame if it does."""


class Mixer(Source):
    """Scenes from `corpus`; those from `held_out` serve for validation.

    Threads mix the next batches while the networks learn. A batch depends only on its step and on
    what earlier epochs mined, so their timing changes nothing.
    """

    def __init__(self, recipe: Recipe, corpus: Corpus, held_out: Corpus | None = None) -> None:
        self._recipe, self._held_out = recipe, held_out
        features = recipe.features
        maker = StemMaker(corpus, recipe.data, features)
        self.labels, self.fine_labels = maker.labels, maker.fine_labels
        self.steps_per_epoch = recipe.schedule.steps_per_epoch
        self.fingerprint = fingerprint(corpus.events + corpus.speech)
        self.busy_cores = _THREADS
        self._events = _Pool(maker.event, (recipe.seed, 1), 768, 9)
        self._others = _Pool(maker.other, (recipe.seed, 2), 768, 12)
        self._voices = _Pool(maker.speech, (recipe.seed, 3), 768, 12)
        self._rooms = _Pool(maker.room, (recipe.seed, 4), 128, 100)
        self._suspects: _Suspects = {}
        self._frames = recipe.data.scene_hops * features.hop_frames
        self._hz = mel_frequencies(features)[1:-1]
        rng = np.random.default_rng([recipe.seed, 5])
        curves = [microphones.random_curve(self._hz, rng.uniform(0, 4), rng) for _ in range(2048)]
        ripples = rng.normal(0, rng.uniform(0, 2.5, (2048, 1)), (2048, features.mels))
        self._curves = (10 ** ((np.stack(curves) + ripples) / 10)).astype(np.float32)
        self._microphones = np.stack(
            [microphones.microphone_response(self._hz, rng) for _ in range(2048)]
        )
        moved = recipe.degradation.frame_samples(features.sample_rate)
        if recipe.degradation.method != "none" and moved != features.frame_samples:
            raise EarmuffError("the degradation's frame_ms must match the features' frame_samples")

    def batches(self, epoch: int) -> Iterator[Batch]:
        for pool in (self._voices, self._others):
            pool.returning = tuple(pool.mined)
        steps = deque(range(epoch * self.steps_per_epoch, (epoch + 1) * self.steps_per_epoch))
        ahead: deque[Future[tuple[Batch, _Suspects]]] = deque()
        with ThreadPoolExecutor(_THREADS) as threads:
            while steps or ahead:
                while steps and len(ahead) < 4 * _THREADS:
                    ahead.append(threads.submit(self._batch, steps.popleft()))
                batch, self._suspects = ahead.popleft().result()
                yield batch

    def validation(self) -> Sequence[Batch]:
        return self._validation

    def mine(self, alarms: Tensor) -> None:
        """Remember the voices and other sounds that raised an event, to bring them back."""
        for scene, (pool, number) in self._suspects.items():
            if alarms[scene] > (0.1 if pool is self._voices else 0.3):
                pool.mined.append(number)

    def state(self) -> Tensor:
        pools = enumerate([self._voices, self._others])
        return torch.tensor([[kind, n] for kind, pool in pools for n in pool.mined]).long()

    def restore(self, state: Tensor) -> None:
        for kind, number in state.tolist():
            [self._voices, self._others][kind].mined.append(number)

    @cached_property
    def _validation(self) -> list[Batch]:
        if self._held_out is None:
            return []
        mixer = Mixer(self._recipe, self._held_out)
        return list(islice(mixer.batches(0), _VALIDATION_STEPS))

    def _batch(self, step: int) -> tuple[Batch, _Suspects]:
        rng = np.random.default_rng([self._recipe.seed, 0, step])
        pairs = self._recipe.schedule.batch_size // 2
        suspects: _Suspects = {}
        scenes = [self._scene(step * pairs, number, suspects, rng) for number in range(pairs)]
        power, *targets = (np.stack(part, axis=1) for part in zip(*scenes, strict=True))
        features, labels, speech, fine = (
            torch.from_numpy(part).flatten(0, 1) for part in (log_power(power), *targets)
        )
        return Batch(features, labels, speech, fine, paired=True), suspects

    def _scene(
        self, so_far: int, number: int, suspects: _Suspects, rng: Generator
    ) -> tuple[np.ndarray, ...]:
        """Power, labels, speech and fine labels, each with a first axis of (without, with)."""
        data = self._recipe.data
        kind, level_db = rng.random(), rng.triangular(-70, -25, -5)
        labels = fine = np.zeros(data.scene_hops - 1, np.int64)
        voice = self._voices.draw(so_far, rng)
        if kind < data.class_share + data.other_share:
            pool = self._events if kind < data.class_share else self._others
            drawn = pool.draw(so_far, rng, _MINED_SHARE)
            if pool is self._others:
                suspects[number] = pool, drawn
            stem = pool.stem(drawn)
            sound, energy = self._place(stem, level_db, rng)
            labels, fine = self._label(stem, energy)
            noise_db, speech_db = level_db - rng.uniform(6, 50), level_db + rng.uniform(-4, 11)
            if rng.random() < 0.3:
                behind = self._others.stem(self._others.draw(so_far, rng))
                sound += self._place(behind, level_db - rng.uniform(8, 25), rng)[0]
        else:
            sound = np.zeros((self._frames, self._recipe.features.frame_samples), np.float32)
            noise_db = rng.uniform(-80, -28)
            speech_db = min(noise_db + rng.uniform(0, 45), -10)
            voice = self._voices.draw(so_far, rng, _MINED_SHARE)
            suspects[number + self._recipe.schedule.batch_size // 2] = self._voices, voice
        if rng.random() < 0.9:
            room = self._rooms.stem(self._rooms.draw(so_far, rng))
            sound += self._place(room, noise_db, rng, fill=True)[0]
        spoken, energy = self._place(self._voices.stem(voice), speech_db, rng)
        speech = (self._per_window(energy) > _HEARD / 4).astype(np.float32)
        pair = self._capture(sound, sound + spoken, rng)
        return pair, np.stack([labels] * 2), np.stack([0 * speech, speech]), np.stack([fine] * 2)

    def _place(
        self, stem: Stem, level_db: float, rng: Generator, fill: bool = False
    ) -> tuple[Floats, Floats]:
        """A scene's worth of a stem: its frames of audio, and its energy at 0 dB."""
        frames, length = self._frames, len(stem.energy)
        if fill:
            taken = (rng.integers(length) + np.arange(frames)) % length
            sound, energy = stem.audio[taken], stem.energy[taken]
        else:
            # Repeating or skipping frames changes the tempo, unless spectra span their edges.
            tempo = np.exp(rng.uniform(-0.25, 0.25) * (not self._recipe.features.history_samples))
            cumulative = stem.energy.cumsum()
            moment = np.searchsorted(cumulative, rng.random() * cumulative[-1])
            start, kind = moment - rng.uniform(0.05, 0.8) * frames * tempo, rng.random()
            if kind < 0.25 and start > 0:  # a sudden start alone must not pass for a bang
                start = -rng.uniform(0, 0.6) * frames
            elif kind < 0.6 and length > frames * tempo:
                start = min(max(start, 0), length - frames * tempo)
            taken = np.floor(start + np.arange(frames) * tempo).astype(int)
            outside = (taken < 0) | (taken >= length)
            sound, energy = (
                stem.audio.take(taken, 0, mode="clip"),
                stem.energy.take(taken, mode="clip"),
            )
            sound[outside] = energy[outside] = 0
        sound *= levels.amplitude(level_db)
        return sound, energy

    def _per_window(self, energy: Floats) -> Floats:
        hops = energy.reshape(self._recipe.data.scene_hops, -1).mean(axis=1)
        return (hops[:-1] + hops[1:]) / 2

    def _label(self, stem: Stem, energy: Floats) -> tuple[np.ndarray, np.ndarray]:
        """A window has the stem's labels where that is loud, and none where it is only faint."""
        loudness = self._per_window(energy)
        heard, faint = loudness > _HEARD, np.where(loudness > _UNHEARD, UNSURE, 0)
        labels = np.where(heard, stem.label, faint if stem.label else 0)
        return labels, np.where(heard, stem.fine, faint)

    def _capture(self, quiet: Floats, spoken: Floats, rng: Generator) -> Floats:
        """The mel power of a pair of scenes, through the same microphone and degradation."""
        recipe = self._recipe
        pair = np.stack([mel_power(audio.ravel(), recipe.features) for audio in (quiet, spoken)])
        pair *= self._curves[rng.integers(len(self._curves))]
        if rng.random() < 0.4:
            pair *= self._microphones[rng.integers(len(self._microphones))]
        if rng.random() < 0.12:
            seed, seconds = rng.integers(2**32), HOP_SECONDS / recipe.features.hop_frames
            for power, audio in zip(pair, (quiet, spoken), strict=True):
                heard = 10 * np.log10(np.square(audio).mean(axis=1) + 1e-12)
                gains = microphones.control_gains_db(heard, seconds, np.random.default_rng(seed))
                power *= 10 ** (gains[:, None, None] / 10)
        if rng.random() < 0.05:  # the recording ends
            pair[:, rng.integers(self._frames - recipe.features.hop_frames, self._frames) :] = 0
        if rng.random() < recipe.data.degraded_share:
            pair = pair[:, frame_order(self._frames, recipe.degradation, rng)]
        return pair
