from pathlib import Path

import click

from earmuff_cli import options
from earmuff_experiments.comparison.variants import GROUPS


@click.command()
@options.data
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="comparison",
    show_default=True,
    help="For the table, the plot and the models. Run again to resume.",
)
@options.settings
@click.option(
    "--pairs",
    type=click.IntRange(100),
    default=2000,
    show_default=True,
    help="Windows with and without speech, for each attack.",
)
@click.option(
    "--seeds", type=click.IntRange(1), default=3, show_default=True, help="Runs of each variant."
)
@click.option(
    "--group",
    "groups",
    type=click.Choice(GROUPS, case_sensitive=False),
    multiple=True,
    default=GROUPS,
    help="Only these variants; repeat it for several.",
)
@options.as_json
def command(
    data: tuple[Path, ...],
    out: Path,
    settings: tuple[str, ...],
    pairs: int,
    seeds: int,
    groups: tuple[str, ...],
    as_json: bool,
) -> None:
    """Train each method alike, and set accuracy against leakage."""
    import json

    from earmuff_data.datasets.corpus import load_corpus
    from earmuff_experiments.comparison.study import compare
    from earmuff_training.recipe import parse_settings

    table = compare(load_corpus(data), out, parse_settings(settings), pairs, seeds, groups)
    click.echo("\n".join(map(json.dumps, table.records())) if as_json else table.markdown())
    click.echo(f"Plot: {out / 'methods.png'}, and beside it as PDF and CSV", err=True)
