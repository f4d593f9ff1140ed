"""Accuracy against leakage for the four methods, on the same network, data and schedule."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from earmuff.bundle import Bundle, load_bundle
from earmuff.pipeline.degradation import Method
from earmuff_attacker.audit.protocol import Size
from earmuff_attacker.audit.run import measure_leaks
from earmuff_attacker.calibration import calibrated
from earmuff_data.datasets.corpus import Corpus, fingerprint
from earmuff_evaluation.evaluation import evaluate
from earmuff_experiments.papers.journal import Journal
from earmuff_experiments.papers.tables import Number, Row, Table
from earmuff_training.recipe import load_recipe, overlay
from earmuff_training.training import train_bundle

RECIPES = {
    "baseline": "undefended",
    "adversarial": "adversarial",
    "rdal": "rdal",
    "private": "home",
}
_DEGRADATIONS: dict[Method, str] = {"none": "o", "shuffle": "x"}  # with markers
_ACCURACIES = {"no_speech": "accuracy", "speech_-5_db": "accuracy, speech -5 dB"}
_LEAKS = {
    "event_under": "AUC, speech 5 dB under an event",
    "event_over": "AUC, speech 5 dB over an event",
    "quiet": "AUC, speech in a quiet room",
}
_SAME_FOR_ALL = {
    "data": {"splits": ["train"], "scene_hops": 6, "paired_share": 1},
    "network": {"encoder": "small", "embedding_dim": 64},
    "degradation": {"block_frames": 5},
    "schedule": {"epochs": 4, "steps_per_epoch": 250, "batch_size": 32},
}


@dataclass(frozen=True)
class _Study:
    corpus: Corpus
    journal: Journal
    size: Size

    def train(self, method: str, changes: dict[str, Any]) -> Bundle:
        recipe = load_recipe(RECIPES[method], overlay(_SAME_FOR_ALL, changes))
        clips = fingerprint(self.corpus.events + self.corpus.speech)
        folder, settings = self.journal.path(method, [recipe.for_fitting(), clips]), [recipe, clips]

        def run() -> str:
            bundle = train_bundle(recipe, self.corpus, folder)
            return calibrated(bundle, self.corpus, recipe.calibration, self.size).name

        self.journal.once(method, settings, str, run)
        return load_bundle(folder)

    def score(self, bundle: Bundle, degrade: Method) -> dict[str, float]:
        def run() -> dict[str, float]:
            heard = evaluate(bundle, self.corpus, "val", degrade, seeds=1, quick=True).conditions
            leaks = measure_leaks(bundle, self.corpus, "val", degrade, self.size, tuple(_LEAKS))
            return {title: heard[name].accuracy.value for name, title in _ACCURACIES.items()} | {
                _LEAKS[topic]: leak.auc for (topic, _), leak in leaks.items()
            }

        settings = [bundle.name, bundle.encoder_hash, degrade, self.size]
        return self.journal.once("scores", settings, dict[str, float], run)


def compare(corpus: Corpus, out: Path, changes: dict[str, Any], pairs: int) -> Table:
    """Train and score each method, going on from what `out` holds. Writes the table and a plot."""
    study = _Study(corpus, Journal(out / "runs"), Size(pairs, minutes=pairs // 60, draws=20))
    bundles = {method: study.train(method, changes) for method in RECIPES}
    scores = {
        (method, degrade): study.score(bundle, degrade)
        for method, bundle in bundles.items()
        for degrade in _DEGRADATIONS
    }
    rows: list[Row] = [
        {"method": method, "degradation": degrade, **{k: Number(v) for k, v in figures.items()}}
        for (method, degrade), figures in scores.items()
    ]
    note = (
        f"On `val`, one seed. An AUC is the best fresh attacker's on one window, of {pairs} pairs."
    )
    table = Table("methods", "Accuracy against leakage", note, rows)
    (out / "methods.md").write_text(table.markdown(), "utf-8")
    _plot(scores, out / "methods.png")
    return table


def _plot(scores: dict[tuple[str, Method], dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(10, 3.7), layout="constrained")
    (panels,) = figure.subplots(1, len(_LEAKS), sharey=True, squeeze=False)
    for axes, leak in zip(panels, _LEAKS.values(), strict=True):
        axes.axvline(0.5, color="0.7", linestyle=":")
        axes.set(xlabel=leak, xlim=(0.47, 1.03))
        for (method, degrade), figures in scores.items():
            colour, marker = f"C{list(RECIPES).index(method)}", _DEGRADATIONS[degrade]
            point = figures.get(leak, float("nan")), figures["accuracy"]
            axes.plot(*point, marker, color=colour, fillstyle="none", markersize=8)
    for number, method in enumerate(RECIPES):
        panels[0].plot([], [], color=f"C{number}", linewidth=6, label=method)
    for degrade, marker in _DEGRADATIONS.items():
        panels[0].plot(
            [], [], marker, color="0.3", fillstyle="none", label=f"degradation: {degrade}"
        )
    panels[0].set_ylabel("balanced accuracy")
    figure.legend(loc="outside upper center", ncols=6, frameon=False, fontsize=9)
    figure.savefig(path, dpi=100)
