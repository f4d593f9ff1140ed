import json
import sys
from pathlib import Path

import click

from earmuff_cli import cloud_options, options


@click.command("alert-test")
@cloud_options.store
@options.as_json
def command(data_dir: Path, database: str | None, as_json: bool) -> None:
    """Have the running cloud send a marked test event to its broker and every webhook.

    The event is not stored, and turns no sensor on. The exit status is 1 if any receiver fails.
    """
    from earmuff_cloud.alerts.trial import send_test
    from earmuff_cloud.store.database import open_store

    failed = False
    for result in send_test(open_store(data_dir, database, create=False)):
        line = f"{result['name']}: {result['failure'] or 'delivered'}"
        click.echo(json.dumps(result) if as_json else line)
        failed |= result["failure"] is not None
    sys.exit(int(failed))
