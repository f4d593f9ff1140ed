"""The steps of `train`, and what each tells the user."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import msgspec

from earmuff.bundle import load_bundle
from earmuff.pipeline.gate import Rule
from earmuff.report.summary import summary
from earmuff.verdict import read_verdict
from earmuff_cli.hints import audit_hint, use_hint
from earmuff_data.datasets.corpus import Corpus, load_corpus

Outcome = tuple[dict[str, Any], str]
"""For --json, and as text."""


def train_classifier(
    folder: Path, data: Sequence[Path], out: Path, model: str, keep: bool
) -> Outcome:
    from earmuff_training.cloud_models.new_classifier import with_new_classifier

    parent, others = load_bundle(model), load_corpus(data) if data else Corpus((), ())
    bundle = with_new_classifier(parent, load_corpus([folder]), others, out, keep)
    if gone := [label for label in parent.labels if label not in bundle.labels]:
        _tell(f"No longer heard, without --keep: {', '.join(gone)}")
    passed = read_verdict(bundle).status == "passed"
    return {"bundle": str(out), "labels": bundle.labels, "passed": passed}, (
        f"Classes: {', '.join(bundle.labels[1:])}\nStart `earmuff cloud` with --model"
        f" {shlex.quote(str(out))}. Devices that run {parent.name} stay as they are."
    )


class Training:
    """Of a recipe, or of a folder of sounds. PyTorch is loaded only from here on."""

    def __init__(
        self, name: str, data: Sequence[Path], settings: Sequence[str], quick_audit: bool
    ) -> None:
        from earmuff_attacker.audit.protocol import FULL, QUICK
        from earmuff_training.own_sounds import with_own_sounds
        from earmuff_training.plugins import plugin
        from earmuff_training.recipe import load_recipe, named_recipes, parse_settings
        from earmuff_training.training import with_available_classes

        own = Path(name).is_dir()
        if own and name in {*named_recipes()} - {"own"}:  # which is only for a folder
            own = False
            _tell(f"Using the recipe {name}; for the folder, write ./{name}")
        asked = load_recipe("own" if own else name, parse_settings(settings))
        if own:
            asked, corpus = with_own_sounds(asked, Path(name), data)
        else:
            corpus = load_corpus(data)
        recipe = with_available_classes(asked, corpus)
        if dropped := [label for label in asked.data.classes if label not in recipe.data.classes]:
            _tell(f"Left out, for lack of clips: {', '.join(dropped)}")
        _tell(f"Classes: {', '.join(recipe.data.classes)}")
        self._recipe, self._corpus, self._data = recipe, corpus, data
        quick = quick_audit or plugin("encoders", recipe.network.encoder).slow
        self._size = QUICK if quick else FULL

    def train(self, out: Path, device: str) -> Outcome:
        from earmuff_attacker.calibration import calibrated
        from earmuff_training.forgetting import old_recalls
        from earmuff_training.recall import recall_table
        from earmuff_training.training import following, train_bundle

        recipe, corpus = self._recipe, self._corpus
        try:
            bundle = train_bundle(recipe, corpus, out, device)
            bundle = calibrated(bundle, corpus, recipe.calibration, self._size)
        except KeyboardInterrupt:
            _tell("Stopped. Run the same command again to go on from the last epoch.")
            raise
        parent = load_bundle(recipe.network.start_from) if recipe.network.start_from else None
        given = (following(parent, recipe) if parent else recipe).rules
        for name, rule in bundle.manifest.rules.items():
            if rule.threshold > given.get(name, Rule()).threshold:
                _tell(
                    f"Raised the threshold of {name} to {rule.threshold}, against errors and leaks"
                )
        recalls = {}
        if parent:
            recalls = old_recalls(parent, bundle, corpus)
            _tell(recall_table(recalls))
        _tell(f"Exported to {out}; loss curves are in {out / 'losses.png'}")
        result: dict[str, Any] = {"bundle": str(out), "labels": bundle.labels, "passed": None}
        result["recall"] = msgspec.to_builtins(recalls)
        return result, f"{out}: {audit_hint(out, self._data)}"

    def audit(self, out: Path) -> Outcome:
        from earmuff_attacker.audit.run import run_audit
        from earmuff_attacker.report.files import save_audit

        bundle = load_bundle(out)
        audit = run_audit(bundle, self._corpus, "val", self._size)
        _tell(f"Report: {save_audit(audit, bundle.path)}")
        text = summary(audit)
        if audit.passed:
            text += f"\n{use_hint(out)}"
        return {"passed": audit.passed, "headline": audit.headline}, text


def _tell(news: str) -> None:
    click.echo(news, err=True)
