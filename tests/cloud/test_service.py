"""Starting, watching and stopping a real cloud process."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from cloud.wire import Link, attempt, channel, events_of, fetch, replay, windows
from cloud_process import CloudProcess, earmuff, eventually
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from earmuff_cloud import ports
from earmuff_cloud.settings import DEFAULT_HTTP


def test_health_reflection_and_metrics(cloud, tones, name):
    replay(cloud, tones, name, windows("l"))
    with channel(cloud.address) as opened:
        answer = health_pb2_grpc.HealthStub(opened).Check(health_pb2.HealthCheckRequest())
        reflected = ProtoReflectionDescriptorDatabase(opened)
        assert {"earmuff.v1.Ingest", "earmuff.v1.Events"} < set(reflected.get_services())
        assert reflected.FindFileContainingSymbol("earmuff.v1.Ingest").service[0].name == "Ingest"
    assert answer.status == answer.SERVING
    with fetch(cloud, "/metrics") as response:
        assert b'earmuff_events_total{label="low"}' in response.read()


@pytest.mark.parametrize("option", ["--listen", "--http"])
def test_a_port_in_use_gets_one_line(cloud, tmp_path, option):
    taken = cloud.address if option == "--listen" else cloud.url.removeprefix("http://")
    ports = {"--listen": "127.0.0.1:0", "--http": "127.0.0.1:0", option: taken}
    done = earmuff("cloud", "--data-dir", tmp_path / "second", *sum(ports.items(), ()))
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert f"{taken} is already in use" in line and option in line
    assert not (tmp_path / "second").exists()


def test_systemd_accepts_the_unit(program, tmp_path):
    shipped = Path(__file__).parents[2] / "cloud/earmuff-cloud.service"
    copy = tmp_path / shipped.name
    copy.write_text(shipped.read_text().replace("/opt/earmuff/bin/earmuff", sys.executable))
    verify = [program("systemd-analyze"), "verify", "--man=no", "--generators=no", copy]
    assert copy.name not in subprocess.check_output(verify, stderr=subprocess.STDOUT, text=True)


def test_the_default_dashboard_port_gives_way(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr(ports, "DEFAULT_HTTP", DEFAULT_HTTP._replace(port=port))
        with ports.bind_http(None) as bound:
            assert bound.getsockname()[1] != port


def test_a_graceful_stop_keeps_and_acknowledges_everything(tmp_path, tones):
    with CloudProcess(tmp_path, "--model", tones.path, "--max-streams", 1) as cloud:
        with Link(cloud.address, tones, "a") as link, fetch(cloud, "/api/stream"):
            link.send(windows("lll", last=False))
            eventually(lambda: events_of(cloud, "a"))
            assert attempt(cloud.address, tones, "b")[0] == StatusCode.RESOURCE_EXHAUSTED
            assert cloud.stop() == 0
            assert link.finish() == (StatusCode.UNAVAILABLE, "the cloud is stopping")
            assert link.acknowledged == 3
        assert [event["ongoing"] for event in cloud.events()] == [False]
        assert {json.loads(line)["level"] for line in cloud.log.splitlines()} == {"info", "warning"}
