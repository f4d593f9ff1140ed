"""The part of a bundle's `audit.json` that a device and a dashboard need."""

from typing import Literal

import msgspec
from msgspec import Struct

from earmuff.bundle import AUDIT, Bundle


class _Audit(Struct):
    encoder_hash: str
    passed: bool
    headline: str


class Verdict(Struct, frozen=True):
    status: Literal["passed", "failed", "stale", "missing"]
    headline: str


def read_verdict(bundle: Bundle) -> Verdict:
    try:
        audit = msgspec.json.decode((bundle.path / AUDIT).read_bytes(), type=_Audit)
    except (OSError, msgspec.DecodeError):
        return Verdict("missing", f"the bundle has no readable {AUDIT}")
    if audit.encoder_hash != bundle.encoder_hash:
        return Verdict("stale", "the audit was made for another encoder or other settings")
    return Verdict("passed" if audit.passed else "failed", audit.headline)
