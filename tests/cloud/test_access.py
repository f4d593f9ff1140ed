"""TLS, enrolment and logins, against real cloud processes."""

import grpc
import pytest
from cloud.wire import Link, api, attempt, channel, fetch, replay, windows
from cloud_process import CloudProcess, earmuff
from grpc import StatusCode

from earmuff.errors import EarmuffError
from earmuff_cloud.access.certificates import authority_pem, server_identity
from earmuff_protos.enrollment import decode_enrollment
from earmuff_protos.v1.events_pb2 import WatchRequest
from earmuff_protos.v1.events_pb2_grpc import EventsStub


@pytest.fixture(scope="module")
def secure(tmp_path_factory, tones):
    folder = tmp_path_factory.mktemp("secure")
    with CloudProcess(folder, "--model", tones.path, "--tls", "--login") as cloud:
        cloud.kitchen = decode_enrollment(cloud.enroll("kitchen"))
        cloud.password = cloud.command("enroll", "--viewer", "me").strip()
        yield cloud


def keys(enrollment):
    return {"credential": enrollment.credential, "authority": enrollment.authority}


def test_an_enrolled_device_streams_and_no_secret_is_kept(secure, tones):
    kitchen = secure.kitchen
    assert (
        attempt(kitchen.cloud, tones, "kitchen", windows("l"), **keys(kitchen))[0] == StatusCode.OK
    )
    assert api(secure, "events", password=secure.password)["events"][0]["device"] == "kitchen"
    files = [path for path in secure.data_dir.rglob("*") if path.is_file()]
    kept = b"".join(path.read_bytes() for path in files) + secure.log.encode()
    assert kitchen.credential.encode() not in kept and secure.password.encode() not in kept
    assert not any(path.stat().st_mode & 0o077 for path in files)


def test_enrolling_twice_or_to_no_file_loses_no_credential(secure, tones, tmp_path):
    settings, out = tmp_path / "cloud.toml", tmp_path / "attic.txt"
    settings.write_text(f'[cloud]\nData_Dir = "{secure.data_dir}"\nlogin = true\n')
    enroll = "enroll", "attic", "--cloud", secure.address, "--config", settings, "--out"
    assert earmuff(*enroll, settings / "no/folder").returncode == 1
    first, second = earmuff(*enroll, out), earmuff(*enroll, out)
    assert (first.returncode, first.stdout, second.returncode) == (0, "", 1)
    assert not out.stat().st_mode & 0o077
    attic = decode_enrollment(out.read_text())
    assert attempt(attic.cloud, tones, "attic", windows("l"), **keys(attic))[0] == StatusCode.OK
    assert len(secure.events("--device", "attic", "--label", "Low")) == 1


def test_each_refusal_gives_its_reason(secure, tones, tmp_path):
    good = keys(secure.kitchen)
    for name, change, status, reason in [
        ("kitchen", {"credential": None}, StatusCode.UNAUTHENTICATED, "missing"),
        ("kitchen", {"credential": "guess"}, StatusCode.UNAUTHENTICATED, "wrong"),
        ("hall", {}, StatusCode.PERMISSION_DENIED, "belongs to 'kitchen'"),
        ("me", {"credential": secure.password}, StatusCode.PERMISSION_DENIED, "viewer"),
        ("kitchen", {"authority": authority_pem(tmp_path)}, StatusCode.UNAVAILABLE, "andshake"),
        ("kitchen", {"authority": None}, StatusCode.UNAVAILABLE, ""),
    ]:
        got, details = attempt(secure.address, tones, name, windows("h"), **(good | change))
        assert (got, reason in details) == (status, True), details
    assert not api(secure, "events?label=high", password=secure.password)["events"]


def test_revoking_cuts_open_streams_and_frees_the_name(secure, tones):
    old = decode_enrollment(secure.enroll("hall"))
    password = secure.command("enroll", "--viewer", "guest").strip()
    assert "already enrolled" in earmuff("enroll", "hall", *secure.store_options).stderr
    with (
        Link(secure.address, tones, "hall", **keys(old)) as link,
        fetch(secure, "/api/stream", password=password) as live,
    ):
        assert link.accepted() and live.status == 200
        secure.revoke("hall")
        secure.revoke("guest")
        with pytest.raises(grpc.RpcError, match="revoked"):
            list(link.replies)
        assert live.read().startswith(b"retry")  # returns only because the cloud ends it
    new = decode_enrollment(secure.enroll("hall"))
    assert "revoked" in attempt(secure.address, tones, "hall", **keys(old))[1]
    assert attempt(secure.address, tones, "hall", **keys(new))[0] == StatusCode.OK
    listed = [line.split()[2:] for line in secure.command("enroll", "--list").splitlines()]
    assert ["revoked", "hall"] in listed and ["valid", "hall"] in listed


@pytest.mark.parametrize(
    "path",
    ["/", "//api/events", "/api/status", "/audits/0", "/api/events", "/api/events.csv", "/metrics"],
)
def test_only_a_viewer_reads_over_http(secure, path):
    for password, status in [
        (None, 401),
        ("guess", 401),
        (secure.kitchen.credential, 403),
        (secure.password, 200),
    ]:
        with fetch(secure, path, password=password) as response:
            assert response.status == (404 if (path, status) == ("/audits/0", 200) else status)


