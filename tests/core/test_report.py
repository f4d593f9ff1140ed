"""An audit's page, from what a bundle holds."""

import msgspec
import pytest
from msgspec.structs import replace
from tools.audits import audited, released_audit

from earmuff.bundle import load_bundle
from earmuff.report.page import render_page
from earmuff.report.results import read_audit
from earmuff.report.summary import summary


@pytest.mark.parametrize("name", ["home", "open", "undefended", "adversarial"])
def test_each_shipped_bundle_has_a_page(name):
    audit = read_audit(load_bundle(name))
    assert audit.outcome == ("passed" if name == "home" else "failed")
    assert f'class="verdict {audit.outcome}"' in render_page(audit)


def test_the_first_releases_audit_gets_verdicts_and_its_worst_figure(tmp_path):
    page = render_page(read_audit(audited(tmp_path, released_audit())))
    assert page.count('<td class="kept">') == 9 and "right 99 times in 100" in page


@pytest.mark.parametrize(("status", "outcome"), [("kept", "inconclusive"), ("exceeded", "failed")])
def test_a_quick_audit_fails_only_where_it_shows_a_leak(status, outcome):
    old, reason = released_audit(), "a quick audit is too small to pass"
    audit = replace(
        old,
        format_version=2,
        passed=False,
        failures=[reason],
        headline=f"They guess. It did not pass: {reason}.",
        rows=[replace(old.rows[0], status=status)],
    )
    for text in render_page(audit), summary(audit):
        assert reason in text and "They guess." in text
        assert ("did not pass" in text) == (audit.outcome == "failed")
    assert audit.outcome == outcome


def test_another_encoders_audit_or_a_part_of_one_has_no_page(tmp_path):
    bundle = audited(tmp_path, released_audit())
    for content in msgspec.json.encode(released_audit()), b'{"passed": true}':
        (bundle.path / "audit.json").write_bytes(content)
        assert read_audit(bundle) is None
