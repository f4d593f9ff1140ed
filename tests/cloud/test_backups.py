"""Backing up and restoring, with the commands and by hand."""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from cloud.servers import Receiver
from cloud.wire import START, api, attempt, events_of, replay, windows
from cloud_process import CloudProcess, earmuff, eventually
from grpc import StatusCode
from standardwebhooks import Webhook

from earmuff.errors import EarmuffError
from earmuff_cloud.backups import back_up, restore
from earmuff_cloud.store import copies, credentials, events, summaries
from earmuff_cloud.store.database import open_store
from earmuff_cloud.store.events import Filter, StoredEvent
from earmuff_protos.enrollment import decode_enrollment


def test_a_backup_moves_a_cloud_to_a_new_machine(tmp_path, database, tones):
    """From SQLite to either kind of store."""
    saved = tmp_path / "saved.zip"
    with Receiver() as hook:
        options = "--model", tones.path, "--tls", "--webhook", hook.url
        with CloudProcess(tmp_path / "old", *options) as old:
            hall = decode_enrollment(old.enroll("hall"))
            keys = {"credential": hall.credential, "authority": hall.authority}
            hook.status = 500
            attempt(old.address, tones, "hall", windows("l....h", START), **keys)
            api(old, "devices/hall/rules/low", {"enabled": False})
            before = [api(old, path) for path in ("events", "counts?days=366")]
            old.command("backup", saved)
        verifier = Webhook((tmp_path / "old/webhook-secret").read_text().strip())
        assert not saved.stat().st_mode & 0o077

        hook.status, new = 204, CloudProcess(tmp_path / "new", *options, database=database)
        new.command("restore", saved)
        with new:
            assert [api(new, path) for path in ("events", "counts?days=366")] == before
            assert attempt(new.address, tones, "hall", windows("lh"), **keys)[0] == StatusCode.OK
            eventually(lambda: len(hook.taken) == 3)
    posted = sorted((verifier.verify(b, h)["data"] for h, b in hook.taken), key=lambda e: e["id"])
    assert [event["label"] for event in posted] == ["low", "high", "high"]


def test_after_any_restore_alerts_go_on_with_new_ids(tmp_path, database, tones, request):
    saved, copy, told = tmp_path / "saved.zip", tmp_path / "copy", []

    def by_hand(saving):
        if database:
            tools = request.getfixturevalue("postgres").tools
            dump = [tools / "pg_dump", "--clean", "-f", copy, database]
            load = [tools / "psql", "-q", "-o", tmp_path / "psql.log", "-f", copy, database]
            subprocess.run(dump if saving else load, check=True)
            return
        with (
            closing(sqlite3.connect(tmp_path / "cloud/earmuff.db", timeout=60)) as live,
            closing(sqlite3.connect(copy)) as kept,
        ):
            live.backup(kept) if saving else kept.backup(live)

    def alarm(stored):
        replay(cloud, tones, "hall", windows("h"))
        found = events_of(cloud, "hall")
        assert len(found) == stored
        told.append(max(event["id"] for event in found))
        eventually(lambda: told[-1] in {event["id"] for event in hook.events})

    with (
        Receiver() as hook,
        CloudProcess(
            tmp_path / "cloud", "--model", tones.path, "--webhook", hook.url, database=database
        ) as cloud,
    ):
        alarm(stored=1)
        cloud.command("backup", saved)
        by_hand(saving=True)
        alarm(stored=2)
        alarm(stored=3)
        cloud.command("restore", saved)
        alarm(stored=2)
        by_hand(saving=False)
        alarm(stored=2)
        cloud.stop()
        by_hand(saving=False)
        cloud.start()
        alarm(stored=2)
    assert told == sorted(set(told))


@pytest.mark.parametrize("clock_set_back_days", [0, 1])
def test_two_runs_from_one_copy_share_no_id(tmp_path, clock_set_back_days):
    def ids(folder):
        with closing(open_store(folder)) as store:
            with store.writing():
                pass  # as a heartbeat does
            with store.writing() as revisions:
                return {revisions.next() for _ in range(3)}

    with closing(open_store(tmp_path / "one")) as store, store.writing() as revisions:
        revisions.latest = revisions.next() + clock_set_back_days * 864_000_000
    shutil.copytree(tmp_path / "one", tmp_path / "two")
    assert not ids(tmp_path / "one") & ids(tmp_path / "two")


def test_a_restore_keeps_revocations_and_what_it_replaces(tmp_path, database, monkeypatch):
    monkeypatch.setattr(copies, "PAGE_ROWS", 2)

    def add(count):
        with store.writing() as revisions:
            ids = [revisions.next() for _ in range(count)]
            events.save(store, [StoredEvent(n, n, "a", f"l{n}", 0, 1, 0.5, None) for n in ids])

    with closing(open_store(tmp_path, database)) as store:
        stolen = credentials.issue(store, "me", "viewer")
        add(5)
        assert back_up(store, tmp_path, tmp_path / "saved.zip") == 5
        credentials.revoke(store, "me")
        new = credentials.issue(store, "me", "viewer")
        add(2)
        restored = restore(tmp_path / "saved.zip", tmp_path, database)
        assert restored.events == len(events.latest(store, Filter(), 10)) == 5
        assert len(summaries.counts(store, Filter(), [0, 10**9])) == 5
        assert [credentials.find(store, secret).revoked for secret in (stolen, new)] == [
            True,
            False,
        ]
        assert restore(restored.replaced, tmp_path, database).events == 7


def test_a_bare_copy_of_a_released_store_is_restored(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "released/cloud/data.zip", tmp_path / "old")
    assert restore(tmp_path / "old/earmuff.db", tmp_path / "new", None).events == 3


def test_a_bad_backup_or_name_changes_nothing(tmp_path):
    data, saved = tmp_path / "data", tmp_path / "saved.zip"
    with closing(open_store(data)) as store:
        back_up(store, data, saved)
        secret = credentials.issue(store, "me", "viewer")
        whole = saved.read_bytes()
        for content in b"", b"text", whole[:-100], whole[:200] + bytes(50) + whole[250:]:
            saved.write_bytes(content)
            with pytest.raises(EarmuffError, match="damaged, or no backup"):
                restore(saved, data, None)
        done = earmuff("backup", data / "earmuff.db", "--data-dir", data)
        assert (done.returncode, "is no backup" in done.stderr) == (1, True)
        assert credentials.find(store, secret)
    assert [path.name for path in data.iterdir()] == ["earmuff.db"]
