"""Whole audits of toy encoders, through the device's own pipeline."""

import json
import subprocess
from dataclasses import replace

import msgspec
import pytest
from attacker import toys
from click.testing import CliRunner

from earmuff.bundle import load_bundle, save_bundle
from earmuff.errors import EarmuffError
from earmuff.pipeline.degradation import Degradation
from earmuff.pipeline.features import Features
from earmuff.report.summary import summary
from earmuff.verdict import audited_degradations, read_verdict
from earmuff_attacker.audit import protocol, rates, scenes
from earmuff_attacker.audit import run as auditing
from earmuff_attacker.audit.measure import measure
from earmuff_attacker.audit.playback import Target, observe
from earmuff_attacker.audit.run import measure_leaks, run_audit
from earmuff_attacker.report import files as report
from earmuff_cli.main import main
from earmuff_data.datasets.corpus import Corpus

QUESTIONS = {(name, span) for name, topic in scenes.topics().items() for span in topic.limits}


@pytest.fixture(scope="module")
def measured(toy_corpus, deaf, spectrum):
    """Measured once: the deaf bundle (0) and the control (1)."""
    raised = tuple(replace(c, raised=c.path.stem.endswith("3")) for c in toy_corpus.speech)
    corpus, none = replace(toy_corpus, speech=raised), Degradation("none")
    targets = [Target(deaf, none), Target(spectrum, none, control=True)]
    observed = observe(targets, sorted(QUESTIONS), corpus, Corpus((), ()), toys.TINY, 0)
    return observed, measure(observed, targets, sorted(QUESTIONS), toys.TINY)


@pytest.fixture
def judge(measured, toy_corpus, deaf, spectrum, monkeypatch):
    """Judges those as a full audit, with `targets` as degradation on, off, and the control."""

    def run(targets=(0, 0, 1), bundle=deaf, size=protocol.FULL, without=(), repeats=1000, **more):
        observed, answers = measured
        placed = {
            (name, span, place): leak
            for place, target in enumerate(targets)
            for (name, span, index), leak in answers.items()
            if index == target and name not in without
        }
        kept = {(i, t): observed[0, t] * (t not in without) for i in range(3) for t, _ in QUESTIONS}
        monkeypatch.setattr(auditing, "observe", lambda *_: kept)
        monkeypatch.setattr(auditing, "measure", lambda *_: placed)
        monkeypatch.setattr(rates, "MOST_REPEATS", repeats)
        corpus = more.pop("corpus", toy_corpus)
        return run_audit(bundle, corpus, size=size, control=spectrum, **more)

    return run


def test_a_constant_code_passes_while_every_attack_breaks_the_control(judge):
    audit = judge()
    assert audit.passed and not audit.unmeasured
    assert {(row.topic, row.span) for row in audit.rows if row.limit} == QUESTIONS
    for row in audit.rows:
        assert row.runs["degraded"].auc == row.runs["undegraded"].auc == 0.5, row.title
        floor = 0.7 if scenes.topics()[row.topic].paired else 0.55  # few toy speakers are heard
        assert not row.limit or row.runs["control"].auc > floor, row.title
    assert [(row.topic, row.worst, row.status) for row in audit.talk_events] == [
        ("quiet", 0, "kept"),
        ("measured_rooms", 0, "kept"),
    ]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"targets": (1, 0, 1)}, "right 100.0 times in 100"),
        ({"targets": (0, 1, 1)}, "right 100.0 times in 100"),
        ({"targets": (0, 0, 0)}, "did not break the control"),
        ({"size": protocol.QUICK}, "quick audit"),
        ({"repeats": protocol.MOST_REPEATS}, "the limit is 1, which is inconclusive"),
        ({"without": ["other"]}, "could not be measured"),
    ],
)
def test_what_fails_an_audit(judge, change, reason):
    audit = judge(**change)
    assert not audit.passed and reason in audit.headline


def test_the_headline_is_plain_and_leads_with_the_worst_figure(judge):
    audit = judge(targets=(0, 1, 1))
    worst = max(audit.rows, key=lambda row: row.worst)
    first = audit.headline.split(". ")[0]
    assert first.startswith("At worst, an eavesdropper is right 100 times in 100")
    assert worst.title in first and worst.worst_leak.attacker in first
    assert "AUC" not in audit.headline and audit.rows[0].topic == worst.topic
    assert "50 times in 100 after ten minutes and 50 times in 100 after an hour" in judge().headline


def test_training_on_audited_clips_is_contamination(judge, toy_corpus, tmp_path):
    bundle = toys.deaf_bundle(tmp_path, {"splits": ["train", "val"]})
    for audit in judge(bundle=bundle), judge(bundle=bundle, split="test", also=toy_corpus):
        assert audit.contaminated and not audit.passed and "contaminated" in audit.headline


