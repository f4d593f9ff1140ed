"""A run's loss curves, as a table and a picture."""

import csv
from pathlib import Path

from matplotlib.figure import Figure

from earmuff_training.fitting.checkpoint import History

_PANELS = {"class": "Event loss (C)", "speech": "Speech loss (D); 0.693 is chance"}


def write_curves(history: History, folder: Path) -> None:
    with (folder / "losses.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(history[0]))
        writer.writeheader()
        writer.writerows(history)
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    epochs = [row["epoch"] for row in history]
    for axes, (loss, title) in zip(figure.subplots(1, 2), _PANELS.items(), strict=True):
        for split in ("train", "val"):
            if (name := f"{split}_{loss}_loss") in history[0]:
                axes.plot(epochs, [row[name] for row in history], label=split)
        axes.set(title=title, xlabel="epoch")
        axes.legend()
    figure.savefig(folder / "losses.png", dpi=110)
