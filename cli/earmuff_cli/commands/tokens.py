from pathlib import Path

import click

from earmuff_cli import options


@click.command()
@options.model
@options.data
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), required=True, help="A new folder."
)
@click.option(
    "--tokens",
    type=click.IntRange(2, 256),
    default=256,
    show_default=True,
    help="The most, with the null one. There is at most one for each label of the model's data.",
)
def command(model: str, data: tuple[Path, ...], out: Path, tokens: int) -> None:
    """Make a model like `open`, whose cloud classifies, from a private one."""
    from earmuff.bundle import load_bundle
    from earmuff.pipeline.classifier import code_names
    from earmuff_cli.hints import audit_hint
    from earmuff_data.datasets.corpus import load_corpus
    from earmuff_training.cloud_models.token_bundle import make_token_bundle

    parent = load_bundle(model)
    bundle = make_token_bundle(parent, load_corpus(data), out, tokens)
    if lacking := [label for label in parent.labels if label not in bundle.labels]:
        click.echo(f"Left out, for lack of clips that it hears: {', '.join(lacking)}", err=True)
    click.echo(f"{out}: {len(code_names(bundle))} tokens, {audit_hint(out, data)}")
