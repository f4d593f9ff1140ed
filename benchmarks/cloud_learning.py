"""`train --classifier-only`: each class from ten clips, and its other clips through a device."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from earmuff.bundle import load_bundle
from earmuff.pipeline.gate import OTHER
from earmuff.text.tables import table
from earmuff_attacker.audit.groups import grouped
from earmuff_data.datasets.corpus import load_corpus
from earmuff_evaluation.trials import clip_trials

CLIPS, MOST_OTHERS, SEEDS = 10, 300, 5
CONDITIONS = ("no_speech", "measured_room", "speech_-5_db")


def learn(model, taught, folder):
    for clip in taught:
        (folder / "clips" / clip.label).mkdir(parents=True, exist_ok=True)
        shutil.copy(clip.path, folder / "clips" / clip.label)
    words = [folder / "clips", "--classifier-only", "--model", model, "--out", folder / "out"]
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "earmuff_cli", "train", *words], check=True)
    print(f"The command took {time.perf_counter() - began:.0f} s.")
    return load_bundle(folder / "out")


def main(model, sounds, data):
    kinds = grouped(sorted(sounds.events, key=lambda clip: clip.path), lambda clip: clip.label)
    taught = [clip for own in kinds.values() for clip in own[:CLIPS]]
    others = [replace(clip, label=OTHER) for clip in data.events if clip.label not in kinds]
    clips = [clip for own in kinds.values() for clip in own[CLIPS:]]
    others = others[:: len(others) // MOST_OTHERS + 1]
    with tempfile.TemporaryDirectory() as folder:
        bundle = learn(model, taught, Path(folder))
        trials = clip_trials(bundle, replace(data, events=tuple(clips)), SEEDS, CONDITIONS)
        trials += clip_trials(bundle, replace(data, events=tuple(others)), 1, CONDITIONS[:1])
    played = grouped(trials, lambda trial: (trial.case.label, trial.case.condition))
    columns = {name: (None, name) for name in CONDITIONS} | {"of other clips": (OTHER, "no_speech")}
    shares = {
        title: [
            np.mean([label in trial.events for trial in played[source or label, condition]])
            for label in kinds
        ]
        for title, (source, condition) in columns.items()
        if any(trial.case.condition == condition for trial in trials)
    }
    rows = [{"class": name} for name in [*kinds, "mean"]]
    for title, own in shares.items():
        for row, share in zip(rows, [*own, np.mean(own)], strict=True):
            row[title] = f"{share:.2f}"
    print("The share of clips that raise each class:", table(rows), sep="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="open")
    parser.add_argument("--sounds", type=Path, help="a folder of over ten clips for each class")
    parser.add_argument("--data", type=Path, action="append", help="other sounds, speech, rooms")
    given = parser.parse_args()
    if not (given.sounds and given.data):
        print("Skipped: it needs --sounds and --data; see docs/open.md")
        sys.exit()
    main(given.model, load_corpus([given.sounds]), load_corpus(given.data).split("val"))
