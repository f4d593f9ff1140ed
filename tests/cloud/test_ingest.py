"""The stream, against a real cloud process."""

import resource
import sqlite3
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
from cloud.wire import (
    START,
    Link,
    attempt,
    events_of,
    fetch,
    replay,
    spans,
    state_of,
    windows,
)
from cloud_process import CloudProcess, eventually
from grpc import StatusCode

from earmuff.bundle import load_bundle
from earmuff.offline import stream_events
from earmuff.pipeline.classifier import code_dtype
from earmuff_cloud.settings import MAX_STREAMS_PER_DEVICE
from earmuff_protos.transport import ACK_SECONDS, MAX_MESSAGE_BYTES
from earmuff_protos.v1.ingest_pb2 import FLAG_STALLED, Ack, Window


@pytest.mark.parametrize("model", ["home", "open", "undefended", "adversarial"])
def test_every_shipped_bundle_stores_what_classify_finds(cloud, name, model):
    bundle, rng = load_bundle(model), np.random.default_rng(0)
    if bundle.manifest.discrete:
        codes = (rng.integers(len(bundle.labels), size=600) * (rng.random(600) < 0.6)).astype(
            code_dtype(bundle)
        )
    else:
        codes = rng.normal(0, 3, (600, bundle.manifest.embedding_dim)).astype("<f4")
    replay(cloud, bundle, name, windows([code.tobytes() for code in codes], START))
    expected = sorted(stream_events(bundle, [codes]), key=lambda event: event.label)
    stored = sorted(events_of(cloud, name), key=lambda event: event["label"])
    assert len(expected) > 10
    assert spans(stored) == [(e.label, e.start, e.end) for e in expected]
    assert [e["score"] for e in stored] == pytest.approx([e.score for e in expected], abs=1.1e-4)
    assert not any(event["ongoing"] for event in stored)


def test_thousands_of_recordings_in_one_stream_and_then_again(cloud, tones, name):
    messages = [window for i in range(2000) for window in windows("l.", START + i)]
    replay(cloud, tones, name, messages)
    replay(cloud, tones, name, messages[:500])
    assert spans(cloud.events("--device", name)) == [("low", i, i + 1) for i in range(2000)]


def test_an_event_ends_on_disconnect_and_continues_on_reconnect(cloud, tones, name):
    messages = windows("." * 20 + "llllll....", START)
    with Link(cloud.address, tones, name) as link:
        link.send(messages[:23]).wait()
        assert state_of(cloud, name) == "online"
    eventually(lambda: state_of(cloud, name) == "offline")
    (first,) = events_of(cloud, name)
    assert (spans([first]), first["ongoing"]) == ([("low", 10, 12)], False)
    replay(cloud, tones, name, messages[21:])
    (whole,) = events_of(cloud, name)
    assert (spans([whole]), whole["id"]) == ([("low", 10, 13.5)], first["id"])


def test_an_event_ends_by_time_and_a_stall_shows(cloud, tones, name):
    stall = Window(recording=bytes(16), index=0, start_us=0, flags=FLAG_STALLED, code=b"\0")
    with Link(cloud.address, tones, name) as link:
        link.send([*windows("ll", last=False), stall])
        eventually(lambda: [e["ongoing"] for e in events_of(cloud, name)] == [False])
        assert state_of(cloud, name) == "stalled"
        link.send(windows(".", last=False))
        eventually(lambda: state_of(cloud, name) == "online")


def test_only_what_is_durable_is_acknowledged(tmp_path, tones):
    messages = windows("lll....hh" + "." * 20 + "hhh..ll" + "." * 20, START)
    with CloudProcess(tmp_path, "--model", tones.path) as cloud:
        with Link(cloud.address, tones, "a") as link:
            link.send(messages[:30]).wait()
            with closing(sqlite3.connect(tmp_path / "earmuff.db", timeout=60)) as other:
                other.execute("BEGIN IMMEDIATE")
                link.send(messages[30:])
                counts = {Ack.FromString(next(link.replies)).count for _ in range(8)}
                cloud.kill()
        assert counts == {30}
        assert len(cloud.events()) == 3
        replay(cloud.start(), tones, "a", messages[25:])
        whole = [("low", 0, 2), ("high", 3.5, 5), ("high", 14.5, 16.5), ("low", 17, 18.5)]
        assert spans(cloud.events()) == whole


