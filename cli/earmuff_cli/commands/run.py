import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from earmuff_cli.commands import cloud, device
from earmuff_cli.config import config
from earmuff_cli.sources import Options, choose_sources, hide_urls, to_settings

if TYPE_CHECKING:
    from earmuff_protos.address import Address

_NOT_THE_DEVICES = {"file", "more_files", "fast", "raw", "cloud", "patience", "as_json", "config"}
_NOT_THE_CLOUDS = {"models", "log_level", "as_json", "config"}
_DEVICES = [option for option in device.command.params if option.name not in _NOT_THE_DEVICES]
_CLOUDS = [option for option in cloud.command.params if option.name not in _NOT_THE_CLOUDS]


@click.command(
    "run", params=[*_DEVICES, *_CLOUDS], context_settings={"auto_envvar_prefix": "EARMUFF_DEVICE"}
)
@click.option(
    "--cloud-model",
    multiple=True,
    type=click.Path(readable=False),
    envvar="EARMUFF_CLOUD_MODEL",
    help="A bundle that only devices elsewhere use.",
)
@config("device", also="cloud")
def command(**chosen: Any) -> None:
    """Start the cloud, its dashboard and the devices together, for a home with one machine."""
    hide_urls()
    from earmuff_device.service import start_logging
    from earmuff_device.settings import check_sources
    from earmuff_device.supervisor import run_sources
    from earmuff_device.tasks import leave
    from earmuff_protos.address import parse_address

    start_logging(chosen["log_level"])
    sources = choose_sources(chosen)
    check_sources(unlinked := to_settings(sources))
    models = dict.fromkeys([*chosen["cloud_model"], *(source["model"] for source in sources)])
    signals: list[int] = []
    with _cloud(chosen, [f"--model={model}" for model in models], signals) as (process, started):
        click.echo(f"dashboard  {started['http']}\nstore      {started['store']}")
        listen = parse_address(started["listen"])
        address = listen._replace(host="localhost") if listen.host in ("0.0.0.0", "::") else listen
        for source, settings in zip(sources, unlinked, strict=True):
            source["cloud"] = str(address)
            if started["tls"] and not source["enrollment"]:
                source["enrollment"] = _enrollment(chosen, settings.link.name, address)
        status = run_sources(to_settings(sources), lambda *_: None, signals)
    leave(status or int(process.returncode != 0))


@contextmanager
def _cloud(
    chosen: Options, arguments: list[str], signals: list[int]
) -> Iterator[tuple[subprocess.Popen, Options]]:
    """A process of its own, so that no audio is in the memory of one that serves the network."""
    given, environment = click.get_current_context().get_parameter_source, dict(os.environ)
    for option in _CLOUDS:  # not as arguments, which other users can read
        name = str(option.name)
        variable = str(option.envvar or f"EARMUFF_CLOUD_{name.upper()}")
        value = " ".join(chosen[name]) if option.multiple else str(chosen[name])
        if given(name) == ParameterSource.COMMANDLINE:
            environment[variable] = value
        elif given(name) == ParameterSource.DEFAULT_MAP:
            environment.setdefault(variable, value)
    level = "warning" if chosen["log_level"] == "info" else chosen["log_level"]
    command = [
        sys.executable,
        "-Pm",
        "earmuff_cli.attached",
        "cloud",
        "--json",
        "--log-level",
        level,
    ]

    def stop_with_cloud() -> None:
        process.wait()
        if not signals:
            click.echo(f"Error: the cloud has ended with status {process.returncode}", err=True)
            signals.append(signal.SIGTERM)

    with subprocess.Popen(
        [*command, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        start_new_session=True,  # Ctrl-C is for the devices, which have windows to deliver first
    ) as process:
        if not (line := process.stdout and process.stdout.readline()):
            sys.exit(1)  # it has said why
        threading.Thread(target=stop_with_cloud, daemon=True).start()
        try:
            yield process, json.loads(line)
        finally:
            signals.append(signal.SIGTERM)  # so that the cloud's end is no surprise


def _enrollment(chosen: Options, name: str, address: "Address") -> str:
    """A cloud with TLS wants a credential from this machine too. It is made once, and kept."""
    from earmuff_cloud.access.enrollment import enroll_device
    from earmuff_cloud.access.secret_files import write_secret
    from earmuff_cloud.store.database import open_store

    path = chosen["data_dir"] / f"enrollment-{name}"
    if not path.exists():
        store = open_store(chosen["data_dir"], chosen["database"])
        write_secret(path, enroll_device(store, chosen["data_dir"], name, address).encode())
        store.close()
    return str(path)
