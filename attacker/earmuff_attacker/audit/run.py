"""The privacy audit: measure what fresh attackers learn from a bundle's codes, and judge it."""

from collections.abc import Sequence

from earmuff.bundle import Bundle, Model, load_bundle
from earmuff.embedder import stream_degradation
from earmuff.errors import EarmuffError
from earmuff.pipeline.classifier import code_names
from earmuff.pipeline.degradation import Degrade
from earmuff.report.results import Audit, Data, Finding, Leak, TalkEvents
from earmuff.sensitivity import Level
from earmuff.verdict import SPANS
from earmuff_attacker.audit import judgement, levels, rates, scenes
from earmuff_attacker.audit.folds import recording
from earmuff_attacker.audit.headline import headline
from earmuff_attacker.audit.measure import measure
from earmuff_attacker.audit.playback import Target, observe
from earmuff_attacker.audit.protocol import CONTROL, FULL, LEAST_SPEAKERS, Size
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
    also: Corpus | None = None,
    degrade: Degrade = None,
) -> Audit:
    """Audit a bundle on one split of `corpus`, and on both `val` and `test` of `also`.

    It is played with its own degradation, with none, and as `degrade` says.
    `report.save_audit` writes the result.
    """
    extra = (also or Corpus((), ())).split("val", "test")
    audited, control = _joined(held_out(bundle, corpus, split)[0], extra), load_bundle(control)
    own, asked = bundle.manifest.degradation, stream_degradation(bundle, degrade)
    targets = {
        "degraded": Target(bundle, own),
        "undegraded": Target(bundle, stream_degradation(bundle, "none")),
        "asked": Target(bundle, asked),
        "control": Target(control, stream_degradation(control, "none"), control=True),
    }
    if own.method == "none":
        del targets["degraded"]
    if str(asked) in (str(own), "none"):
        del targets["asked"]
    rows, talk, offered = _findings(targets, audited, corpus.split("train"), size, seed)
    measured = {(row.topic, row.span) for row in rows}
    topics = scenes.topics().values()
    unmeasured = [t for t in topics if any((t.name, span) not in measured for span in t.limits)]
    speakers, seen = len({clip.speaker for clip in audited.speech}), trained_on(bundle, audited)
    doubts = {
        f"contaminated: the model was trained on audited clips of {', '.join(seen)}": seen,
        "a quick audit is too small to pass; run it without --quick": not size.full,
        f"{speakers} speakers are too few; it takes {LEAST_SPEAKERS}": speakers < LEAST_SPEAKERS,
        **{
            f"{t.title} could not be measured without {t.needs}": not t.optional for t in unmeasured
        },
    }
    failures = [*(why for why, holds in doubts.items() if holds), *judgement.failures(rows, talk)]
    recordings = len(set(map(recording, audited.events)))
    return Audit(
        encoder_hash=bundle.encoder_hash,
        passed=not failures,
        headline=headline(rows, failures, unmeasured),
        model=bundle.name,
        control=control.name,
        degradation=str(own),
        other_degradation=str(asked) if "asked" in targets else "",
        data=Data(split, audited.datasets, speakers, recordings, extra.datasets),
        seed=seed,
        quick=not size.full,
        contaminated=bool(seen),
        failures=failures,
        unmeasured=[f"{topic.title}: needs {topic.needs}" for topic in unmeasured],
        rows=rows,
        talk_events=talk,
        sensitivity={} if failures else offered,
    )


def measure_leaks(
    bundle: Bundle,
    corpus: Corpus,
    split: str = "val",
    degrade: Degrade = None,
    size: Size = FULL,
    topics: Sequence[str] = PRESENCE_TOPICS,
    spans: Sequence[str] = ("window",),
    seed: int = 0,
) -> dict[tuple[str, str], Leak]:
    """Part of an audit, for one degradation and with no control: leaks by (topic, span).

    The default is speech presence on one window, which is what a comparison of methods needs.
    """
    for asked, known in ((topics, scenes.topics()), (spans, SPANS)):
        if unknown := [name for name in asked if name not in known]:
            raise EarmuffError(f"an audit has no {unknown[0]!r}; give some of {', '.join(known)}")
    questions = [(name, span) for name in topics for span in spans]
    targets = [Target(bundle, stream_degradation(bundle, degrade))]
    observed = observe(targets, questions, corpus.split(split), corpus.split("train"), size, seed)
    return {key[:2]: leak for key, leak in measure(observed, targets, questions, size).items()}


def _findings(
    runs: dict[str, Target], audited: Corpus, study: Corpus, size: Size, seed: int
) -> tuple[list[Finding], list[TalkEvents], dict[Level, list[str]]]:
    """The topic with the worst figure comes first."""
    targets, topics = list(runs.values()), scenes.topics()
    questions = [(name, span) for name, topic in topics.items() for span in topic.limits]
    bundle, own = targets[0].bundle, {run: i for i, run in enumerate(runs) if run != "control"}
    played, places = targets, dict[Level, list[int]]()
    if size.full and bundle.manifest.gated:
        played, places = levels.with_levels(targets)
    observed = observe(played, questions, audited, study, size, seed)
    answers = measure(observed, targets, questions, size)
    rows, talk = [], list[TalkEvents]()
    for name, topic in topics.items():
        for span in (*topic.limits, *topic.extrapolated):
            leaks = {run: answers.get((name, span, i)) for i, run in enumerate(runs)}
            if all(leaks[run] for run in own):
                rows.append(judgement.finding(topic, span, {k: v for k, v in leaks.items() if v}))
        if topic.talk_events and bundle.manifest.discrete and observed[0, name]:
            talks = rates.count_talk({run: observed[i, name] for run, i in own.items()}, bundle)
            talk += rates.talk_events(topic, talks, code_names(bundle))
    worst = {row.topic: row.worst for row in sorted(rows, key=lambda row: row.worst)}
    sound = places and not judgement.failures(rows, talk)
    offered = levels.offered_levels(observed, places, bundle, size) if sound else {}
    return sorted(rows, key=lambda row: (-worst[row.topic], row.topic)), talk, offered


def _joined(first: Corpus, second: Corpus) -> Corpus:
    return Corpus(
        tuple(dict.fromkeys(first.events + second.events)),
        tuple(dict.fromkeys(first.speech + second.speech)),
        tuple(dict.fromkeys(first.responses + second.responses)),
    )
