from typing import TYPE_CHECKING

import click

from earmuff_cli import options

if TYPE_CHECKING:
    from earmuff.pipeline.degradation import Method


@click.command()
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT")
@click.option(
    "--preset",
    type=click.Choice(["none", "low", "high", "full"], case_sensitive=False),
    help="The levels of Liang et al.: 30% replaced (low), 70% (high), 70% and shuffled (full).",
)
@click.option(
    "--method",
    type=click.Choice(["drop", "clone", "replace", "shuffle", "none"], case_sensitive=False),
    help="[default: replace]",
)
@click.option("--delta", type=float, help="The share to drop, clone or replace.  [default: 0.7]")
@click.option("--frame-ms", type=float, help="The length of a frame.  [default: 60]")
@click.option(
    "--pool-frames", type=int, help="K: how far away a replacement may be.  [default: 50]"
)
@click.option(
    "--block-frames", type=int, help="Shuffle in blocks of this many.  [default: the whole file]"
)
@click.option("--seed", type=click.IntRange(0), help="Anyone who knows it can undo a shuffle.")
@options.channel
@options.raw
def command(
    source: str,
    target: str,
    preset: str | None,
    method: "Method | None",
    seed: int | None,
    channel: int | None,
    raw: str | None,
    **settings: float | None,
) -> None:
    """Write a degraded copy of a recording, to listen to.

    OUT is mono, at the rate of IN, in the format that its name ends in. Either may be -.
    """
    from earmuff.audio.degraded import choose_steps, degrade_file
    from earmuff.audio.pcm import Pcm

    steps = choose_steps(preset, method, **settings)
    degrade_file(source, target, steps, seed, channel, Pcm.parse(raw) if raw else None)
    click.echo(f"{click.format_filename(target)}: {', then '.join(map(str, steps))}", err=True)
