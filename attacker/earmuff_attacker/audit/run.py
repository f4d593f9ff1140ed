"""The privacy audit: measure what fresh attackers learn from a bundle's codes, and judge it."""

from collections.abc import Sequence

from earmuff.bundle import Bundle, Model, load_bundle
from earmuff.embedder import stream_degradation
from earmuff.pipeline.degradation import Degradation, Method
from earmuff_attacker.audit import scenes
from earmuff_attacker.audit.folds import recording
from earmuff_attacker.audit.measure import measure
from earmuff_attacker.audit.playback import Target
from earmuff_attacker.audit.protocol import CONTROL, FULL, LEAST_PAIRS, LEAST_SPEAKERS, Size
from earmuff_attacker.audit.results import RUNS, SPANS, Audit, Data, Finding, Leak
from earmuff_data.datasets.corpus import Corpus
from earmuff_data.datasets.holdout import held_out, trained_on

PRESENCE_TOPICS = ("event_under", "event_over", "other", "quiet")


def run_audit(
    bundle: Bundle,
    corpus: Corpus,
    split: str = "val",
    size: Size = FULL,
    control: Model = CONTROL,
    seed: int = 0,
) -> Audit:
    """Audit a bundle on one split of `corpus`. `report.save_audit` writes the result."""
    audited, control = held_out(bundle, corpus, split)[0], load_bundle(control)
    own = bundle.manifest.degradation
    targets = {
        "degraded": Target(bundle, own),
        "undegraded": Target(bundle, stream_degradation(bundle, "none")),
        "control": Target(control, stream_degradation(control, "none"), control=True),
    }
    if own.method == "none":
        del targets["degraded"]
    study = corpus.split("train")
    topics = scenes.topics()
    questions = [(name, span) for name, topic in topics.items() for span in topic.limits]
    answers = measure(list(targets.values()), questions, audited, study, size, seed)
    rows, unmeasured = [], []
    for name, asked in questions:
        topic = topics[name]
        found = {run: answers.get(((name, asked), i), {}) for i, run in enumerate(targets)}
        if not found["undegraded"]:
            unmeasured.append(topic)
        for span in found["undegraded"]:
            runs = {run: leaks[span] for run, leaks in found.items() if leaks}
            limit = topic.limits.get(span)
            rows.append(Finding(name, span, topic.title, runs, limit, span != asked))
    speakers = len({clip.speaker for clip in audited.speech})
    data = Data(split, audited.datasets, speakers, len(set(map(recording, audited.events))))
    seen = trained_on(bundle, audited)
    failures = [
        *([f"contaminated: the model was trained on the {split} split"] if seen else []),
        *_leaks(rows),
        *(
            f"{topic.title} could not be measured without {topic.needs}"
            for topic in unmeasured
            if topic.paired and topic.limits.get("window")
        ),
        *_doubts(rows, data, size),
    ]
    return Audit(
        encoder_hash=bundle.encoder_hash,
        passed=not failures,
        headline=_headline(rows, failures, data),
        model=bundle.name,
        control=control.name,
        degradation=str(own),
        data=data,
        seed=seed,
        quick=not size.full,
        contaminated=bool(seen),
        failures=failures,
        unmeasured=list(dict.fromkeys(f"{q.title}: needs {q.needs}" for q in unmeasured)),
        rows=rows,
    )


def measure_leaks(
    bundle: Bundle,
    corpus: Corpus,
    split: str = "val",
    degrade: Method | Degradation | None = None,
    size: Size = FULL,
    topics: Sequence[str] = PRESENCE_TOPICS,
    spans: Sequence[str] = ("window",),
    seed: int = 0,
) -> dict[tuple[str, str], Leak]:
    """Part of an audit, for one degradation and with no control: leaks by (topic, span).

    The default is speech presence on one window, which is what a comparison of methods needs.
    """
    known = scenes.topics()
    questions = [(name, span) for name in topics for span in known[name].limits if span in spans]
    target = Target(bundle, stream_degradation(bundle, degrade))
    answers = measure([target], questions, corpus.split(split), corpus.split("train"), size, seed)
    return {(q[0], span): leak for (q, _), leaks in answers.items() for span, leak in leaks.items()}


def _leaks(rows: list[Finding]) -> list[str]:
    """The limits that were exceeded, the widest miss first."""
    exceeded = sorted((r for r in rows if r.exceeded), key=lambda r: (r.limit or 0) - r.worst)
    return [
        f"{row.title}, {SPANS[row.span]}, {RUNS[run]}: AUC {row.worst:.3f} is over {row.limit:.2f}"
        for row in exceeded
        for run in [next(run for run, leak in row.runs.items() if leak.auc == row.worst)]
    ]


def _doubts(rows: list[Finding], data: Data, size: Size) -> list[str]:
    """Why low figures would prove nothing."""
    doubts = []
    if not size.full:
        doubts.append("a quick audit is too small to pass; run it without --quick")
    if data.speakers < LEAST_SPEAKERS:
        doubts.append(f"{data.speakers} speakers are too few to pass; it takes {LEAST_SPEAKERS}")
    topics = scenes.topics()
    for row in rows:
        if row.limit is None:
            continue
        pairs = row.runs["undegraded"].examples
        if size.full and topics[row.topic].paired and pairs < LEAST_PAIRS[row.span]:
            doubts.append(
                f"{row.title} has {pairs} pairs, under {LEAST_PAIRS[row.span]};"
                " audit on more speakers and recordings"
            )
        floor = topics[row.topic].control_floor or row.limit
        auc = row.runs["control"].auc if "control" in row.runs else 0
        if auc < floor:
            doubts.append(
                f"the attackers did not break the control ({row.title}, {SPANS[row.span]}: AUC"
                f" {auc:.3f}, under {floor}); audit on more speakers and recordings"
            )
    return doubts


def _headline(rows: list[Finding], failures: list[str], data: Data) -> str:
    if failures:
        more = f" (and {len(failures) - 1} more)" if len(failures) > 1 else ""
        return f"{failures[0]}{more}"
    worst = {(row.topic, row.span): row.worst for row in rows}
    hardest = max((row for row in rows if row.span == "minute"), key=lambda row: row.worst)
    return (
        f"speech is detected with an AUC (0.50 is chance) of {worst['event_under', 'window']:.2f}"
        f" under an event and {worst['quiet', 'minute']:.2f} over a minute in a quiet room;"
        f" the hardest minute gives {hardest.worst:.2f} ({hardest.title});"
        f" {data.speakers} unseen speakers, {data.split} split"
    )
