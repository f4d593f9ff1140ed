import json
from pathlib import Path

import click

from earmuff_cli import options

_SPLITS = ("train", "val", "test")


@click.group()
def command() -> None:
    """Download datasets, and see how earmuff reads yours."""


@command.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.option(
    "--to",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for datasets.  [default: the one that is read when there is no --data]",
)
@click.option("--mirror", metavar="URL", help="A server that has the same files under this URL.")
def fetch(names: tuple[str, ...], to: Path | None, mirror: str | None) -> None:
    """Download, check and unpack datasets. Run it again to resume.

    \b
    NAME is one of:
      starter                      esc50 and librispeech-dev-clean: enough to train and audit
      librispeech                  both parts of it
      esc50, fsd50k, librispeech-dev-clean, librispeech-train-clean-100
    """
    from earmuff_data.datasets import archives, downloads
    from earmuff_data.datasets.catalogue import data_credits
    from earmuff_data.datasets.corpus import fetch_folder

    for name in archives.resolve_names(names):
        download, target = archives.DOWNLOADS[name], (to or fetch_folder()) / name
        click.echo(f"{name}, {download.size}. {data_credits([download.dataset])[0]}", err=True)
        downloads.fetch(download, target, mirror)
        click.echo(target)


@command.command()
@options.data
@click.option("--clips", is_flag=True, help="List every clip, as JSON Lines.")
@options.as_json
def show(data: tuple[Path, ...], clips: bool, as_json: bool) -> None:
    """Count the clips of each label in each split."""
    from collections import Counter, defaultdict

    from earmuff.text.tables import table
    from earmuff_data.datasets.corpus import load_corpus

    corpus = load_corpus(data)
    if clips:
        for clip in corpus.events + corpus.speech:
            click.echo(json.dumps(vars(clip), default=str))
        return
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for event in corpus.events:
        counts[event.dataset, event.label][event.split] += 1
    for utterance in corpus.speech:
        counts[utterance.dataset, "speech"][utterance.split] += 1
    rows = [
        {"dataset": dataset, "label": label, **{split: count[split] for split in _SPLITS}}
        for (dataset, label), count in sorted(counts.items())
    ]
    click.echo("\n".join(map(json.dumps, rows)) if as_json else table(rows))
