"""HOST:PORT, and whether plain text may go there."""

import ipaddress
import re
from typing import NamedTuple

DEFAULT_PORT = 50051

_ADDRESS = re.compile(r"(?:\[(?P<v6>[\w:.%]+)\]|(?P<host>[\w.-]+))(?::(?P<port>[0-9]{1,5}))?")


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        """Names are not resolved, since their answer can change: only `localhost` counts."""
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def target(self) -> str:
        """For a gRPC channel, which would take a host named `unix` for a scheme."""
        return f"dns:///{self}"


def parse_address(text: str, default_port: int = DEFAULT_PORT) -> Address:
    """Read HOST, HOST:PORT or [IPV6]:PORT, or raise ValueError."""
    match = _ADDRESS.fullmatch(text.strip())
    if not match or int(match["port"] or 0) > 65535:
        raise ValueError(f"expected HOST:PORT, such as 127.0.0.1:{default_port}, but got {text!r}")
    return Address((match["v6"] or match["host"]).lower(), int(match["port"] or default_port))
