"""Binds ports, and says clearly why one cannot be had."""

import errno
import os
import socket

import structlog

from earmuff.errors import EarmuffError
from earmuff_cloud.settings import DEFAULT_HTTP
from earmuff_protos.address import Address

log = structlog.get_logger()


def bind(address: Address, option: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        return socket.create_server(address, family=family)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        if number == errno.EADDRINUSE:
            raise in_use(address, option) from error
        cause = os.strerror(number) if number > 0 else "unknown host"
        raise EarmuffError(
            f"cannot listen on {address}: {cause}; give {option} an address of this machine"
        ) from error


def in_use(address: Address, option: str) -> EarmuffError:
    return EarmuffError(
        f"{address} is already in use, perhaps by another earmuff cloud;"
        f" stop it, or give {option} another port"
    )


def bind_http(address: Address | None) -> socket.socket:
    """A port that the user did not choose is no reason to fail."""
    if address is None:
        try:
            return bind(DEFAULT_HTTP, "--http")
        except EarmuffError:
            log.warning("the dashboard's usual port is taken", port=DEFAULT_HTTP.port)
    return bind(address or DEFAULT_HTTP._replace(port=0), "--http")
