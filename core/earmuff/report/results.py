"""An audit's findings, as `audit.json` holds them."""

from typing import Literal

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from earmuff.bundle import AUDIT, Bundle
from earmuff.sensitivity import Level
from earmuff.verdict import AUDIT_VERSION, read_verdict

RUNS = {
    "degraded": "degradation on",
    "undegraded": "degradation off",
    "asked": "other degradation",
    "control": "control",
}
Status = Literal["kept", "exceeded", "inconclusive", ""]
"""Empty where there is no limit."""
FALSE_POSITIVE_RATES = np.union1d([0.002, 0.005, 0.01, 0.02], np.linspace(0, 1, 21))
"""Where a `roc` has its points."""


class Leak(Struct, frozen=True, omit_defaults=True):
    """What the best attacker learnt. `low` and `high` are its AUC's 95% interval.

    `examples` counts pairs where the secret is speech. `hits` is any attacker's highest share of
    true positives at 1% false positives, and `bound` limits every attacker on one code.
    `classes` has each class's share of the leak.
    """

    auc: float
    low: float
    high: float
    hits: float
    attacker: str
    examples: int
    attackers: dict[str, float] = {}
    bound: float | None = None
    roc: tuple[float, ...] = ()
    classes: dict[str, float] = {}


class Finding(Struct, frozen=True, omit_defaults=True):
    """One secret over one span of watching. `runs` is keyed as `RUNS`, and `span` as `SPANS`."""

    topic: str
    span: str
    title: str
    runs: dict[str, Leak]
    limit: float | None = None
    extrapolated: bool = False
    strict: bool = False
    status: Status = ""

    @property
    def worst_leak(self) -> Leak:
        """The audited bundle's, with degradation on or off."""
        own = (leak for run, leak in self.runs.items() if run != "control")
        return max(own, key=lambda leak: leak.auc)

    @property
    def worst(self) -> float:
        return self.worst_leak.auc

    @property
    def fails(self) -> bool:
        return _fails(self.status, self.strict)


class Rate(Struct, frozen=True):
    """With its 95% interval."""

    events_an_hour: float
    low: float
    high: float


class TalkEvents(Struct, frozen=True, kw_only=True):
    """What talk alone raises: that of one `dataset`, or else that of all, perhaps `without` one."""

    topic: str
    title: str
    dataset: str
    without: str
    hours: float
    distinct_hours: float
    runs: dict[str, Rate]
    limit: float | None
    strict: bool
    status: Status
    classes: dict[str, float]

    @property
    def voices(self) -> str:
        return self.dataset or (f"all but {self.without}" if self.without else "all voices")

    @property
    def worst(self) -> float:
        return max(rate.events_an_hour for rate in self.runs.values())

    @property
    def fails(self) -> bool:
        return _fails(self.status, self.strict)


def _fails(status: Status, strict: bool) -> bool:
    return status == "exceeded" or (strict and status == "inconclusive")


class Data(Struct, frozen=True):
    """Of the datasets in `also`, both `val` and `test` were audited."""

    split: str
    datasets: list[str]
    speakers: int
    recordings: int
    also: list[str] = []


class Audit(Struct, frozen=True, kw_only=True):
    """`failures` has each reason why it did not pass, and `unmeasured` what the data lacked."""

    format_version: int = AUDIT_VERSION
    encoder_hash: str
    passed: bool
    headline: str
    model: str
    control: str
    degradation: str
    other_degradation: str = ""
    data: Data
    seed: int
    quick: bool
    contaminated: bool
    failures: list[str]
    unmeasured: list[str]
    rows: list[Finding]
    talk_events: list[TalkEvents] = []
    sensitivity: dict[Level, list[str]] = {}
    """For low and high, the classes that may be set to it."""

    def row(self, topic: str, span: str = "window") -> Finding | None:
        return next((row for row in self.rows if (row.topic, row.span) == (topic, span)), None)

    @property
    def runs(self) -> list[str]:
        return [run for run in RUNS if any(run in row.runs for row in self.rows)]

    @property
    def outcome(self) -> Literal["passed", "failed", "inconclusive"]:
        """One that did not pass has failed only if it showed a leak."""
        if self.passed:
            return "passed"
        statuses = [row.status for row in self.rows] + [row.status for row in self.talk_events]
        return "failed" if "exceeded" in statuses else "inconclusive"


def read_audit(bundle: Bundle) -> Audit | None:
    """The bundle's own audit, if it has a whole one that was made for its encoder."""
    try:
        audit = msgspec.json.decode((bundle.path / AUDIT).read_bytes(), type=Audit)
    except (OSError, msgspec.DecodeError):
        return None
    if audit.encoder_hash != bundle.encoder_hash:
        return None
    if audit.format_version == 1:  # whose limits bound the estimates alone
        rows = [
            replace(row, status="exceeded" if row.worst > row.limit else "kept")
            if row.limit
            else row
            for row in audit.rows
        ]
        return replace(audit, rows=rows, headline=read_verdict(bundle).headline)
    return audit
