import time
from pathlib import Path

import click

from earmuff_cli import options


@click.command()
@click.option("--model", required=True, help="The bundle's folder, into which bank.npz goes.")
@options.data
def command(model: str, data: tuple[Path, ...]) -> None:
    """Make the bank that `teach` needs, for a model that you trained."""
    from earmuff.bundle import BANK, SHIPPED, load_bundle
    from earmuff.errors import EarmuffError
    from earmuff_attacker.bank.making import make_bank
    from earmuff_data.datasets.corpus import load_corpus
    from earmuff_training.teaching.audit import hours
    from earmuff_training.teaching.bank import encode_bank

    started, bundle = time.monotonic(), load_bundle(model)
    if bundle.path.is_relative_to(SHIPPED.resolve()):
        raise EarmuffError(f"{model}: is one of earmuff's own bundles; give a copy of its folder")
    bank = make_bank(bundle, load_corpus(data))
    size = (bundle.path / BANK).write_bytes(encode_bank(bank, bundle))
    played = hours(sum(len(passage.scores) for passage in bank.passages))
    click.echo(f"{bundle.path / BANK}: {played:.1f} hours of scenes in {size / 1e6:.2f} MB")
    click.echo(f"Took {time.monotonic() - started:.0f} s.", err=True)
