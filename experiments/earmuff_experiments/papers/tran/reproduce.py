"""`earmuff reproduce thesis`: Table 4.3, Figures 4.5 and 4.6, and a bundle of each method."""

import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from earmuff.bundle import MANIFEST
from earmuff.errors import EarmuffError
from earmuff_data.datasets.catalogue import data_credits, data_terms
from earmuff_data.datasets.corpus import Corpus, fingerprint
from earmuff_experiments.papers.journal import Journal
from earmuff_experiments.papers.tables import Number, Row, Table, mean_and_deviation
from earmuff_experiments.papers.tran.dataset import CLASSES, Dataset, build_dataset, with_other
from earmuff_experiments.papers.tran.figures import plot_densities
from earmuff_experiments.papers.tran.source import ThesisSource
from earmuff_experiments.papers.tran.trials import MIXTURES, Trial, run_trial, train
from earmuff_training.export import export_bundle
from earmuff_training.fitting.curves import write_curves
from earmuff_training.fitting.loop import CHECKPOINT, fit, new_networks
from earmuff_training.recipe import Recipe, Schedule, load_recipe

METHODS = ("baseline", "adversarial", "private")
_BUNDLES = {"baseline": "bundle-baseline", "adversarial": "bundle", "private": "bundle-private"}
_COLUMNS = {
    "C accuracy": "class_accuracy",
    "D accuracy": "discriminator_accuracy",
    "D recall": "discriminator_recall",
    "D' accuracy": "attacker_accuracy",
    "D' recall": "attacker_recall",
    "D' AUC, remixed": "paired_auc",
}
_TABLE_4_3: dict[str, list[tuple[float, float] | None]] = {
    "baseline": [(0.84, 0.01), None, None, (0.79, 0.02), (0.85, 0.02)],
    "adversarial": [(0.84, 0.01), (0.47, 0.03), (0.52, 0.22), (0.80, 0.02), (0.82, 0.04)],
}
_TABLE_4_2 = [(374, 40, 122), (374, 40, 96), (314, 34, 134)]


@dataclass(frozen=True)
class Plan:
    """`epochs` cuts the adversarial runs short, and leaves lambda's schedule as it is.

    The thesis's stopping rule watches an adversary, so the other methods run for `plain_epochs`:
    by default as long as the shortest adversarial run that the rule allows.
    """

    recipe: str = "thesis"
    seeds: int = 10
    epochs: int | None = None
    plain_epochs: int = 80
    bundle_epochs: int = 12
    clips: int | None = None

    def recipe_for(self, method: str, seed: int) -> Recipe:
        schedule: dict[str, Any] = {"epochs": self.epochs} if self.epochs else {}
        if method != "adversarial":
            schedule = {"epochs": self.plain_epochs, "patience_epochs": None}
        changes = {"seed": seed, "method": {"name": method}, "schedule": schedule}
        recipe = load_recipe(self.recipe, changes)
        if recipe.network.encoder != "thesis":
            raise EarmuffError(f'{self.recipe}: not the thesis\'s network; add base = "thesis"')
        return recipe


QUICK = Plan(seeds=1, epochs=2, plain_epochs=1, bundle_epochs=1, clips=4)


def reproduce(corpus: Corpus, plan: Plan, journal: Journal, out: Path) -> list[Table]:
    dataset = build_dataset(corpus, plan.clips)
    trials: dict[str, list[Trial]] = {method: [] for method in METHODS}
    for seed in range(plan.seeds):
        for method in METHODS:
            recipe = plan.recipe_for(method, seed)
            key = [fingerprint(dataset.clips), recipe]
            folder = journal.path(method, key)
            run = partial(run_trial, recipe, ThesisSource(dataset, recipe), folder)
            trials[method].append(journal.once(method, key, Trial, run))
            folder.mkdir(exist_ok=True)
            write_curves(trials[method][-1].history, folder)
    first = plan.recipe_for("adversarial", 0)
    folder = journal.path("adversarial", [fingerprint(dataset.clips), first])
    shutil.copyfile(folder / "losses.png", out / "figure-4.5.png")
    plot_densities(trials, [s.speech is not None for s in dataset.test], out / "figure-4.6.png")
    for method, name in _BUNDLES.items():
        bundle = _bundle(plan, method, dataset, corpus, journal)
        shutil.copytree(bundle, out / name, dirs_exist_ok=True, ignore=lambda *_: [CHECKPOINT])
    return [_counts(dataset), _results(trials)]


def _bundle(plan: Plan, method: str, dataset: Dataset, corpus: Corpus, journal: Journal) -> Path:
    """The method's first run, which then learns `other`, since a device hears little else."""
    first, wider = plan.recipe_for(method, 0), with_other(dataset, corpus)
    schedule = Schedule(epochs=plan.bundle_epochs, learning_rate=0.002, batch_size=32)
    against_d = replace(first.method, warmup_epochs=0, horizon_epochs=1)
    recipe = replace(first, schedule=schedule, method=against_d)
    folder = journal.path(f"{method}-bundle", [fingerprint(wider.clips), first, recipe])
    if not (folder / MANIFEST).exists():
        run = journal.path(method, [fingerprint(dataset.clips), first])
        source = ThesisSource(wider, recipe)
        trained = train(first, ThesisSource(dataset, first), run)[0]
        networks = new_networks(recipe, source)
        networks.encoder, networks.discriminator = trained.encoder, trained.discriminator
        fit(recipe, networks, source, folder)
        names = {clip.dataset for clip in wider.clips}
        credits, terms = data_credits(names), data_terms(names)
        export_bundle(recipe, networks, source.labels, folder, credits, terms)
    return folder


def _counts(dataset: Dataset) -> Table:
    splits = {"train": dataset.train, "val": dataset.val, "test": dataset.test}
    rows: list[Row] = []
    for label, name in enumerate(CLASSES):
        rows.append({"class": name})
        for (split, samples), theirs in zip(splits.items(), _TABLE_4_2[label], strict=True):
            rows[-1][f"{split}: thesis"] = Number(theirs, "d")
            rows[-1][f"{split}: ours"] = Number(sum(s.label == label for s in samples), "d")
    names = ", ".join(sorted({clip.dataset for clip in dataset.clips}))
    return Table("4.2", "Table 4.2: samples", f"Ours are from {names}.", rows)


def _results(trials: dict[str, list[Trial]]) -> Table:
    rows: list[Row] = []
    for method, runs in trials.items():
        if method in _TABLE_4_3:
            cells = zip(_COLUMNS, _TABLE_4_3[method], strict=False)
            theirs: Row = {name: Number(c[0], spread=c[1]) if c else "" for name, c in cells}
            rows.append({"method": method, "by": "thesis", **theirs})
        ours: Row = {
            name: mean_and_deviation([getattr(trial, field) for trial in runs])
            for name, field in _COLUMNS.items()
        }
        epochs = Number(sum(len(trial.history) for trial in runs) / len(runs), ".0f")
        rows.append({"method": method, "by": "ours", **ours, "epochs": epochs})
    note = (
        f"Mean ± standard deviation over seeds ({len(runs)} of ours, 10 in the thesis). The remixed"
        f" test set has every test event without speech and with {MIXTURES} different voices."
    )
    return Table("4.3", "Table 4.3: events recognised, and speech detected", note, rows)
