"""Whether a figure keeps its limit, and why an audit does not pass."""

from collections.abc import Iterable, Sequence

from earmuff.report.results import Finding, Leak, Status, TalkEvents
from earmuff.verdict import SPANS
from earmuff_attacker.audit.protocol import Limit
from earmuff_attacker.audit.scenes import Topic, topics

_MORE = "audit on more speakers and recordings"


def status(
    figures: Sequence[tuple[float, float, float]], limit: Limit | None, chance: float
) -> Status:
    """From each run's estimate, with the ends of its interval.

    To be kept, the estimates must keep the limit, and the intervals must rule out twice as much
    leak. Asking them to rule out the limit itself would take many times the audio.
    """
    if limit is None:
        return ""
    value, low, high = map(max, zip(*figures, strict=True))
    if low > limit.value:
        return "exceeded"
    ceiling = round(chance + 2 * (limit.value - chance), 6)
    return "kept" if value <= limit.value and high <= ceiling else "inconclusive"


def finding(topic: Topic, span: str, runs: dict[str, Leak]) -> Finding:
    """A low figure proves nothing where the same attackers did not break the control."""
    limit = topic.limits.get(span)
    own = [(leak.auc, leak.low, leak.high) for run, leak in runs.items() if run != "control"]
    state = status(own, limit, chance=0.5)
    if limit and state == "kept" and not _control_broken(topic, limit.value, runs):
        state = "inconclusive"
    value, strict = (limit.value, limit.strict) if limit else (None, False)
    return Finding(topic.name, span, topic.title, runs, value, not limit, strict, state)


def _control_broken(topic: Topic, limit: float, runs: dict[str, Leak]) -> bool:
    return "control" in runs and runs["control"].auc > (topic.control_floor or limit)


def failures(rows: Iterable[Finding], talk: Iterable[TalkEvents]) -> list[str]:
    """Exceeded limits, and then strict ones that are in doubt. Of each, the worst comes first."""
    found = []
    for row in sorted(rows, key=lambda row: -row.worst):
        if row.fails and row.limit:
            leak, name = row.worst_leak, f"{row.title}, {SPANS[row.span]}"
            reason = (
                f"{name}: right {100 * leak.auc:.1f} times in 100 ({100 * leak.low:.0f} to"
                f" {100 * leak.high:.0f}), and the limit is {100 * row.limit:.0f}"
            )
            broken = _control_broken(topics()[row.topic], row.limit, row.runs)
            if row.status != "exceeded" and not broken:
                reason = f"{name}: the attackers did not break the control"
            found.append((row.status, reason))
    for one in sorted(talk, key=lambda one: -one.worst):
        if one.fails:
            rate = max(one.runs.values(), key=lambda rate: rate.events_an_hour)
            reason = (
                f"{one.title}, {one.voices}: {rate.events_an_hour:.2f} events an hour"
                f" ({rate.low:.1f} to {rate.high:.1f}), and the limit is {one.limit:g}"
            )
            found.append((one.status, reason))
    return [reason for state, reason in found if state == "exceeded"] + [
        f"{reason}, which is inconclusive; {_MORE}"
        for state, reason in found
        if state != "exceeded"
    ]
