"""An audit in plain sentences, the worst figure first."""

from collections.abc import Iterable, Sequence

from earmuff.report.results import Finding
from earmuff.verdict import SPANS, at_worst, in_100
from earmuff_attacker.audit.groups import grouped
from earmuff_attacker.audit.scenes import Topic, topics


def headline(rows: Sequence[Finding], failures: Sequence[str], unmeasured: Iterable[Topic]) -> str:
    sentences = []
    if rows:
        worst = max(rows, key=lambda row: row.worst)
        sentences.append(at_worst(worst.title, worst.span, worst.worst, worst.worst_leak.attacker))
    long = [r for r in rows if topics()[r.topic].in_headline and r.span.endswith("_minutes")]
    presence = [row for row in long if topics()[row.topic].paired]
    for title, own in grouped(presence, lambda row: row.title).items():
        figures = (f"{in_100(row.worst)} after {SPANS[row.span]}" for row in own)
        sentences.append(f"They notice {title} {_listed(figures, 'and')}.")
    content = grouped((row for row in long if row not in presence), lambda row: row.status)
    for own, verb, joint in (
        (content.get("exceeded", []), "can", "and"),
        (content.get("kept", []), "cannot", "or"),
    ):
        if own:
            most = max(own, key=lambda row: row.worst)
            sentences.append(
                f"They {verb} tell {_listed((row.title for row in own), joint)}: at most"
                f" {in_100(most.worst)} after {SPANS[most.span]}."
            )
    if failures:
        more = f" (and {len(failures) - 1} more)" if len(failures) > 1 else ""
        return " ".join([*sentences, f"It did not pass: {failures[0]}{more}."])
    if doubtful := [row.title for row in rows if row.status == "inconclusive"]:
        sentences.append(f"Too little audio to tell: {'; '.join(dict.fromkeys(doubtful))}.")
    if untested := [topic.title for topic in unmeasured]:
        sentences.append(f"Not tested: {'; '.join(untested)}.")
    return " ".join(sentences)


def _listed(words: Iterable[str], joint: str) -> str:
    *first, last = words
    return f"{', '.join(first)} {joint} {last}" if first else last
