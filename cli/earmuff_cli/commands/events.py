import sys
from pathlib import Path

import click

from earmuff.errors import EarmuffError
from earmuff_cli import cloud_options, options

TABLE_ROWS = 50


@click.command("events")
@cloud_options.store
@click.option("--device", multiple=True, help="Only this device; repeat it for several.")
@click.option("--label", multiple=True, help="Only this class; repeat it for several.")
@click.option("--since", metavar="TIME", help="2027-01-31, 2027-01-31T18:00Z, or 90m, 12h, 7d ago.")
@click.option("--until", metavar="TIME", help="Only events that start before then.")
@click.option(
    "--limit",
    type=click.IntRange(0, 10**6),
    help=f"Only the latest so many.  [default: all; in a table without --since, {TABLE_ROWS}]",
)
@click.option("-f", "--follow", is_flag=True, help="Then print each new event as it starts.")
@options.as_json
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def command(
    data_dir: Path,
    database: str | None,
    device: tuple[str, ...],
    label: tuple[str, ...],
    since: str | None,
    until: str | None,
    limit: int | None,
    follow: bool,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Print stored events, oldest first. The cloud need not be running."""
    from earmuff.text.names import plain_name
    from earmuff_cloud.readers import export
    from earmuff_cloud.readers.listing import list_events
    from earmuff_cloud.store.database import open_store
    from earmuff_cloud.store.events import Filter, latest
    from earmuff_cloud.times import parse_time

    if as_json and as_csv:
        raise EarmuffError("--json and --csv are two formats; give one")
    if not "".join(device + label).isprintable():
        raise EarmuffError(
            "--device and --label take printable text; check the terminal's encoding"
        )
    since_us, until_us = (None if text is None else parse_time(text) for text in (since, until))
    wanted = Filter(
        device, tuple(dict.fromkeys([*label, *map(plain_name, label)])), since_us, until_us
    )
    store = open_store(data_dir, database, create=False)
    render = export.json_lines if as_json else export.csv_text if as_csv else export.table_lines
    note = None
    if render is export.table_lines and limit is None:
        found = len(latest(store, wanted, TABLE_ROWS + 1))
        if not found and not follow:
            note = "No events match." if latest(store, Filter(), 1) else "No events yet."
        elif found > TABLE_ROWS and since is None:
            limit, note = TABLE_ROWS, f"The latest {TABLE_ROWS}; for more, give --limit or --since."
    for text in render(list_events(store, wanted, limit, follow)):
        sys.stdout.write(text)
        sys.stdout.flush()
    if note:
        click.echo(note, err=True)
