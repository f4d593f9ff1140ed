"""The part of a bundle's `audit.json` that a device and a dashboard need."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from earmuff.bundle import AUDIT, Bundle
from earmuff.sensitivity import Level

AUDIT_VERSION = 2
SPANS = {
    "window": "one window",
    "event": "a whole event",
    "minute": "a minute",
    "10_minutes": "ten minutes",
    "60_minutes": "an hour",
}
_NOT_IN_VERSION_1 = (
    "Its audit is of an older kind, which set no limit past a minute, and did not test measured"
    " rooms, music, a loudspeaker, hiss, a DC offset or whole events; run `earmuff audit` again."
)


class _Leak(Struct):
    auc: float
    attacker: str


class _Finding(Struct):
    title: str
    span: str
    runs: dict[str, _Leak]


class _Audit(Struct):
    encoder_hash: str
    passed: bool
    headline: str
    format_version: int = AUDIT_VERSION
    rows: list[_Finding] = []
    sensitivity: dict[Level, list[str]] = {}
    other_degradation: str = ""


class Verdict(Struct, frozen=True):
    status: Literal["passed", "failed", "stale", "missing"]
    headline: str


def _read(path: Path) -> _Audit | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Audit)
    except (OSError, msgspec.DecodeError):
        return None


def offered_levels(bundle: Bundle, path: Path | None = None) -> dict[Level, list[str]]:
    """For low and high, the classes whose audit passed at that sensitivity."""
    audit = _read(path or bundle.path / AUDIT)
    return audit.sensitivity if audit and audit.encoder_hash == bundle.encoder_hash else {}


def audited_degradations(bundle: Bundle) -> list[str]:
    """Of a bundle whose audit passed."""
    audit = _read(bundle.path / AUDIT)
    names = str(bundle.manifest.degradation), "none", audit.other_degradation if audit else ""
    return [*filter(None, dict.fromkeys(names))]


def read_verdict(bundle: Bundle, path: Path | None = None) -> Verdict:
    if not (audit := _read(path or bundle.path / AUDIT)):
        return Verdict("missing", f"the bundle has no readable {AUDIT}")
    if audit.encoder_hash != bundle.encoder_hash:
        return Verdict("stale", "the audit was made for another encoder or other settings")
    headline = _from_version_1(audit) if audit.format_version == 1 else audit.headline
    return Verdict("passed" if audit.passed else "failed", headline)


def in_100(auc: float) -> str:
    """Shown one stretch of traffic with the secret and one without, how often they pick right."""
    return f"{100 * auc:.0f} times in 100"


def at_worst(title: str, span: str, auc: float, attacker: str) -> str:
    return (
        f"At worst, an eavesdropper is right {in_100(auc)}, where guessing gets 50: about {title},"
        f' after {SPANS.get(span, span)}, with the attack "{attacker}".'
    )


def _from_version_1(audit: _Audit) -> str:
    """That version's own headline left out its worst figures."""
    own = [(row, leak) for row in audit.rows for run, leak in row.runs.items() if run != "control"]
    worst = sorted(own, key=lambda pair: -pair[1].auc)[:1]
    figures = (at_worst(row.title, row.span, leak.auc, leak.attacker) for row, leak in worst)
    return " ".join([*figures, _NOT_IN_VERSION_1])
