import json
import shlex
from pathlib import Path
from typing import Any

import click

from earmuff_cli import options

Outcome = tuple[dict[str, Any], str]
"""For --json, and as text."""


@click.command()
@click.argument("recipe_or_folder")
@options.data
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The bundle's folder. Run the same command again to resume.",
)
@options.settings
@click.option(
    "--device", default="auto", show_default=True, help="Where PyTorch computes: cpu, cuda, cuda:1."
)
@click.option("--quick-audit", is_flag=True, help="A small audit, for tuning. It never passes.")
@click.option("--no-audit", is_flag=True, help="Leave the audit to `earmuff audit`.")
@click.option(
    "--classifier-only",
    is_flag=True,
    help="Fit only the cloud's classifier, to the folder's classes. Devices need no change.",
)
@click.option("--model", help="With --classifier-only, the encoder's bundle.  [default: open]")
@click.option("--keep", is_flag=True, help="With --classifier-only, keep the model's classes too.")
@options.as_json
def command(
    recipe_or_folder: str,
    data: tuple[Path, ...],
    out: Path,
    settings: tuple[str, ...],
    device: str,
    quick_audit: bool,
    no_audit: bool,
    classifier_only: bool,
    model: str | None,
    keep: bool,
    as_json: bool,
) -> None:
    """Train a model, export it and audit it.

    Give a recipe (home, undefended, adversarial, rdal, rdal_mask, thesis, esc50, or a TOML file),
    or a folder of your own sounds with one subfolder per class, to add them to `home`.
    """
    if classifier_only and settings:
        raise click.UsageError("--classifier-only has no recipe; leave out --set")
    if classifier_only:
        result, text = _classifier(Path(recipe_or_folder), data, out, model or "open", keep)
    elif model or keep:
        raise click.UsageError(
            "--model and --keep go with --classifier-only; to fine-tune another bundle, give"
            " --set network.start_from=BUNDLE"
        )
    else:
        result, text = _all(recipe_or_folder, data, out, settings, device, quick_audit, no_audit)
    click.echo(json.dumps(result) if as_json else text)


def _classifier(folder: Path, data: tuple[Path, ...], out: Path, model: str, keep: bool) -> Outcome:
    from earmuff.bundle import load_bundle
    from earmuff.verdict import read_verdict
    from earmuff_data.datasets.corpus import Corpus, load_corpus
    from earmuff_training.cloud_models.bundles import with_new_classifier

    parent, others = load_bundle(model), load_corpus(data) if data else Corpus((), ())
    bundle = with_new_classifier(parent, load_corpus([folder]), others, out, keep)
    if gone := [label for label in parent.labels if label not in bundle.labels]:
        click.echo(f"No longer heard, without --keep: {', '.join(gone)}", err=True)
    passed = read_verdict(bundle).status == "passed"
    return {"bundle": str(out), "labels": bundle.labels, "passed": passed}, (
        f"Classes: {', '.join(bundle.labels[1:])}\nStart `earmuff cloud` with --model"
        f" {shlex.quote(str(out))}. Devices that run {parent.name} stay as they are."
    )


def _all(
    recipe_or_folder: str,
    data: tuple[Path, ...],
    out: Path,
    settings: tuple[str, ...],
    device: str,
    quick_audit: bool,
    no_audit: bool,
) -> Outcome:
    import msgspec

    from earmuff.bundle import load_bundle
    from earmuff.pipeline.gate import Rule
    from earmuff.report.summary import summary
    from earmuff_attacker.audit.protocol import FULL, QUICK
    from earmuff_attacker.audit.run import run_audit
    from earmuff_attacker.calibration import calibrated
    from earmuff_attacker.report.files import save_audit
    from earmuff_data.datasets.corpus import load_corpus
    from earmuff_training.forgetting import old_recalls
    from earmuff_training.own_sounds import with_own_sounds
    from earmuff_training.plugins import plugin
    from earmuff_training.recall import recall_table
    from earmuff_training.recipe import load_recipe, named_recipes, parse_settings
    from earmuff_training.training import following, train_bundle, with_available_classes

    own = Path(recipe_or_folder).is_dir()
    if own and recipe_or_folder in {*named_recipes()} - {"own"}:  # which is only for a folder
        own, name = False, recipe_or_folder
        click.echo(f"Using the recipe {name}; for the folder, write ./{name}", err=True)
    asked = load_recipe("own" if own else recipe_or_folder, parse_settings(settings))
    if own:
        asked, corpus = with_own_sounds(asked, Path(recipe_or_folder), data)
    else:
        corpus = load_corpus(data)
    recipe = with_available_classes(asked, corpus)
    if dropped := [name for name in asked.data.classes if name not in recipe.data.classes]:
        click.echo(f"Left out, for lack of clips: {', '.join(dropped)}", err=True)
    click.echo(f"Classes: {', '.join(recipe.data.classes)}", err=True)
    size = QUICK if quick_audit or plugin("encoders", recipe.network.encoder).slow else FULL
    try:
        bundle = train_bundle(recipe, corpus, out, device)
        bundle = calibrated(bundle, corpus, recipe.calibration, size)
    except KeyboardInterrupt:
        click.echo("Stopped. Run the same command again to go on from the last epoch.", err=True)
        raise
    parent = recipe.network.start_from
    given = (following(load_bundle(parent), recipe) if parent else recipe).rules
    for name, rule in bundle.manifest.rules.items():
        if rule.threshold > given.get(name, Rule()).threshold:
            click.echo(
                f"Raised the threshold of {name} to {rule.threshold}, against errors and leaks",
                err=True,
            )
    recalls = {}
    if parent:
        recalls = old_recalls(load_bundle(parent), bundle, corpus)
        click.echo(recall_table(recalls), err=True)
    click.echo(f"Exported to {out}; loss curves are in {out / 'losses.png'}", err=True)
    result: dict[str, Any] = {"bundle": str(out), "labels": bundle.labels, "passed": None}
    result["recall"] = msgspec.to_builtins(recalls)
    later = ["earmuff", "audit", "--model", str(out), *(f"--data={path}" for path in data)]
    text = f"{out}: not audited yet; run: {shlex.join(later)}"
    if not no_audit:
        audit = run_audit(bundle, corpus, "val", size)
        click.echo(f"Report: {save_audit(audit, bundle.path)}", err=True)
        result |= {"passed": audit.passed, "headline": audit.headline}
        text = summary(audit)
        if audit.passed:
            text += f"\nTo use it, start `earmuff device` with --model {shlex.quote(str(out))}"
    return result, text
