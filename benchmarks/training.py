"""Seconds of training scenes mixed a second, by the number of processes that mix them."""

import os
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np

from earmuff.pipeline.features import HOP_SECONDS
from earmuff.text.tables import table
from earmuff_data.datasets.corpus import Corpus, EventClip, SpeechClip, load_corpus
from earmuff_experiments import synthetic
from earmuff_training.mixing.mixer import Mixer
from earmuff_training.recipe import load_recipe

RECIPE = load_recipe("home", {"schedule": {"steps_per_epoch": 256}})


def mixing_speed(corpus: Corpus, workers: int) -> float:
    """In the second epoch, by when the workers have started."""
    mixer = Mixer(RECIPE, corpus, workers=workers)
    for epoch in range(2):
        began = time.perf_counter()
        scenes = sum(len(batch.features) for batch in mixer.batches(epoch))
    return scenes * RECIPE.data.scene_hops * HOP_SECONDS / (time.perf_counter() - began)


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
        print(table(rows))
