"""An audit's findings, as `audit.json` holds them."""

from msgspec import Struct

FORMAT_VERSION = 1
RUNS = {"degraded": "degradation on", "undegraded": "degradation off", "control": "control"}
SPANS = {
    "window": "one window",
    "minute": "a minute",
    "10_minutes": "10 minutes",
    "60_minutes": "60 minutes",
}


class Leak(Struct, frozen=True, omit_defaults=True):
    """What the best attacker learnt. `low` and `high` are its AUC's 95% interval.

    `examples` counts pairs where the secret is speech. `hits` is any attacker's highest share of
    true positives at 1% false positives, and `bound` limits every attacker on one code.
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


class Finding(Struct, frozen=True, omit_defaults=True):
    """One secret over one span of watching. `runs` is keyed as `RUNS`, and `span` as `SPANS`."""

    topic: str
    span: str
    title: str
    runs: dict[str, Leak]
    limit: float | None = None
    extrapolated: bool = False

    @property
    def worst(self) -> float:
        """The audited bundle's highest AUC, with degradation on or off."""
        return max(leak.auc for run, leak in self.runs.items() if run != "control")

    @property
    def exceeded(self) -> bool:
        return self.limit is not None and self.worst > self.limit


class Data(Struct, frozen=True):
    split: str
    datasets: list[str]
    speakers: int
    recordings: int


class Audit(Struct, frozen=True, kw_only=True):
    """`failures` has each reason why it did not pass, and `unmeasured` what the data lacked."""

    format_version: int = FORMAT_VERSION
    encoder_hash: str
    passed: bool
    headline: str
    model: str
    control: str
    degradation: str
    data: Data
    seed: int
    quick: bool
    contaminated: bool
    failures: list[str]
    unmeasured: list[str]
    rows: list[Finding]

    def row(self, topic: str, span: str = "window") -> Finding | None:
        return next((row for row in self.rows if (row.topic, row.span) == (topic, span)), None)

    @property
    def runs(self) -> list[str]:
        return [run for run in RUNS if any(run in row.runs for row in self.rows)]
