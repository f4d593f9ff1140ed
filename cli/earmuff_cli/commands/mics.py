import json
import sys

import click

from earmuff_cli import options


@click.command("mics")
@click.argument("name", default="default")
@click.option(
    "--seconds",
    type=click.FloatRange(0, 86_400),
    help="How long to show the level.  [default: until Ctrl-C on a terminal, else 0]",
)
@options.as_json
def command(name: str, seconds: float | None, as_json: bool) -> None:
    """List the microphones, and show the level of each channel of the default one, or of NAME."""
    from earmuff_device.sources.meter import watch_levels
    from earmuff_device.sources.microphone_names import choose_microphone, list_microphones

    microphones = list_microphones()
    for found in microphones:
        row = {"name": found.name, "sample_rate": found.sample_rate, "channels": found.channels}
        text = f"{'*' if found.is_default else ' '} {found}"
        click.echo(json.dumps(row | {"default": found.is_default}) if as_json else text)
    terminal = sys.stderr.isatty() and sys.stdout.isatty() and not as_json
    if seconds == 0 or (microphones and seconds is None and not terminal):
        return
    chosen = choose_microphone(name, microphones)
    loudest = [round(db, 1) for db in watch_levels(chosen, seconds, terminal)]
    if as_json:
        click.echo(json.dumps({"name": chosen.name, "loudest_dbfs": loudest}))
    else:
        click.echo(f"loudest on {chosen.name}, by channel: {', '.join(map(str, loudest))} dBFS")
