"""A capture and an audit that release 0.1.0 wrote still open."""

from pathlib import Path

import msgspec
from tools.tones import tone_bundle

from earmuff.report.results import Audit
from earmuff.report.summary import summary
from earmuff.verdict import read_verdict
from earmuff_attacker.intercept.train import read_traffic

HERE = Path(__file__).parent


def test_a_capture():
    traffic = read_traffic(HERE / "capture.jsonl")
    assert traffic.device == "küche" and traffic.codes.tolist() == [0, 0, 3, 3, 0, 12]
    assert traffic.seconds.tolist() == [0, 0.5, 1, 1.5, 2, 2.5]


def test_an_audit():
    audit = msgspec.json.decode((HERE / "audit.json").read_bytes(), type=Audit)
    assert audit.passed and len(audit.rows) == 29
    assert "0.638 (0.55 to 0.71)" in summary(audit)


def test_a_bundle_that_passed_it_still_passes_and_says_what_was_not_tested(tmp_path):
    bundle, text = tone_bundle(tmp_path), (HERE / "audit.json").read_text()
    audited = msgspec.json.decode(text)["encoder_hash"]
    (bundle.path / "audit.json").write_text(text.replace(audited, bundle.encoder_hash))
    verdict = read_verdict(bundle)
    assert verdict.status == "passed" and "AUC" not in verdict.headline
    assert verdict.headline.startswith("At worst, an eavesdropper is right 99 times in 100")
    assert "did not test measured rooms, music" in verdict.headline
