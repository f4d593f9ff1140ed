import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earmuff_cli import cloud_options
from earmuff_cli.config import config

if TYPE_CHECKING:
    from earmuff_cloud.service import Started
    from earmuff_cloud.settings import Settings


@click.command("cloud", context_settings={"auto_envvar_prefix": "EARMUFF_CLOUD"})
@click.option(
    "--listen",
    default="127.0.0.1:50051",
    show_default=True,
    metavar="HOST:PORT",
    callback=cloud_options.to_address,
    help="Where devices connect. Port 0 takes a free one.",
)
@click.option(
    "--http",
    metavar="HOST:PORT",
    callback=cloud_options.to_address,
    help="The dashboard, API and metrics.  [default: 127.0.0.1:8480, or a free port]",
)
@cloud_options.data_dir
@cloud_options.database
@click.option(
    "--model",
    "models",
    multiple=True,
    envvar="EARMUFF_CLOUD_MODEL",
    type=click.Path(readable=False),
    help="A bundle to serve beside the shipped ones; repeat it for several.",
)
@click.option(
    "--tls/--no-tls",
    default=None,
    help="Devices need TLS and a credential.  [default: off loopback, or once one is enrolled]",
)
@click.option(
    "--login/--no-login",
    default=None,
    help="Reading events needs a password.  [default: off loopback, or once a viewer is enrolled]",
)
@click.option(
    "--host-name",
    "host_names",
    multiple=True,
    envvar="EARMUFF_CLOUD_HOST_NAME",
    metavar="NAME",
    help="A further name or address, for the cloud's certificate and its dashboard.",
)
@click.option(
    "--web-certificate",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Your own certificate and key for the dashboard, in one PEM file. Implies --login.",
)
@click.option(
    "--retention-days",
    type=click.FloatRange(max=36_500),
    metavar="DAYS",
    help="Delete older events.  [default: keep all]",
)
@click.option("--max-streams", type=click.IntRange(1), default=10_000, show_default=True)
@click.option("--mqtt", metavar="URL", help="Publish to mqtt://USER:PASSWORD@HOST or mqtts://.")
@click.option(
    "--webhook",
    "webhooks",
    multiple=True,
    envvar="EARMUFF_CLOUD_WEBHOOK",
    metavar="URL",
    help="Post each event here; repeat it for several.",
)
@click.option(
    "--webhook-secret",
    metavar="SECRET",
    help="Signs the posts.  [default: webhook-secret in the data folder]",
)
@click.option(
    "--log-level",
    type=click.Choice(["info", "warning", "error"], case_sensitive=False),
    default="info",
    show_default=True,
)
@click.option(
    "--json",
    "as_json",
    is_flag=True,
    envvar="EARMUFF_CLOUD_JSON",
    help="Print the addresses, and log, as JSON Lines.",
)
@config("cloud")
def command(log_level: str, as_json: bool, **chosen: Any) -> None:
    """Classify devices' codes, and store, show and announce the events.

    Every option can also be set in the environment, as in EARMUFF_CLOUD_MQTT=mqtt://broker.
    """
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # its own lines would break the log's format
    from earmuff_cloud.logs import configure_logs
    from earmuff_cloud.service import run_cloud
    from earmuff_cloud.settings import Settings

    def announce(started: "Started") -> None:
        click.echo(json.dumps(started._asdict()) if as_json else _describe(started, settings))

    settings = Settings(**chosen)
    configure_logs(log_level, as_json)
    run_cloud(settings, announce)


def _describe(started: "Started", settings: "Settings") -> str:
    link = "TLS, enrolled devices only" if started.tls else "plain text, this machine only"
    login = "  (log in as an enrolled --viewer)" if started.login else ""
    days = settings.retention_days
    alerts = ["MQTT"] * bool(settings.mqtt) + ["webhook"] * len(settings.webhooks)
    return (
        f"devices    {started.listen}  ({link})\n"
        f"dashboard  {started.http}{login}\n"
        f"store      {started.store}  (keeps {f'{days:g} days' if days else 'all events'})\n"
        f"models     {', '.join(started.models)}\n"
        f"alerts     {', '.join(alerts) or 'none'}"
    )
