"""What mixing costs of a training step, and the thesis's network against a plain float32 loop."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from earmuff_data.datasets.corpus import Corpus, EventClip, SpeechClip, load_corpus
from earmuff_experiments import synthetic
from earmuff_training.fitting.batches import Batch, Source
from earmuff_training.fitting.loop import fit, new_networks
from earmuff_training.mixing.mixer import Mixer
from earmuff_training.recipe import Recipe, load_recipe

STEPS = 4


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


class Fixed(Source):
    labels, steps_per_epoch = ("a", "b", "c"), STEPS
    batch = Batch(torch.randn(64, 100, 1, 64), torch.randint(3, (64, 1)), torch.ones(64, 1))

    def batches(self, epoch: int) -> Iterator[Batch]:
        began = time.perf_counter()
        yield from [self.batch] * STEPS
        self.total = time.perf_counter() - began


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


def plain_step_seconds() -> float:
    """The thesis's layers with PyTorch's default kernels, layout, precision and allocator."""
    networks = new_networks(load_recipe("thesis"), Fixed())
    encoder, batch = networks.encoder, Fixed.batch
    for index, layer in enumerate(encoder.convolutions):
        if isinstance(layer, nn.Conv2d):
            encoder.convolutions[index] = nn.Conv2d(layer.in_channels, layer.out_channels, 3, 1, 1)
    optimiser = torch.optim.SGD(networks.parameters(), 0.01, 0.9)
    images = batch.features.reshape(64, 1, 100, 64)
    for _ in range(2):
        began = time.perf_counter()
        for _ in range(STEPS):
            embeddings = encoder.project(encoder.convolutions(images).amax(dim=(2, 3)))
            loss = functional.cross_entropy(networks.classifier(embeddings), batch.labels[:, 0])
            speech = networks.discriminator(embeddings)
            loss += functional.binary_cross_entropy_with_logits(speech, batch.speech[:, 0])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    return (time.perf_counter() - began) / STEPS


def thesis() -> None:
    plain = float(subprocess.check_output([sys.executable, __file__, "plain"]))
    source = Fixed()
    train(load_recipe("thesis", {"schedule": {"epochs": 2}}), source)
    ours = source.total / STEPS
    print(
        f"thesis network, batch of 64: {ours:.2f} s a step, a plain float32 loop {plain:.2f} s:"
        f" {plain / ours:.2f}x (target: 2x)"
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["plain"]:
        print(plain_step_seconds())
    else:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XDG_CACHE_HOME"] = scratch
            thesis()
            mixing(Path(scratch))
