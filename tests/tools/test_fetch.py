"""Downloads, against a server on loopback."""

import hashlib
import shutil
import subprocess
import threading
from dataclasses import replace
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from tools import layouts

from earmuff_data.datasets.archives import DOWNLOADS
from earmuff_data.datasets.corpus import load_corpus


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        path = server.folder / self.path.lstrip("/")
        server.agents.add(self.headers["User-Agent"])
        if server.refusals:
            status, retry_after = server.refusals.pop(0)
            self.send_response(status)
            self.send_header("Retry-After", retry_after)
            return self.end_headers()
        if not path.exists():
            return self.send_error(404)
        start = int(self.headers["Range"][len("bytes=") : -1]) if server.ranges else 0
        body = path.read_bytes()[start:]
        server.starts.append(start)
        self.send_response(206 if server.ranges else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: server.cut_after])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves small archives under the real ones' names. Every download points at it."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Files) as http:
        http.folder, http.ranges, http.cut_after, http.starts = tmp_path / "served", True, None, []
        http.refusals, http.agents = [], set()
        http.url = f"http://127.0.0.1:{http.server_port}"
        for name, download in DOWNLOADS.items():
            monkeypatch.setitem(DOWNLOADS, name, replace(download, url=http.url))
        layouts.esc50(tmp_path / "ESC-50-master")
        layouts.librispeech(tmp_path / "LibriSpeech", speakers=range(1, 61))
        shutil.make_archive(http.folder / "master", "zip", tmp_path, "ESC-50-master")
        shutil.make_archive(http.folder / "dev-clean", "gztar", tmp_path, "LibriSpeech")
        with (http.folder / "dev-clean.tar.gz").open("ab") as archive:
            archive.write(bytes(400_000))
        publish(http, "librispeech-dev-clean", "dev-clean.*")
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        yield http
        http.shutdown()


def publish(server, name, pattern):
    paths = server.folder.glob(pattern)
    checksums = {
        path.name: f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}" for path in paths
    }
    DOWNLOADS[name] = replace(DOWNLOADS[name], checksums=checksums)


def test_commands_use_the_starter_once_it_is_fetched(run, server):
    assert "earmuff data fetch starter" in run("data", "show").stderr
    assert "CC BY-NC" in run("data", "fetch", "starter").stderr
    rows = run("data", "show", "--json").rows
    assert rows[0] == {"dataset": "esc50", "label": "dog", "train": 3, "val": 1, "test": 1}
    assert sum(rows[1][split] for split in ("train", "val", "test")) == 120
    assert run("data", "fetch", "starter").exit_code == 0
    assert server.starts == [0, 0]


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_resumes_where_the_server_allows(run, server, ranges):
    server.cut_after, server.ranges = 70_000, ranges
    assert "to resume" in run("data", "fetch", "librispeech-dev-clean").stderr
    assert "no data" in run("data", "show").stderr
    server.cut_after = None
    assert run("data", "fetch", "librispeech-dev-clean").exit_code == 0
    assert server.starts[-1] == (4 * 65536 if ranges else 0)
    assert len(load_corpus([]).speech) == 120


@pytest.mark.parametrize(
    ("name", "file", "message"),
    [("librispeech-dev-clean", "dev-clean.tar.gz", "checksum"), ("esc50", "master.zip", "damaged")],
)
def test_a_damaged_archive_is_refused_and_fetched_again(run, server, name, file, message):
    good = (server.folder / file).read_bytes()
    (server.folder / file).write_bytes(good[:2000] + b"damage" + good[2006:])
    assert message in run("data", "fetch", name).stderr
    assert "no data" in run("data", "show").stderr
    (server.folder / file).write_bytes(good)
    assert run("data", "fetch", name).exit_code == 0


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr("earmuff_data.datasets.downloads.time", SimpleNamespace(sleep=waits.append))
    return waits


def test_a_busy_server_is_asked_again_when_it_says(run, server, waits):
    server.refusals = [(429, "20"), (503, "soon"), (500, ""), (502, formatdate(0, usegmt=True))]
    result = run("data", "fetch", "esc50")
    assert (result.exit_code, waits) == (0, [20, 2, 4, 8])
    assert "429 Too Many Requests; asking again in 20 s" in result.stderr
    assert [agent.partition("/")[0] for agent in server.agents] == ["earmuff"]


@pytest.mark.parametrize(
    ("refusal", "asked_again"), [((503, ""), 7), ((429, "9999"), 0), ((403, "1"), 0)]
)
def test_a_server_that_keeps_refusing_gets_one_line(run, server, waits, refusal, asked_again):
    server.refusals = [refusal] * 99
    result = run("data", "fetch", "esc50")
    assert (result.exit_code, len(waits)) == (1, asked_again)
    assert f"master.zip: {refusal[0]}" in result.stderr.splitlines()[-1]


def test_split_archives_are_joined(run, server, tmp_path, program):
    root = layouts.fsd50k(tmp_path / "fsd", seconds=2)
    for part in root.iterdir():
        command = [
            program("zip"),
            "-qr",
            "-s",
            "64k",
            server.folder / f"{part.name}.zip",
            part.name,
        ]
        subprocess.run(command, cwd=root, check=True)
    publish(server, "fsd50k", "FSD50K.*")
    assert "FSD50K.dev_audio.z02" in DOWNLOADS["fsd50k"].checksums
    assert run("data", "fetch", "fsd50k", "--to", tmp_path / "mine").exit_code == 0
    assert [path.name for path in (tmp_path / "mine").iterdir()] == ["fsd50k"]
    events = load_corpus([tmp_path / "mine"]).events
    assert [clip.path.read_bytes() for clip in events] == [
        clip.path.read_bytes() for clip in load_corpus([root]).events
    ]


def test_a_missing_file_and_an_unknown_name_get_one_line(run, server):
    result = run("data", "fetch", "esc50", "--mirror", f"{server.url}/elsewhere/")
    assert "/elsewhere/master.zip: 404" in result.stderr.splitlines()[-1]
    assert "choose from starter" in run("data", "fetch", "audioset").stderr
