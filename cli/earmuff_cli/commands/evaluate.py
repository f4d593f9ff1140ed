from pathlib import Path

import click

from earmuff_cli import options


@click.command()
@options.data
@options.model_or_encoder
@options.encoder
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
    model: str | None,
    encoder: str | None,
    degrade: str | None,
    split: str | None,
    seeds: int | None,
    quick: bool,
    peer: Path | None,
    as_json: bool,
) -> None:
    """Measure how well a model hears labelled sounds, and how often it raises false events."""
    import msgspec

    from earmuff_evaluation.api import evaluate
    from earmuff_evaluation.report import print_evaluation

    result = evaluate(
        data,
        model=model,
        encoder=encoder,
        split=split,
        degrade=degrade,
        seeds=seeds,
        quick=quick,
        peer=peer,
    )
    if as_json:
        click.echo(msgspec.json.encode(result))
    else:
        print_evaluation(result)
