"""What mixing costs of a training step."""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from earmuff_data.datasets.corpus import Corpus, EventClip, SpeechClip, load_corpus
from earmuff_experiments import synthetic
from earmuff_training.fitting.batches import Batch, Source
from earmuff_training.fitting.loop import fit, new_networks
from earmuff_training.mixing.mixer import Mixer
from earmuff_training.recipe import Recipe, load_recipe


class TimedMixer(Mixer):
    """Keeps each epoch's seconds: in all, waiting for batches, and of CPU time making them."""

    def batches(self, epoch: int) -> Iterator[Batch]:
        began = resumed = time.perf_counter()
        self.waiting = self.mixing = 0.0
        for batch in super().batches(epoch):
            self.waiting += time.perf_counter() - resumed
            yield batch
            resumed = time.perf_counter()
        self.total = time.perf_counter() - began

    def _batch(self, step: int) -> tuple:
        began = time.thread_time()
        made = super()._batch(step)
        self.mixing += time.thread_time() - began
        return made


def train(recipe: Recipe, source: Source) -> None:
    with tempfile.TemporaryDirectory() as folder:
        fit(recipe, new_networks(recipe, source), source, Path(folder))


def mixing(folder: Path) -> None:
    """The last of three epochs, by when the pools of stems are full."""
    recipe = load_recipe("home", {"schedule": {"epochs": 3, "steps_per_epoch": 150}})
    if path := os.environ.get("EARMUFF_CORPUS"):
        corpus, name = load_corpus([Path(path)]).split("train"), "the corpus"
    else:
        clip = synthetic.write_wav(folder / "clip.wav", np.float32(synthetic.scene()[:80000]))
        events = (EventClip(clip, "", label, "train", "") for label in (*recipe.data.classes, "x"))
        corpus, name = Corpus(tuple(events), (SpeechClip(clip, "", "", "train"),)), "one clip"
    source = TimedMixer(recipe, corpus)
    train(recipe, source)
    print(
        f"home, on {name}: {source.total / 150 * 1000:.0f} ms a step, of which"
        f" {source.waiting / source.total:.0%} is waiting for mixing and features (target: at most"
        f" 25%); they take {source.mixing / 150 * 1000:.0f} ms of another core"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        mixing(Path(scratch))
