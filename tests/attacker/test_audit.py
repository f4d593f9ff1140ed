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
from earmuff.verdict import read_verdict
from earmuff_attacker.audit import protocol, scenes
from earmuff_attacker.audit import run as auditing
from earmuff_attacker.audit.playback import Target
from earmuff_attacker.audit.run import measure_leaks, run_audit
from earmuff_attacker.report import page as report
from earmuff_attacker.report.summary import summary
from earmuff_cli.main import main
from earmuff_data.datasets.corpus import Corpus

QUESTIONS = {(name, span) for name, topic in scenes.topics().items() for span in topic.limits}


@pytest.fixture(scope="module")
def findings(toy_corpus, deaf, spectrum):
    """Measured once: the deaf bundle with degradation on (0) and off (1), and the control (2)."""
    raised = tuple(replace(c, raised=c.path.stem.endswith("3")) for c in toy_corpus.speech)
    kept = {}
    with pytest.MonkeyPatch.context() as patch:
        measure = auditing.measure
        patch.setattr(auditing, "measure", lambda *given: kept.update(measure(*given)) or kept)
        run_audit(deaf, Corpus(toy_corpus.events, raised), size=toys.TINY, control=spectrum)
    return kept


@pytest.fixture
def judge(findings, toy_corpus, deaf, spectrum, monkeypatch):
    """Judges those findings as those of a full audit, with `targets` in the three places."""

    def run(targets=(0, 1, 2), bundle=deaf, size=protocol.FULL, without="", pairs=10):
        monkeypatch.setattr(auditing, "LEAST_PAIRS", {"window": pairs, "minute": pairs})
        placed = {
            (question, place): leaks
            for place, target in enumerate(targets)
            for (question, index), leaks in findings.items()
            if index == target and question[0] != without
        }
        monkeypatch.setattr(auditing, "measure", lambda *_: placed)
        return run_audit(bundle, toy_corpus, size=size, control=spectrum)

    return run


def test_a_constant_code_passes_while_every_attack_breaks_the_control(judge):
    audit = judge()
    assert audit.passed and not audit.unmeasured
    assert {(row.topic, row.span) for row in audit.rows} >= QUESTIONS
    for row in audit.rows:
        assert row.runs["degraded"].auc == row.runs["undegraded"].auc == 0.5, row.title
        few = row.span == "minute" and row.topic in ("sex", "speaker")  # 12 examples
        assert row.runs["control"].auc > (0.55 if few else 0.8), row.title


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"targets": (2, 1, 2)}, "degradation on: AUC"),
        ({"targets": (0, 2, 2)}, "degradation off: AUC"),
        ({"targets": (0, 1, 0)}, "did not break the control"),
        ({"size": protocol.QUICK}, "quick audit"),
        ({"pairs": 4000}, "pairs, under 4000"),
        ({"without": "other"}, "could not be measured"),
    ],
)
def test_what_fails_an_audit(judge, change, reason):
    audit = judge(**change)
    assert not audit.passed and reason in audit.headline


def test_training_on_the_audited_split_is_contamination(judge, tmp_path):
    audit = judge(bundle=toys.deaf_bundle(tmp_path, {"splits": ["train", "val"]}))
    assert audit.contaminated and not audit.passed and "contaminated" in audit.headline


def test_a_missing_label_is_named_and_does_not_fail(judge):
    audit = judge(without="sex")
    assert audit.passed and "not measured: the speaker's sex" in summary(audit)


def test_a_discrete_code_that_words_raise_is_caught(toy_corpus, tmp_path):
    bundle, topics = toys.formant_bundle(tmp_path), ("event_under", "quiet", "word")
    leaks = measure_leaks(bundle, toy_corpus, size=toys.TINY, topics=topics)
    assert set(leaks) == {(topic, "window") for topic in topics}
    assert all(0.9 < leak.auc <= leak.bound for leak in leaks.values())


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
    question, nothing = ("word", "window"), Corpus((), ())
    found = auditing.measure(targets, [question], toy_corpus, nothing, toys.TINY, 0)
    assert [leaks["window"].auc > 0.9 for leaks in found.values()] == [True, True]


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
    assert len(stored) < 50_000 and str(tmp_path.parent) not in stored
    quick = CliRunner().invoke(main, [*map(str, words), "--quick", "--check"])
    assert quick.exit_code == 1 and "| speech in a quiet room" in quick.stdout
    assert read_verdict(bundle).status == "passed"


def test_a_shipped_bundle_is_not_written_to():
    home = load_bundle("home")
    assert not report.default_folder(home, quick=False).is_relative_to(home.path.parent)


def test_the_page_stands_alone_and_keeps_names_as_text(judge, program, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    page = report.save_audit(msgspec.structs.replace(judge(), model=name), tmp_path)
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --dump-dom"
    command = [program("chromium"), *flags.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.run([*command, page.as_uri()], capture_output=True, text=True, timeout=120)
    assert "&lt;img src=x onerror=alert(1)&gt; passed its privacy audit" in dom.stdout
    assert dom.stdout.count("<polyline") == 3 * len(QUESTIONS)
    assert not any(mark in dom.stdout for mark in ("<img", "<script", "<link", "://"))
