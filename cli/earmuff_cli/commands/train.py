import json
from pathlib import Path

import click

from earmuff_cli import options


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
    if (model or keep) and not classifier_only:
        raise click.UsageError(
            "--model and --keep go with --classifier-only; to fine-tune another bundle, give"
            " --set network.start_from=BUNDLE"
        )
    from earmuff_cli.training import Training, train_classifier

    if classifier_only:
        result, text = train_classifier(Path(recipe_or_folder), data, out, model or "open", keep)
    else:
        training = Training(recipe_or_folder, data, settings, quick_audit)
        result, text = training.train(out, device)
        if not no_audit:
            verdict, text = training.audit(out)
            result |= verdict
    click.echo(json.dumps(result) if as_json else text)