def test_a_full_disk_holds_acknowledgements_until_there_is_room(tmp_path, tones):
    with (
        CloudProcess(tmp_path, "--model", tones.path) as cloud,
        Link(cloud.address, tones, "a") as link,
    ):
        link.send(windows("." * 20)).wait()
        full = 4096, resource.RLIM_INFINITY  # room for the log, but for no write to the store
        roomy = resource.prlimit(cloud.process.pid, resource.RLIMIT_FSIZE, full)
        link.send(windows("lll" + "." * 20, START))
        eventually(lambda: "check the file and its disk" in cloud.log)
        assert Ack.FromString(next(link.replies)).count == 20
        assert fetch(cloud, "/healthz").status == 503
        resource.prlimit(cloud.process.pid, resource.RLIMIT_FSIZE, roomy)
        assert link.finish()[0] == StatusCode.OK
        assert spans(events_of(cloud, "a")) == [("low", 0, 2)]


def test_replies_do_not_depend_on_what_is_heard(cloud, tones, name):
    """A reply for each event or commit would make twelve. Load only raises the number allowed."""
    began, replies = time.monotonic(), []
    with Link(cloud.address, tones, name) as link:
        for count in range(1, 13):
            link.send(windows("l"))
            eventually(lambda count=count: len(events_of(cloud, name)) == count)
        while not replies or Ack.FromString(replies[-1]).count < link.sent:
            replies.append(next(link.replies))
    assert len({len(reply) for reply in replies}) == 1
    assert len(replies) <= 2 + (time.monotonic() - began) / ACK_SECONDS


def changed(**fields):
    window = windows("l")[0]
    window.MergeFrom(Window(**fields))
    return window


@pytest.mark.parametrize(
    ("message", "status"),
    [
        (b"\xff\xff\xff", StatusCode.INVALID_ARGUMENT),
        (b"", StatusCode.INVALID_ARGUMENT),
        (changed(code=b"\x03"), StatusCode.INVALID_ARGUMENT),
        (changed(code=b"\x01\x01"), StatusCode.INVALID_ARGUMENT),
        (changed(recording=b"short"), StatusCode.INVALID_ARGUMENT),
        (changed(flags=4), StatusCode.INVALID_ARGUMENT),
        (changed(index=2**64 - 1), StatusCode.OUT_OF_RANGE),
        (changed(start_us=2**63 - 1), StatusCode.OUT_OF_RANGE),
        (changed(code=bytes(MAX_MESSAGE_BYTES)), StatusCode.RESOURCE_EXHAUSTED),
    ],
    ids=["garbage", "empty", "code", "size", "recording", "flags", "index", "time", "oversized"],
)
def test_a_bad_message_ends_only_its_own_stream(cloud, tones, name, message, status):
    with Link(cloud.address, tones, name) as bystander:
        assert bystander.accepted()
        assert attempt(cloud.address, tones, name, [message])[0] == status
        assert bystander.send(windows("h")).finish()[0] == StatusCode.OK
    assert [event["label"] for event in events_of(cloud, name)] == ["high"]


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_an_embedding_must_be_numbers(cloud, name, value):
    bundle = load_bundle("undefended")
    code = np.full(code_dtype(bundle).shape, value, "<f4").tobytes()
    assert attempt(cloud.address, bundle, name, windows([code]))[0] == StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize("bad", ["<script>", "a/#", "=1+1", "'; --", "", "x" * 65])
def test_a_name_that_could_be_code_is_refused(cloud, tones, bad):
    status, reason = attempt(cloud.address, tones, bad, windows("l"))
    assert (status, "name" in reason) == (StatusCode.INVALID_ARGUMENT, True)
    assert state_of(cloud, bad) is None


def test_an_unknown_encoder_is_refused(cloud, name):
    status, reason = attempt(cloud.address, "0" * 64, name)
    assert (status, "--model" in reason) == (StatusCode.FAILED_PRECONDITION, True)


def test_a_device_has_only_so_many_streams(cloud, tones, name):
    with ExitStack() as stack:
        for _ in range(MAX_STREAMS_PER_DEVICE):
            assert stack.enter_context(Link(cloud.address, tones, name)).accepted()
        assert attempt(cloud.address, tones, name)[0] == StatusCode.RESOURCE_EXHAUSTED
        replay(cloud, tones, f"{name}b", [])
