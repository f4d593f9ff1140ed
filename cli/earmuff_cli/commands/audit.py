import time
from pathlib import Path

import click

from earmuff_cli import options


@click.command()
@options.data
@options.model_or_encoder
@options.encoder
@options.degrade
@options.split
@click.option(
    "--also",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="More data, of which both val and test are audited, whatever --split says.",
)
@click.option("--quick", is_flag=True, help="A sixth of the audio, for tuning. It never passes.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where audit.json and audit.html go.  [default: your bundle; the cache for a shipped one]",
)
@click.option(
    "--control",
    default="undefended",
    show_default=True,
    help="A model with no defence, which the attackers must break.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="Picks the scenes.")
@click.option("--check", is_flag=True, help="Exit with status 1 unless the model passes.")
@options.as_json
def command(
    data: tuple[Path, ...],
    model: str | None,
    encoder: str | None,
    degrade: str | None,
    split: str,
    also: tuple[Path, ...],
    quick: bool,
    out: Path | None,
    control: str,
    seed: int,
    check: bool,
    as_json: bool,
) -> None:
    """Measure what fresh attackers learn about speech from a model's codes."""
    from earmuff.report.summary import summary
    from earmuff_attacker import api
    from earmuff_attacker.report.files import default_folder, encode_audit, save_audit
    from earmuff_data.outside import choose_model

    started, bundle = time.monotonic(), choose_model(model, encoder)
    audit = api.audit(
        data,
        model=bundle,
        split=split,
        also=also,
        degrade=degrade,
        quick=quick,
        control=control,
        seed=seed,
    )
    click.echo(encode_audit(audit) if as_json else summary(audit))
    page = save_audit(audit, out or default_folder(bundle, audit))
    click.echo(f"Took {time.monotonic() - started:.0f} s. Report: {page}", err=True)
    if check and not audit.passed:
        raise SystemExit(1)
