"""An audit in words, and as the Markdown table that docs/privacy.md holds."""

from earmuff.text.tables import table
from earmuff_attacker.audit.results import RUNS, SPANS, Audit, Finding, Leak


def verdict(audit: Audit) -> str:
    return f"{audit.model} {'passed' if audit.passed else 'did not pass'} its privacy audit"


def provenance(audit: Audit) -> str:
    data = audit.data
    return (
        f"Encoder {audit.encoder_hash[:12]}, on the {data.split} split: {data.speakers} speakers"
        f" and {data.recordings} recordings. Degradation: {audit.degradation}."
        f" Control: {audit.control}."
    )


def span_name(row: Finding) -> str:
    return SPANS[row.span] + (", extrapolated" if row.extrapolated else "")


def figure(leak: Leak) -> str:
    return f"{leak.auc:.3f} ({leak.low:.2f} to {leak.high:.2f})"


def markdown_table(audit: Audit) -> str:
    """The best attacker's AUC for every row. Hits and the bound are the worse of on and off."""
    runs = [run for run in audit.runs if run != "control"]
    lines = []
    for row in audit.rows:
        own = [row.runs[run] for run in runs]
        bounds = [leak.bound for leak in own if leak.bound]
        lines.append(
            {
                "secret": row.title,
                "watching": span_name(row),
                **{RUNS[run]: figure(row.runs[run]) for run in runs},
                "limit": f"{row.limit:.2f}{' exceeded' * row.exceeded}" if row.limit else "",
                "bound": f"{max(bounds):.3f}" if bounds else "",
                "hits": f"{max(leak.hits for leak in own):.1%}",
                "control": f"{row.runs['control'].auc:.2f}" if "control" in row.runs else "",
            }
        )
    return table(lines)


def summary(audit: Audit) -> str:
    reasons = [f"- {reason}" for reason in audit.failures or [audit.headline]]
    missing = [f"- not measured: {what}" for what in audit.unmeasured]
    legend = (
        "The best attacker's AUC with its 95% interval: 0.50 is chance, 1.00 is certainty.\n"
        "Hits are true positives at 1% false positives."
    )
    ending = "\n".join([f"{verdict(audit)}:", *reasons, *missing])
    return "\n\n".join([provenance(audit), markdown_table(audit), legend, ending])
