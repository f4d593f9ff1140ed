"""Who may speak to a cloud, and which models a device will run."""

import json
import os
import shutil
from pathlib import Path

import pytest
from cloud_process import CloudProcess, earmuff
from device.rig import LIVE, scene, stored

from earmuff.errors import EarmuffError
from earmuff_device.link.connection import choose_link
from earmuff_protos.enrollment import decode_enrollment, encode_enrollment


@pytest.fixture(scope="module")
def secure_cloud(tmp_path_factory, tones):
    with CloudProcess(tmp_path_factory.mktemp("secure"), "--tls", "--model", tones) as cloud:
        yield cloud


@pytest.fixture(scope="module")
def enrollment(secure_cloud):
    return secure_cloud.enroll("kitchen")


def altered(text: str, **fields) -> str:
    enrollment = decode_enrollment(text)
    for field, value in fields.items():
        setattr(enrollment, field, value)
    return encode_enrollment(enrollment)


def refusal(run) -> str:
    assert run.finish() == 1
    (line,) = run.lines
    return line


def test_an_enrolment_is_all_that_a_device_needs(
    tmp_path, device, secure_cloud, enrollment, scene_file
):
    (tmp_path / "kitchen.txt").write_text(f"{enrollment}\r\n", encoding="utf-8-sig")
    for given in (enrollment, tmp_path / "kitchen.txt"):
        run = device(None, "--enrollment", given, "--fast", "--file", scene_file)
        assert run.finish() == 0, run.log
        assert "over TLS" in run.log
        assert decode_enrollment(enrollment).credential not in run.log
        assert enrollment[-40:] not in run.log
    assert len(stored(secure_cloud, "kitchen")) == 6


def test_each_refusal_gives_its_reason(
    tmp_path, device, secure_cloud, shared_cloud, enrollment, scene_file
):
    elsewhere = ["--data-dir", tmp_path / "other", "--cloud", secure_cloud.address]
    stranger = decode_enrollment(earmuff("enroll", "kitchen", *elsewhere).stdout)
    cases = {
        "wrong": ["--enrollment", altered(enrollment, credential="guess")],
        "belongs to": ["--enrollment", altered(enrollment, device="hall")],
        "cannot speak as": ["--enrollment", enrollment, "--name", "hall"],
        "no credential": ["--cloud", secure_cloud.address, "--patience", 3],
        "CERTIFICATE": ["--enrollment", altered(enrollment, authority=stranger.authority)],
        "that it uses TLS": ["--enrollment", enrollment, "--cloud", shared_cloud.address],
        "cut short": ["--enrollment", enrollment[:300]],
    }
    runs = [
        device(None, *options, "--state-dir", tmp_path / str(number), "--file", scene_file)
        for number, options in enumerate(cases.values())
    ]
    for reason, run in zip(cases, runs, strict=True):
        line = refusal(run)
        assert reason in line
        assert enrollment[20:60] not in line
    assert not stored(secure_cloud, "hall")


def test_a_revoked_device_is_stopped_in_mid_stream(device, secure_cloud):
    options = ["--enrollment", secure_cloud.enroll("porch"), "--file", "-"]
    run = device(None, *options)
    run.wait_for("listening")
    secure_cloud.revoke("porch")
    run.wait_for("revoked")
    assert run.finish() == 1


def test_what_was_spooled_before_enrolling_arrives_after(device, secure_cloud):
    pipe = ["--file", "-", "--raw", "s16le:16000"]
    refused = device(secure_cloud.address, "--name", "loft", "--patience", 1, *pipe)
    refused.feed(scene())
    assert refused.finish() == 1
    assert "stay in the spool" in refused.log
    moved = secure_cloud.address.replace("127.0.0.1", "localhost")
    enrolled = device(None, "--enrollment", secure_cloud.enroll("loft"), "--cloud", moved, *pipe)
    enrolled.feed(scene()[:8000])
    assert enrolled.finish() == 0, enrolled.log
    assert [event[0] for event in stored(secure_cloud, "loft")] == ["low", "high", "low"]


def test_plain_text_off_loopback_is_refused_before_any_connection():
    for address in ("192.0.2.1:50051", "cloud.example:50051", "[2001:db8::1]:1", "0.0.0.0:1"):
        with pytest.raises(EarmuffError, match=r"not loopback.*plain text is refused.*enroll"):
            choose_link(address, "kitchen", None)


@pytest.mark.parametrize(
    ("status", "change"),
    [("missing", None), ("stale", {"encoder_hash": "0"}), ("failed", {"passed": False})],
)
def test_a_model_without_a_passed_audit_needs_allow_leaky(
    tmp_path, device, relay, tones, scene_file, status, change
):
    audit = shutil.copytree(tones, tmp_path / "model") / "audit.json"
    audit.write_text(json.dumps(json.loads(audit.read_text()) | change) if change else "")
    options = ["--model", audit.parent, "--fast", "--file", scene_file]
    line = refusal(device(relay.address, *options))
    assert f"audit {status}" in line
    assert "--allow-leaky" in line
    assert not relay.traffic
    if status == "failed":
        allowed = device(relay.address, *options, "--allow-leaky")
        assert allowed.finish() == 0
        assert "Warning: audit failed, but --allow-leaky is set: hears only tones" in allowed.lines


def test_a_degradation_outside_the_audit_needs_allow_leaky(device, shared_cloud, scene_file):
    options = [shared_cloud.address, "--degrade", "replace", "--fast", "--file", scene_file]
    assert "each side); leave out --degrade, audit with it, or give" in refusal(device(*options))
    allowed = device(*options, "--allow-leaky")
    assert allowed.finish() == 0
    assert "Warning: audit missing" in allowed.log
    assert "audit passed" not in allowed.log


@pytest.mark.parametrize("allowed", [True, False])
def test_memory_is_locked_or_the_device_says_that_it_is_not(program, device, shared_cloud, allowed):
    if allowed and os.geteuid():
        pytest.skip("only root may lock so much memory")
    unprivileged = [program("setpriv"), "--bounding-set=-ipc_lock"] if not os.geteuid() else []
    limited = [program("prlimit"), "--memlock=65536", *unprivileged]
    run = device(shared_cloud.address, *LIVE, before=[] if allowed else limited)
    run.wait_for("listening")
    status = Path(f"/proc/{run.pid}/status").read_text()
    locked_kb, anonymous_kb = (
        int(status.split(f"{k}:")[1].split()[0]) for k in ("VmLck", "RssAnon")
    )
    assert (locked_kb >= anonymous_kb) == allowed
    assert ("cannot lock the memory" in run.log) != allowed
