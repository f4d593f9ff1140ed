"""How fast scenes are mixed, by the number of processes, and how fast `home` learns from them."""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import joblib
import numpy as np
import torch

from earmuff.pipeline.features import HOP_SECONDS
from earmuff.text.tables import table
from earmuff_data.datasets.corpus import Corpus, EventClip, SpeechClip, load_corpus
from earmuff_experiments import synthetic
from earmuff_training.fitting.batches import Batch
from earmuff_training.fitting.hardware import choose_device
from earmuff_training.fitting.loop import fit, new_networks
from earmuff_training.mixing.mixer import Mixer, mixing_workers
from earmuff_training.recipe import load_recipe

RECIPE = load_recipe("home", {"schedule": {"steps_per_epoch": 256}})


def mixing_speed(corpus: Corpus, workers: int) -> float:
    """In the second epoch, by when the workers have started."""
    mixer = Mixer(RECIPE, corpus, workers=workers)
    for epoch in range(2):
        began = time.perf_counter()
        scenes = sum(len(batch.features) for batch in mixer.batches(epoch))
    return scenes * RECIPE.data.scene_hops * HOP_SECONDS / (time.perf_counter() - began)


def step_seconds(corpus: Corpus, folder: Path, device: torch.device) -> float:
    """In the second epoch, mixing included."""
    steps, starts = 32 if device.type == "cpu" else 512, []
    recipe = load_recipe("home", {"schedule": {"epochs": 2, "steps_per_epoch": steps}})

    class Timed(Mixer):
        def batches(self, epoch: int) -> Iterator[Batch]:
            starts.append(time.perf_counter())
            return super().batches(epoch)

    source = Timed(recipe, corpus, workers=mixing_workers(device))
    fit(recipe, new_networks(recipe, source), source, folder, device)
    return (time.perf_counter() - starts[-1]) / steps


def one_clip(folder: Path) -> Corpus:
    clip = synthetic.write_wav(folder / "clip.wav", np.float32(synthetic.scene()[:80000]))
    events = (EventClip(clip, "", label, "train", "") for label in (*RECIPE.data.classes, "x"))
    return Corpus(tuple(events), (SpeechClip(clip, "", "", "train"),))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        path = os.environ.get("EARMUFF_CORPUS")
        corpus = load_corpus([Path(path)]).split("train") if path else one_clip(Path(scratch))
        counts = [count for count in (1, 2, 4, 8, 16) if count <= joblib.cpu_count()]
        rows = [{"workers": str(n), "audio s/s": f"{mixing_speed(corpus, n):.0f}"} for n in counts]
        print(table(rows), flush=True)
        device = choose_device()
        print(f"a step on {device}: {step_seconds(corpus, Path(scratch), device) * 1e3:.0f} ms")
