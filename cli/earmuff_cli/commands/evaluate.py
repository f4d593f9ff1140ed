from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmuff_cli import options

if TYPE_CHECKING:
    from earmuff.pipeline.degradation import Method


@click.command()
@options.data
@options.model
@options.degrade
@click.option(
    "--split",
    type=click.Choice(["val", "test", "all"], case_sensitive=False),
    help="[default: val, and all of your own folder if the model has not learnt from it]",
)
@click.option(
    "--seeds",
    type=click.IntRange(1, 100),
    help="How often each clip is played, with new noise, speech and degradation."
    "  [default: 5, or 1 with --quick]",
)
@click.option("--quick", is_flag=True, help="Only alone, under speech and in measured rooms.")
@click.option(
    "--peer",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="YAMNet's .tflite file, to play it the same scenes.",
)
@options.as_json
def command(
    data: tuple[Path, ...],
    model: str,
    degrade: "Method | None",
    split: str | None,
    seeds: int | None,
    quick: bool,
    peer: Path | None,
    as_json: bool,
) -> None:
    """Measure how well a model hears labelled sounds, and how often it raises false events."""
    import msgspec

    from earmuff.bundle import load_bundle
    from earmuff_data.datasets.corpus import load_corpus
    from earmuff_evaluation.evaluation import evaluate
    from earmuff_evaluation.report import print_evaluation

    seeds = seeds or (1 if quick else 5)
    result = evaluate(load_bundle(model), load_corpus(data), split, degrade, seeds, quick, peer)
    if as_json:
        click.echo(msgspec.json.encode(result))
    else:
        print_evaluation(result)
