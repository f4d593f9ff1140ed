"""The metadata that opens a call, and the names that it may carry."""

import unicodedata
from typing import Literal, get_args

DEVICE = "earmuff-device-bin"
ENCODER = "earmuff-encoder"
KIND = "earmuff-kind"
TABLE = "earmuff-table-bin"
AUTHORIZATION = "authorization"
ACCEPTED = "earmuff-accepted"
TIME_US = "earmuff-time-us"

MAX_NAME_CHARACTERS = 64

Kind = Literal["live", "replay", "backlog"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Metadata = tuple[tuple[str, str | bytes], ...]


def stream_metadata(
    device: str,
    encoder_hash: str,
    credential: str | None = None,
    kind: Kind | None = None,
    table: bytes = b"",
) -> Metadata:
    """What a device sends to open its stream."""
    opening: Metadata = ((DEVICE, device.encode()), (ENCODER, encoder_hash))
    if kind:
        opening += ((KIND, kind),)
    if table:
        opening += ((TABLE, table),)
    return (*opening, (AUTHORIZATION, f"Bearer {credential}")) if credential else opening


def check_name(name: str) -> str:
    """Return a device's name in its one Unicode spelling, or raise ValueError."""
    name = unicodedata.normalize("NFC", name)
    if not 1 <= len(name) <= MAX_NAME_CHARACTERS:
        raise ValueError(f"a name has 1 to {MAX_NAME_CHARACTERS} characters, but got {len(name)}")
    plain = all(unicodedata.category(c)[0] in "LMN" or c in " -_.'\u2019()" for c in name)
    if not plain or not name[0].isalnum() or name.endswith(" "):
        raise ValueError(
            f"{name!r} cannot be a name: start with a letter or digit,"
            " and use only those, inner spaces and - _ . ' ( )"
        )
    return name
