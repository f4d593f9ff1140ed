"""An audit in words, and as the Markdown tables that docs/privacy.md holds."""

from earmuff.report.results import RUNS, Audit, Finding, Leak, Rate, TalkEvents
from earmuff.text.tables import table
from earmuff.verdict import SPANS

_CLASSES_NAMED = 3
_VERDICTS = {
    "passed": "{} passed its privacy audit",
    "failed": "{} did not pass its privacy audit",
    "inconclusive": "The privacy audit of {} is inconclusive",
}


def verdict(audit: Audit) -> str:
    return _VERDICTS[audit.outcome].format(audit.model)


def findings(audit: Audit) -> str:
    """The headline without its last sentence on why it did not pass, which is listed apart."""
    return audit.headline.partition("It did not pass: ")[0].strip()


def provenance(audit: Audit) -> str:
    data = audit.data
    also = f", with {', '.join(data.also)}" if data.also else ""
    other = f"; the other is {audit.other_degradation}" if audit.other_degradation else ""
    return (
        f"Encoder {audit.encoder_hash[:12]}, on the {data.split} split{also}: {data.speakers}"
        f" speakers and {data.recordings} recordings. Degradation: {audit.degradation}{other}."
        f" Control: {audit.control}."
    )


def span_name(row: Finding) -> str:
    return SPANS[row.span] + (", extrapolated" if row.extrapolated else "")


def figure(leak: Leak) -> str:
    return f"{leak.auc:.3f} ({leak.low:.2f} to {leak.high:.2f})"


def leak_rows(audit: Audit) -> list[dict[str, str]]:
    """The best attacker's AUC for every row."""
    return [
        {
            "secret": row.title,
            "watching": span_name(row),
            **{RUNS[run]: figure(leak) for run, leak in row.runs.items() if run != "control"},
            "limit": f"{row.limit:.2f} {row.status}".strip() if row.limit else "",
            "control": f"{row.runs['control'].auc:.2f}" if "control" in row.runs else "",
            "attacker": row.worst_leak.attacker,
            "share of the leak": shares(row.worst_leak.classes, _CLASSES_NAMED),
        }
        for row in audit.rows
    ]


def talk_rows(audit: Audit) -> list[dict[str, str]]:
    """Events an hour, for the voices that have a limit or raised any."""

    def line(row: TalkEvents) -> dict[str, str]:
        return {
            "events an hour from": row.title,
            "voices": row.voices,
            "hours (distinct)": f"{row.hours:.1f} ({row.distinct_hours:.1f})",
            **{RUNS[run]: rate(one) for run, one in row.runs.items()},
            "limit": f"{row.limit:g} {row.status}" if row.limit else "",
            "share of the events": shares(row.classes, _CLASSES_NAMED),
        }

    return [line(row) for row in audit.talk_events if row.limit or row.worst]


def shares(classes: dict[str, float], most: int | None = None) -> str:
    return ", ".join(f"{name} {share:.0%}" for name, share in list(classes.items())[:most])


def rate(one: Rate) -> str:
    return f"{one.events_an_hour:.2f} ({one.low:.1f} to {one.high:.1f})"


def summary(audit: Audit) -> str:
    legend = (
        "The best attacker's AUC with its 95% interval: shown one stretch of traffic with the"
        " secret and one without, how often it picks the right one. 0.50 is a guess."
    )
    reasons = [*audit.failures, *(f"not measured: {what}" for what in audit.unmeasured)]
    parts = [
        f"{verdict(audit)}. {findings(audit)}",
        provenance(audit),
        table(talk_rows(audit)),
        legend,
        table(leak_rows(audit)),
        "\n".join(
            f"Sensitivity {level} is offered for: {', '.join(labels) or 'no class'}."
            for level, labels in audit.sensitivity.items()
        ),
        "\n".join(f"- {reason}" for reason in reasons),
    ]
    return "\n\n".join(filter(None, parts))
