"""Signing in, enrolments, and nginx."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from aiohttp.test_utils import make_mocked_request
from cloud.dashboard.screens import all_live, all_show, visit
from cloud.servers import free_port, nginx
from cloud.wire import attempt, fetch, replay, windows
from cloud_process import CloudProcess
from playwright.sync_api import expect

from earmuff_cloud.access import enrollment
from earmuff_cloud.access.certificates import server_identity
from earmuff_cloud.store import credentials, sessions
from earmuff_cloud.store.database import open_store
from earmuff_cloud.web.guard import guard
from earmuff_protos.address import parse_address
from earmuff_protos.enrollment import decode_enrollment

SHIPPED = Path(__file__).parents[3] / "cloud/nginx.conf"


@pytest.fixture
def own_store(tmp_path):
    """Quicker than the commands, which have their own tests."""
    store = open_store(tmp_path)
    yield store
    store.close()


def sign_in(page, password):
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()


def test_a_viewer_signs_in_follows_enrolments_and_is_told_of_revocation(
    tmp_path, own_store, tones, screens
):
    password = enrollment.enroll_viewer(own_store, "me")
    with (
        CloudProcess(tmp_path, "--model", tones.path, "--tls") as cloud,
        visit(screens, cloud.url, "#/history") as pages,
    ):
        assert fetch(cloud, "/").headers["WWW-Authenticate"].startswith("Bearer")  # no prompt
        for page in pages:
            sign_in(page, "guess")
            expect(page.get_by_role("alert")).to_contain_text("not a viewer's password")
            sign_in(page, f" {password} ")
            expect(page.locator("#total")).to_have_text("0 events")
            page.get_by_role("link", name="Overview").click()
        all_show(pages, "#devices", "--enrollment kitchen.txt")

        line = enrollment.enroll_device(own_store, tmp_path, "hall", parse_address(cloud.address))
        all_show(pages, "#devices .state", "Enrolled, not yet connected")
        hall = decode_enrollment(line)
        attempt(cloud.address, tones, "hall", credential=hall.credential, authority=hall.authority)
        all_show(pages, "#devices .state", "Offline")
        enrollment.revoke(own_store, "hall")
        all_show(pages, "#devices .state", "Revoked")

        for page in pages:
            (cookie,) = page.context.cookies()
            assert (cookie["httpOnly"], cookie["secure"], cookie["sameSite"]) == (1, 1, "Strict")
            header = {"Cookie": f"{cookie['name']}={cookie['value']}"}
            assert fetch(cloud, "/api/events", **header).status == 200
            page.get_by_role("button", name="Sign out").click()
            sign_in(page, password)
            assert fetch(cloud, "/api/events", **header).status == 401
        all_live(pages)
        enrollment.revoke(own_store, "me")
        all_show(pages, ".signin", "has been revoked")
        for page in pages:
            page.reload()
        all_show(pages, ".signin", "has been revoked")


def test_a_session_runs_out(store, monkeypatch):
    viewer = credentials.find(store, enrollment.enroll_viewer(store, "me"))
    lasting = sessions.begin(store, viewer)
    monkeypatch.setattr(sessions, "LIFE_SECONDS", -1)
    assert sessions.viewer_of(store, sessions.begin(store, viewer)) is None
    assert sessions.viewer_of(store, lasting) == viewer


def test_another_machine_is_told_to_use_https():
    request = make_mocked_request("GET", "/healthz").clone(remote="192.0.2.1")
    with ThreadPoolExecutor() as thread:  # Playwright's loop runs in this one
        response = thread.submit(asyncio.run, guard(request, None)).result()
    assert (response.status, "use https://" in response.text) == (400, True)


def shipped_server(folder, port, upstream):
    config, (key, certificate) = SHIPPED.read_text(), server_identity(folder / "proxy", [])
    for old, new in {
        "443": f"127.0.0.1:{port}",
        "/etc/ssl/home/fullchain.pem": certificate,
        "/etc/ssl/home/privkey.pem": key,
        "http://127.0.0.1:8480": upstream,
    }.items():
        config = config.replace(f" {old}", f" {new}")
    return config


def test_the_usual_proxies_work_and_a_wrong_one_is_named(
    tmp_path, own_store, tones, screens, program
):
    def works(page, url, password=None):
        page.goto(f"{url}#/?device=hall")
        if password:
            sign_in(page, password)
        page.get_by_role("switch", name="Low").click()
        expect(page.locator(".class.saving, .class .error")).to_have_count(0)
        expect(page.locator("#link")).to_have_text("Live")

    with CloudProcess(tmp_path, "--model", tones.path, "--host-name", "Own.example") as cloud:
        replay(cloud, tones, "hall", windows("h"))
        assert fetch(cloud, "/api/events", Host="own.example:80").status == 200
        plain, secure, upstream = free_port(), free_port(), cloud.url
        careless = f"""server {{ listen 127.0.0.1:{plain};
            location /api/ {{ proxy_pass {upstream}; }}
            location /bare {{ proxy_pass {upstream}/; }}
            location /whole/ {{ proxy_pass {upstream}; }}
            location / {{ return 404; }} }}"""
        servers = careless + shipped_server(tmp_path, secure, upstream)
        default, shipped = f"http://127.0.0.1:{plain}", f"https://home.localhost:{secure}/earmuff"
        with (
            nginx(program("nginx"), tmp_path, secure, servers),
            visit(screens, shipped) as pages,
        ):
            all_show(pages, "#problem", "start the cloud with --login")
            with fetch(cloud, "/api/stream", url=default) as stream:
                assert stream.readline() == b"retry: 1000\n"
            assert b"strip its own sub-path" in fetch(cloud, "/whole/", url=default).read()
            for page in pages:
                works(page, f"{default}/bare")
            replay(cloud, tones, "hall", windows("h"))
            for page in pages:
                expect(page.locator("#feed .event")).to_have_count(2)

            cloud.stop()
            all_show(pages, "#problem", "The proxy cannot reach the cloud (HTTP 502)")
            password = enrollment.enroll_viewer(own_store, "me")
            assert cloud.start().url.startswith("https")
            for page in pages:
                works(page, shipped, password)
                assert [cookie["path"] for cookie in page.context.cookies()] == ["/earmuff"]
            works(pages[0], f"{default}/bare/", password)
