"""The proxy between a real device and a real cloud, all on loopback."""

import socket
from contextlib import contextmanager

import numpy as np
import pytest
from click.testing import CliRunner
from cloud_process import CloudProcess, earmuff
from tools.tones import hiss, tone, tone_bundle, write

from earmuff.embedder import Embedder
from earmuff_attacker.intercept.capture import read_capture
from earmuff_attacker.intercept.train import read_traffic
from earmuff_cli.main import main
from earmuff_experiments.processes import Process
from earmuff_protos.enrollment import decode_enrollment

AUDIO = np.concatenate([hiss(3), tone(500), hiss(4), tone(3000), hiss(3)])


@pytest.fixture
def bundle(tmp_path):
    return tone_bundle(tmp_path / "tones")


@contextmanager
def proxy(cloud: str, record, *more):
    words = "attack", "proxy", "--listen", "127.0.0.1:0", "--cloud", cloud, "--record", record
    with Process(*words, "--json", *more) as process:
        yield process.ready()["listen"]
    assert process.returncode == 0 and process.log.startswith("Recorded"), process.log


def replay(bundle, address: str, *more):
    scene = write(bundle.path.parent / "scene.wav", AUDIO)
    model = "--model", bundle.path, "--allow-leaky", "--degrade", "none"
    state = "--state-dir", bundle.path.parent / "state", "--patience", 30
    return earmuff("device", "--cloud", address, "--file", scene, "--fast", *model, *state, *more)


def test_it_records_the_codes_and_the_cloud_notices_nothing(bundle, spectrum, tmp_path):
    record = tmp_path / "capture.jsonl"
    with CloudProcess(tmp_path / "cloud", "--model", bundle.path) as cloud:
        with proxy(cloud.address, record) as address:
            assert replay(bundle, address, "--name", "küche").returncode == 0
            unknown = replay(spectrum, address, "--name", "other")
        events = cloud.events()
    assert [(e["device"], e["label"]) for e in events] == [("küche", "low"), ("küche", "high")]
    assert unknown.returncode and "refused this device" in unknown.stderr
    sent = Embedder(bundle, "none").push(AUDIO, last=True)
    assert read_traffic(record, "küche").codes.tolist() == sent.tolist()
    assert len({message.size for message in read_capture(record)}) == 1
    assert record.stat().st_mode & 0o077 == 0


def test_over_tls_only_the_clouds_own_keys_let_it_in(bundle, tmp_path):
    with CloudProcess(tmp_path / "another", "--tls"):
        pass
    with CloudProcess(tmp_path / "cloud", "--tls", "--model", bundle.path) as cloud:
        enrollment = cloud.enroll("hall")
        with proxy(cloud.address, tmp_path / "stranger", "--keys", tmp_path / "another") as address:
            refused = replay(bundle, address, "--enrollment", enrollment, "--patience", 3)
        with proxy(cloud.address, tmp_path / "operator", "--keys", cloud.data_dir) as address:
            assert replay(bundle, address, "--enrollment", enrollment).returncode == 0
        assert [event["label"] for event in cloud.events()] == ["low", "high"]
    assert refused.returncode and "is the cloud that enrolled this device" in refused.stderr
    assert not list(read_capture(tmp_path / "stranger"))
    assert set(read_traffic(tmp_path / "operator").codes) == {0, 1, 2}
    assert decode_enrollment(enrollment).credential not in (tmp_path / "operator").read_text()


def test_bad_options_get_one_line_and_touch_nothing(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.write_text("precious")
    with (
        socket.create_server(("127.0.0.1", 0)) as cloud,
        socket.create_server(("127.0.0.1", 0)) as s,
    ):
        ours, taken = (f"127.0.0.1:{server.getsockname()[1]}" for server in (cloud, s))
        for words, cause in [
            (["--listen", "0.0.0.0:0"], "not loopback"),
            (["--cloud", f"0.0.0.0:{cloud.getsockname()[1]}"], "not loopback"),
            (["--cloud", "a b"], "HOST:PORT"),
            (["--listen", ours], "forward to itself"),
            (["--listen", taken], "in use"),
            (["--keys", tmp_path], "started with TLS"),
            (["--record", old], "already exists"),
        ]:
            usual = ["--listen", "127.0.0.1:0", "--cloud", ours, "--record", new]
            done = CliRunner().invoke(main, ["attack", "proxy", *map(str, usual + words)])
            assert done.exit_code == 1 and cause in done.stderr and done.stderr.count("\n") == 1
    assert old.read_text() == "precious" and not new.exists()
