"""Trains and scores each variant with each seed, going on from what the folder holds."""

import csv
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from earmuff.bundle import MANIFEST, Bundle, load_bundle
from earmuff_attacker.audit.protocol import Size
from earmuff_attacker.audit.run import measure_leaks
from earmuff_attacker.calibration import calibrated
from earmuff_data.datasets.corpus import Corpus, fingerprint
from earmuff_evaluation.figures.clips import condition_scores
from earmuff_evaluation.intervals import Estimate
from earmuff_evaluation.trials import clip_trials
from earmuff_experiments.comparison.plot import ACCURACY, LEAKS, Figures, plot
from earmuff_experiments.comparison.variants import SAME_FOR_ALL, VARIANTS, Variant
from earmuff_experiments.papers.journal import Journal
from earmuff_experiments.papers.tables import Row, Table, mean_and_deviation
from earmuff_training.cloud_models.token_bundle import make_token_bundle
from earmuff_training.recipe import load_recipe, overlay
from earmuff_training.training import train_bundle, with_available_classes

_ACCURACIES = {"no_speech": ACCURACY, "speech_-5_db": "accuracy, speech -5 dB"}


@dataclass(frozen=True)
class _Study:
    corpus: Corpus
    journal: Journal
    size: Size
    changes: dict[str, Any]

    def train(self, variant: Variant, seed: int) -> Bundle:
        changes = overlay(overlay(SAME_FOR_ALL, self.changes), variant.changes)
        recipe = load_recipe(variant.recipe, changes | {"seed": changes.get("seed", 0) + seed})
        recipe = with_available_classes(recipe, self.corpus)
        clips = fingerprint(self.corpus.events + self.corpus.speech)
        folder = self.journal.path(variant.recipe, [recipe.for_fitting(), clips])

        def run() -> str:
            bundle = train_bundle(recipe, self.corpus, folder)
            return calibrated(bundle, self.corpus, recipe.calibration, self.size).name

        self.journal.once(variant.recipe, [recipe, clips], str, run)
        if not variant.tokens:
            return load_bundle(folder)
        derived = folder.with_name(f"{folder.name}-{variant.tokens}")
        if not (derived / MANIFEST).exists():
            make_token_bundle(load_bundle(folder), self.corpus, derived, variant.tokens)
        return load_bundle(derived)

    def score(self, variant: Variant, seed: int) -> Figures:
        bundle, degrade = self.train(variant, seed), variant.degrade

        def run() -> Figures:
            trials = clip_trials(bundle, self.corpus.split("val"), 1, _ACCURACIES, degrade)
            figures = {
                title: condition_scores(own, bundle.labels).accuracy
                for name, title in _ACCURACIES.items()
                if (own := [trial for trial in trials if trial.case.condition == name])
            }
            leaks = measure_leaks(bundle, self.corpus, "val", degrade, self.size, tuple(LEAKS))
            return figures | {
                LEAKS[topic]: Estimate(leak.auc, leak.low, leak.high)
                for (topic, _), leak in leaks.items()
            }

        settings = [bundle.name, bundle.encoder_hash, degrade, self.size]
        return self.journal.once("scores", settings, Figures, run)


def compare(
    corpus: Corpus,
    out: Path,
    changes: dict[str, Any],
    pairs: int,
    seeds: int,
    groups: Collection[str],
) -> Table:
    """Writes `methods` as a table (.md), each seed's figures (.csv) and a plot (.png, .pdf)."""
    size = Size(pairs, minutes=pairs // 60, draws=100)
    study = _Study(corpus, Journal(out / "runs"), size, changes)
    chosen = [variant for variant in VARIANTS if variant.group in groups]
    runs = [[study.score(variant, seed) for variant in chosen] for seed in range(seeds)]
    results = list(zip(chosen, zip(*runs, strict=True), strict=True))
    rows: list[Row] = [
        {"group": variant.group, "variant": variant.name}
        | {title: mean_and_deviation([run[title].value for run in own]) for title in own[0]}
        for variant, own in results
    ]
    note = (
        f"On `val`: mean ± standard deviation over seeds ({seeds}). An AUC is the best fresh"
        f" attacker's on one window, of {pairs} pairs."
    )
    table = Table("methods", "Accuracy against leakage", note, rows)
    (out / "methods.md").write_text(table.markdown(), "utf-8")
    _write_csv(results, out / "methods.csv")
    plot([(variant, _pooled(own)) for variant, own in results], out / "methods")
    return table


def _pooled(runs: Sequence[Figures]) -> Figures:
    """The mean over seeds, with an interval that spans each seed's."""
    return {
        title: Estimate(float(np.mean(values)), min(lows), max(highs))
        for title in runs[0]
        for values, lows, highs in [zip(*(vars(run[title]).values() for run in runs), strict=True)]
    }


def _write_csv(results: Sequence[tuple[Variant, Sequence[Figures]]], path: Path) -> None:
    rows = [
        [variant.group, variant.name, seed, title, *(round(x, 4) for x in vars(figure).values())]
        for variant, runs in results
        for seed, run in enumerate(runs)
        for title, figure in run.items()
    ]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [["group", "variant", "seed", "figure", "value", "low", "high"], *rows]
        )