def test_more_data_joins_with_val_and_test_while_the_other_val_stays_out(judge, toy_corpus):
    def speakers(name, splits):
        clips = zip(toy_corpus.speech, splits, strict=False)
        return Corpus(
            (), tuple(replace(c, dataset=name, speaker=name + s, split=s) for c, s in clips)
        )

    main, more = (speakers(name, ["train", "val", "test"]) for name in ("main", "more"))
    audit = judge(corpus=main, split="test", also=more)
    assert (audit.data.speakers, audit.data.also) == (3, ["more"])
    assert "3 speakers are too few" in audit.headline


def test_what_the_starter_data_lacks_is_named_and_does_not_fail(judge, toy_corpus):
    seven = tuple(clip for clip in toy_corpus.speech if int(clip.speaker[1:]) < 7)
    lacking = ["measured_rooms", "music", "raised", "word"]
    audit = judge(without=lacking, corpus=replace(toy_corpus, speech=seven))
    assert audit.passed and "not measured: raised voices" in summary(audit)
    untested = audit.headline.partition("Not tested: ")[2]
    assert all(scenes.topics()[name].title in untested for name in lacking)


def test_a_discrete_code_that_words_raise_is_caught(toy_corpus, tmp_path):
    bundle, topics = toys.formant_bundle(tmp_path), ("event_under", "quiet", "word")
    leaks = measure_leaks(bundle, toy_corpus, size=toys.TINY, topics=topics)
    assert set(leaks) == {(topic, "window") for topic in topics}
    assert all(0.9 < leak.auc <= leak.bound for leak in leaks.values())
    assert set(leaks["quiet", "window"].classes) == {"low", "high"}


@pytest.fixture
def wide(spectrum, tmp_path):
    features = Features(44100, 2205, (2205, 882))
    files = {path.name: path.read_bytes() for path in spectrum.path.glob("*.onnx")}
    return save_bundle(
        tmp_path, msgspec.structs.replace(spectrum.manifest, features=features), files
    )


def test_another_sample_rate_and_bare_speech(toy_corpus, wide):
    bare = Corpus((), tuple(replace(clip, sex="", text="") for clip in toy_corpus.speech))
    leaks = measure_leaks(wide, bare, size=toys.TINY, topics=("event_under", "silence", "word"))
    assert list(leaks) == [("silence", "window")] and leaks["silence", "window"].auc > 0.95


def test_the_control_may_have_another_sample_rate(toy_corpus, wide, spectrum):
    targets = [Target(bundle, Degradation()) for bundle in (wide, spectrum)]
    questions, nothing = [("word", "window")], Corpus((), ())
    observed = observe(targets, questions, toy_corpus, nothing, toys.TINY, 0)
    found = measure(observed, targets, questions, toys.TINY)
    assert [leak.auc > 0.9 for leak in found.values()] == [True, True]


def test_data_without_speech_is_refused(toy_corpus, deaf, spectrum):
    with pytest.raises(EarmuffError, match="at least 3 speakers"):
        run_audit(deaf, Corpus(toy_corpus.events, ()), control=spectrum)


def test_the_command_writes_a_verdict_that_a_quick_audit_keeps(judge, toy_dir, spectrum, tmp_path):
    bundle = toys.deaf_bundle(tmp_path / "mine")
    judge()
    words = ["audit", "--data", toy_dir, "--model", bundle.path, "--control", spectrum.path]
    done = CliRunner().invoke(main, [*map(str, words), "--json", "--check"])
    assert done.exit_code == 0 and json.loads(done.stdout)["passed"]
    stored = (bundle.path / "audit.json").read_text()
    assert len(stored) < 100_000 and str(tmp_path.parent) not in stored
    quick = CliRunner().invoke(main, [*map(str, words), "--quick", "--check"])
    assert quick.exit_code == 1 and "| speech in a quiet room" in quick.stdout
    assert read_verdict(bundle).status == "passed"


def test_another_degradation_joins_the_audit_and_is_then_covered(
    judge, toy_dir, spectrum, tmp_path
):
    bundle = toys.deaf_bundle(tmp_path / "mine")
    judge((0, 0, 0, 1), degrade="drop")
    words = ["audit", "--data", toy_dir, "--model", bundle.path, "--control", spectrum.path]
    done = CliRunner().invoke(main, [*map(str, words), "--degrade", "Drop:70%", "--check"])
    assert done.exit_code == 0 and "other degradation" in done.stdout
    assert audited_degradations(bundle)[-2:] == ["none", "drop 70% of 50 ms frames"]


def test_a_shipped_bundle_is_not_written_to(judge):
    home = load_bundle("home")
    assert not report.default_folder(home, judge()).is_relative_to(home.path.parent)


def test_the_page_stands_alone_and_keeps_names_as_text(judge, program, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    page = report.save_audit(msgspec.structs.replace(judge(), model=name), tmp_path)
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom"
    command = [program("chromium"), *flags.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.run([*command, page.as_uri()], capture_output=True, text=True, timeout=120)
    assert "&lt;img src=x onerror=alert(1)&gt; passed its privacy audit" in dom.stdout
    assert dom.stdout.count("<polyline") == 3 * len(QUESTIONS)
    assert not any(mark in dom.stdout for mark in ("<img", "<script", "<link", "://"))
