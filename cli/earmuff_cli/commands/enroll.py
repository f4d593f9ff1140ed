import json
import shlex
import socket
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmuff.errors import EarmuffError
from earmuff_cli import cloud_options, options

if TYPE_CHECKING:
    from earmuff_cloud.store.database import Store
    from earmuff_protos.address import Address


@click.command("enroll")
@click.argument("name", required=False)
@click.option(
    "--cloud",
    default=socket.gethostname,
    metavar="HOST:PORT",
    callback=cloud_options.to_address,
    help="Where the device finds this cloud.  [default: this host's name, port 50051]",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the line to a file that only you can read, instead of printing it.",
)
@click.option("--viewer", is_flag=True, help="Make a password that reads events instead.")
@click.option("--list", "show_all", is_flag=True, help="Show who is enrolled.")
@cloud_options.store
@options.as_json
def command(
    name: str | None,
    cloud: "Address",
    out: Path | None,
    viewer: bool,
    show_all: bool,
    data_dir: Path,
    database: str | None,
    as_json: bool,
) -> None:
    """Print the one line that a device needs to reach this cloud securely.

    The line holds a credential. It is shown only once, and `earmuff revoke` ends it.
    """
    from earmuff_cloud.access.enrollment import enroll_device, enroll_viewer, revoke
    from earmuff_cloud.access.secret_files import write_secret
    from earmuff_cloud.store.credentials import any_enrolled
    from earmuff_cloud.store.database import open_store

    if show_all == (name is not None):
        raise EarmuffError("give a name, as in `earmuff enroll kitchen`, or --list")
    store = open_store(data_dir, database, create=not show_all)
    if name is None:
        return _show(store, as_json)
    if viewer:
        kind, secret = "password", enroll_viewer(store, name)
        hint = (
            f"Log in to the dashboard as '{name}' with this password, or use it as a token.\n"
            "From now on, reading events needs one. From its next start, the dashboard is HTTPS."
        )
    else:
        kind, secret = "enrollment", enroll_device(store, data_dir, name, cloud)
        listen = cloud if cloud.is_loopback else f"0.0.0.0:{cloud.port}"
        given = shlex.quote(out.name) if out else "FILE_OR_LINE"
        hint = (
            f"Keep it secret. On the device, which will connect to {cloud}:\n"
            f"  earmuff device --mic --enrollment {given}\n"
            "Here, unless the cloud already runs with TLS, restart it with its other options and:\n"
            f"  earmuff cloud --listen {listen}{' --login' * any_enrolled(store, 'viewer')}"
        )
    line = json.dumps({"name": name, kind: secret}) if as_json else secret
    if out is None:
        click.echo(line)
    else:
        try:
            write_secret(out, f"{line}\n".encode())
        except EarmuffError:
            revoke(store, name)  # nobody has the credential, so leave the name free
            raise
    click.echo(f"Enrolled '{name}' in {store.name}.\n{hint}", err=True)


def _show(store: "Store", as_json: bool) -> None:
    from earmuff_cloud.store.credentials import all_credentials
    from earmuff_cloud.times import iso

    for found in all_credentials(store):
        created, revoked = iso(found.created_us), bool(found.revoked)
        if as_json:
            row = {"name": found.name, "role": found.role, "created": created, "revoked": revoked}
            click.echo(json.dumps(row))
        else:
            state = "revoked" if revoked else "valid"
            click.echo(f"{created[:10]}  {found.role}  {state:7}  {found.name}")
