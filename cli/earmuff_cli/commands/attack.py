import json
from dataclasses import asdict
from pathlib import Path

import click

from earmuff_cli import options

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_seed = click.option("--seed", type=click.IntRange(0, 2**32), default=0, help="For a repeat run.")


@click.group()
def command() -> None:
    """Attack your own device and cloud, to see what the traffic gives away."""


@command.command()
@click.option(
    "--listen",
    metavar="HOST:PORT",
    default="127.0.0.1:50052",
    show_default=True,
    help="Point the device's --cloud here. Loopback only.",
)
@click.option(
    "--cloud",
    metavar="HOST:PORT",
    default="127.0.0.1:50051",
    show_default=True,
    help="The real cloud. Loopback only.",
)
@click.option(
    "--record",
    type=click.Path(dir_okay=False, path_type=Path),
    default="capture.jsonl",
    show_default=True,
    help="A new file for the traffic.",
)
@click.option(
    "--keys",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The --data-dir of a cloud that uses TLS. Only its operator can intercept it.",
)
@options.as_json
def proxy(listen: str, cloud: str, record: Path, keys: Path | None, as_json: bool) -> None:
    """Pass a device's stream to its cloud unchanged, and record it, until Ctrl-C."""
    from earmuff_attacker.intercept.proxy import run_proxy

    def started(address: object) -> None:
        line = {"listen": str(address), "cloud": cloud, "tls": keys is not None}
        click.echo(json.dumps(line) if as_json else f"Point the device at {address}")

    messages = run_proxy(listen, cloud, record, keys, started)
    click.echo(f"Recorded {messages} messages in {record}", err=True)


@command.command()
@click.argument("capture", type=_FILE)
@click.option(
    "--speech",
    type=_FILE,
    required=True,
    help="A CSV of start, end and speaker, in seconds from the capture's first window.",
)
@click.option("--device", help="Which device, if the capture holds several.")
@_seed
@options.as_json
def train(capture: Path, speech: Path, device: str | None, seed: int, as_json: bool) -> None:
    """Train a fresh speech detector on a capture, and score it on unseen speakers."""
    from earmuff_attacker.intercept.train import eavesdrop, read_traffic
    from earmuff_attacker.intercept.turns import read_turns

    score, _ = eavesdrop(read_traffic(capture, device), read_turns(speech), seed)
    text = (
        f"{score.windows} windows and {score.speakers} speakers, each held out in turn\n"
        f"accuracy  {score.accuracy:.3f}  (always guessing the same: {score.baseline:.3f})\n"
        f"recall    {score.recall:.3f}\n"
        f"AUC       {score.auc:.3f}  ({score.auc_low:.3f} to {score.auc_high:.3f}; 0.5 is chance)"
    )
    click.echo(json.dumps(asdict(score)) if as_json else text)


@command.command()
@options.data
@click.option(
    "--model",
    "models",
    multiple=True,
    default=("undefended", "adversarial", "open", "home"),
    show_default=True,
    help="A shipped bundle's name, or a folder; repeat it for several.",
)
@click.option(
    "--minutes",
    type=click.IntRange(2, 120),
    default=20,
    show_default=True,
    help="The scene's length. It is played fast.",
)
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the scene, its speech times and the capture in this new folder.",
)
@_seed
@options.as_json
def demo(
    data: tuple[Path, ...],
    models: tuple[str, ...],
    minutes: int,
    keep: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """Play one scene through each model, a proxy and a cloud, and show what the attacker saw.

    The scene is synthetic, unless --data gives recordings.
    """
    from earmuff_experiments.attack_demo.run import run_demo
    from earmuff_experiments.attack_demo.timeline import json_lines, print_timeline

    scene, outcomes = run_demo(data, models, minutes, seed, keep)
    if as_json:
        click.echo(json_lines(scene, outcomes, not data))
    else:
        print_timeline(scene, outcomes, not data)
