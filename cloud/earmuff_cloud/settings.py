"""What `earmuff cloud` was asked for, and the limits that it holds devices to."""

from dataclasses import dataclass, field
from pathlib import Path

from earmuff_protos.address import Address

DEFAULT_HTTP = Address("127.0.0.1", 8480)

STORE_DEADLINE_SECONDS = 8
"""How long a call may wait for the database."""

MAX_STREAMS_PER_DEVICE = 16
MAX_WATCHERS = 100
MAX_WINDOWS_PER_SECOND = 5000
BURST_WINDOWS = 20_000
"""A stream that has sent this many windows above the rate is read more slowly."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    data_dir: Path
    listen: Address
    http: Address | None = None
    """None is DEFAULT_HTTP, or any free port if that one is taken."""
    database: str | None = field(default=None, repr=False)
    models: tuple[str, ...] = ()
    tls: bool | None = None
    """None turns it on off loopback, or once a device has been enrolled."""
    login: bool | None = None
    """None turns it on off loopback, or once a viewer has been enrolled."""
    host_names: tuple[str, ...] = ()
    web_certificate: Path | None = None
    retention_days: float | None = None
    max_streams: int = 10_000
    mqtt: str | None = field(default=None, repr=False)
    webhooks: tuple[str, ...] = field(default=(), repr=False)
    webhook_secret: str | None = field(default=None, repr=False)
