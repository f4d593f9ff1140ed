from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import click

from earmuff.errors import EarmuffError
from earmuff_cli import options

_COUNT = click.IntRange(1)
_out = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="For tables, plots and finished runs.  [default: reproduction/PAPER]",
)
_quick = click.option(
    "--quick", is_flag=True, help="Try every step on a few clips. The figures mean nothing."
)


@click.group()
def command() -> None:
    """Run a paper's experiments, and set its figures beside ours.

    Run the same command again to go on after an interruption.
    """


@command.command()
@options.data
@_out
@click.option("--seeds", type=_COUNT, help="Runs of each method.  [default: 10]")
@click.option("--epochs", type=_COUNT, help="The most for an adversarial run.  [default: 5000]")
@click.option("--plain-epochs", type=_COUNT, help="For baseline and private.  [default: 80]")
@click.option(
    "--clips", type=click.IntRange(4), help="The most of a class, in test and outside it."
)
@click.option("--recipe", help='A TOML file with base = "thesis", to change its settings.')
@_quick
@options.as_json
def thesis(**given: Any) -> None:
    """Tran 2023: an embedding trained against a speech discriminator."""
    from earmuff_experiments.papers.tran import reproduce

    _run("thesis", reproduce, **given)


@command.command()
@options.data
@_out
@click.option(
    "--table",
    "tables",
    type=click.Choice(["1", "3", "4", "5", "leaks"], case_sensitive=False),
    multiple=True,
    help="Only this table; repeat it for several.",
)
@click.option(
    "--recogniser",
    "recognisers",
    multiple=True,
    help="For Table 1, a Hugging Face name or a folder; repeat it for several."
    "  [default: whisper-base and wav2vec2-base-960h]",
)
@click.option("--utterances", type=_COUNT, help="The most for Table 1.  [default: 100]")
@click.option("--extractor", help="For Table 5, a ResNet.  [default: microsoft/resnet-18]")
@click.option("--repeats", type=_COUNT, help="Passes over the five folds.  [default: 1]")
@click.option("--epochs", type=_COUNT, help="For each network.  [default: 30]")
@click.option("--epoch-frames", type=_COUNT, help="Frames drawn for an epoch.  [default: all]")
@click.option("--clips", type=click.IntRange(5), help="The most of a class.  [default: all]")
@options.model
@_quick
@options.as_json
def degradation(**given: Any) -> None:
    """Liang et al. 2020: what degrading frames does to speech and to sounds."""
    if not all(map(find_spec, ("transformers", "jiwer"))):
        raise EarmuffError(
            "this paper needs transformers and jiwer, which come with the reproduce extra;"
            " in earmuff's source folder, run: pip install -e '.[reproduce]'"
        )
    from earmuff_experiments.papers.liang import reproduce

    _run("degradation", reproduce, **given)


def _run(
    name: str,
    paper: ModuleType,
    data: tuple[Path, ...],
    out: Path | None,
    quick: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """`settings` are fields of the paper's `Plan`; those not given keep its defaults."""
    import dataclasses
    import json

    from earmuff_data.datasets.corpus import load_corpus
    from earmuff_experiments.papers.journal import Journal

    given = {field: value for field, value in settings.items() if value}
    plan = dataclasses.replace(paper.QUICK if quick else paper.Plan(), **given)
    corpus = load_corpus(data)
    out = out or Path("reproduction", f"{name}-quick" if quick else name)
    out.mkdir(parents=True, exist_ok=True)
    journal = Journal(out / "runs")
    for table in paper.reproduce(corpus, plan, journal, out):
        (out / f"table-{table.name}.md").write_text(table.markdown(), "utf-8")
        click.echo("\n".join(map(json.dumps, table.records())) if as_json else table.markdown())
    minutes = journal.cpu_seconds / 60
    click.echo(
        f"Tables and plots are in {out}. Their runs took {minutes:.1f} CPU minutes.", err=True
    )