def test_only_a_viewer_watches_over_grpc(secure, tones):
    replayed = attempt(secure.address, tones, "kitchen", windows("l"), **keys(secure.kitchen))
    assert replayed[0] == StatusCode.OK
    with channel(secure.address, secure.kitchen.authority) as opened:

        def watch(secret):
            metadata = [("authorization", f"Bearer {secret}")] if secret else []
            return EventsStub(opened).Watch(WatchRequest(after_revision=0), 60, metadata)

        assert watch(None).code() == StatusCode.UNAUTHENTICATED
        assert watch(secure.kitchen.credential).code() == StatusCode.PERMISSION_DENIED
        assert next(watch(secure.password)).device == "kitchen"


def test_the_first_viewer_closes_every_way_of_reading(tmp_path, database, tones):
    def ways(password=None):
        metadata = [("authorization", f"Bearer {password}")] if password else []
        with channel(cloud.address) as opened:
            watch = EventsStub(opened).Watch(WatchRequest(after_revision=0), 60, metadata)
            try:
                watched = next(watch).device
            except grpc.RpcError as error:
                watched = error.code()
        paths = "/", "/api/events", "/api/events.csv", "/api/stream", "/api/receivers", "/metrics"
        return watched, {fetch(cloud, path, password=password).status for path in paths}

    closed, readable = (StatusCode.UNAUTHENTICATED, {401}), ("hall", {200})
    with CloudProcess(tmp_path, "--model", tones.path, database=database) as cloud:
        replay(cloud, tones, "hall", windows("l"))
        assert ways() == readable
        with fetch(cloud, "/api/stream") as stream, channel(cloud.address) as opened:
            watch = EventsStub(opened).Watch(WatchRequest(), 60)
            watch.initial_metadata()
            password = cloud.command("enroll", "--viewer", "me").strip()
            assert (ways(), ways(password)) == (closed, readable)
            assert watch.code() == StatusCode.UNAUTHENTICATED
            assert stream.read().startswith(b"retry")  # returns only because the cloud ends it
        cloud.stop()
        assert cloud.start().started["login"]
        assert (ways(), ways(password)) == (closed, readable)
        cloud.revoke("me")
        assert ways() == ways(password) == closed
        cloud.stop()
        cloud.arguments += ["--no-login"]
        cloud.start()
        assert ways() == readable


def test_login_covers_watching_before_anyone_is_enrolled(tmp_path):
    with CloudProcess(tmp_path, "--login") as cloud, channel(cloud.address) as opened:
        assert EventsStub(opened).Watch(WatchRequest(), 60).code() == StatusCode.UNAUTHENTICATED
        cloud.command("enroll", "--viewer", "me")
        assert " --login\n" in earmuff("enroll", "hall", *cloud.store_options).stderr


def test_enrolling_turns_tls_on_and_reserves_the_name(tmp_path, tones):
    with CloudProcess(tmp_path, "--model", tones.path) as cloud:
        replay(cloud, tones, "porch", [])
        porch = decode_enrollment(cloud.enroll("porch"))
        assert attempt(cloud.address, tones, "porch")[0] == StatusCode.UNAUTHENTICATED
        cloud.stop()
        assert cloud.start().started["tls"]
        assert attempt(porch.cloud, tones, "porch", **keys(porch))[0] == StatusCode.OK


def test_plain_text_is_refused_off_loopback(tmp_path):
    done = earmuff("cloud", "--listen", "0.0.0.0:0", "--no-tls", "--data-dir", tmp_path)
    assert (done.returncode, "loopback only" in done.stderr) == (1, True)


def test_off_loopback_both_ports_need_tls_and_credentials(tmp_path, tones):
    cloud = CloudProcess(tmp_path, "--model", tones.path)
    cloud.address, cloud.url = "0.0.0.0:0", "http://0.0.0.0:0"
    with cloud:
        address, url = (text.replace("0.0.0.0", "127.0.0.1") for text in (cloud.address, cloud.url))
        assert attempt(address, tones, "a")[0] == StatusCode.UNAVAILABLE
        anonymous = attempt(address, tones, "a", authority=authority_pem(tmp_path))
        assert anonymous[0] == StatusCode.UNAUTHENTICATED
        with fetch(cloud, "/", url=url) as page, fetch(cloud, "/healthz", url=url) as health:
            assert (url[:6], page.status, health.status) == ("https:", 401, 200)


def test_the_dashboard_takes_the_users_own_certificate(tmp_path):
    own = tmp_path / "own.pem"
    own.write_bytes(b"".join(path.read_bytes() for path in server_identity(tmp_path / "own", [])))
    with CloudProcess(tmp_path / "cloud", "--web-certificate", own) as cloud:
        cloud.data_dir = tmp_path / "own"  # whose authority `fetch` trusts
        assert fetch(cloud, "/").status == 401


def test_a_lost_key_is_never_replaced_silently(tmp_path):
    assert authority_pem(tmp_path) == authority_pem(tmp_path)
    (tmp_path / "tls/authority-key.pem").unlink()
    with pytest.raises(EarmuffError, match=r"authority-key\.pem is missing or damaged"):
        authority_pem(tmp_path)
