"""A backup is a ZIP of a data folder: the store as a SQLite file, keys, secret and past models."""

import os
import shutil
import sqlite3
import tempfile
import zlib
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, is_zipfile

from earmuff.errors import EarmuffError
from earmuff_cloud.access.secret_files import WEBHOOK_SECRET, write_secret
from earmuff_cloud.store import events
from earmuff_cloud.store.copies import copy_store
from earmuff_cloud.store.database import FILE, Store, StoreError, open_store

_KEPT = ("tls/*.pem", WEBHOOK_SECRET, "models/**/*")


class Restored(NamedTuple):
    events: int
    replaced: Path | None
    """A backup of what was there before."""
    new_files: bool


def back_up(store: Store, data_dir: Path, out: Path) -> int:
    """Return how many events it holds. `out` appears only once it is whole."""
    if out.exists() and not is_zipfile(out):
        raise EarmuffError(f"{out} exists and is no backup; give another name")
    if not out.parent.is_dir():
        raise EarmuffError(f"{out.parent} is no folder; make it, or give another name")
    with tempfile.TemporaryDirectory(prefix=".earmuff-", dir=out.parent) as name:
        folder, draft = Path(name), Path(name) / "draft"
        with closing(open_store(folder)) as copy:
            count = copy_store(store, copy)
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            with ZipFile(
                file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as packed:
                packed.write(folder / FILE, FILE)
                for path in _files(data_dir):
                    packed.write(data_dir / path, path)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(out)
    return count


def restore(backup: Path, data_dir: Path, database: str | None) -> Restored:
    """`backup` may also be a bare copy of a SQLite store. Nothing changes unless it is whole."""
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".earmuff-", dir=data_dir) as name:
        folder = Path(name)
        _unpack(backup, folder)
        with closing(open_store(folder, create=False)) as source:
            store, replaced = _open_and_keep(data_dir, database)
            with closing(store):
                count = copy_store(source, store)
        new_files = False
        for path in _files(folder):
            content, old = (folder / path).read_bytes(), data_dir / path
            if not old.exists() or old.read_bytes() != content:
                write_secret(old, content)
                new_files |= path.name != "server.pem"  # which each start issues anew
    return Restored(count, replaced, new_files)


def _files(folder: Path) -> list[Path]:
    found = (path for pattern in _KEPT for path in folder.glob(pattern) if path.is_file())
    return sorted(path.relative_to(folder) for path in found)


def _unpack(backup: Path, folder: Path) -> None:
    try:
        if is_zipfile(backup):
            with ZipFile(backup) as packed:
                packed.extractall(folder)
        elif Path(f"{backup}-wal").exists():
            raise EarmuffError(f"{backup} is in use, or lacks what is in {backup}-wal; back it up")
        else:
            shutil.copyfile(backup, folder / FILE)
        with closing(sqlite3.connect(folder / FILE)) as db:
            db.execute("SELECT revision FROM counter")
            if db.execute("PRAGMA quick_check").fetchall() != [("ok",)]:
                raise sqlite3.DatabaseError
    except (BadZipFile, zlib.error, sqlite3.Error) as error:
        raise EarmuffError(
            f"{backup} is damaged, or no backup; give a file that `earmuff backup` wrote"
        ) from error


def _open_and_keep(data_dir: Path, database: str | None) -> tuple[Store, Path | None]:
    kept = data_dir / f"before-restore-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z.zip"
    try:
        store = open_store(data_dir, database)
        if not (_files(data_dir) or events.latest(store, events.Filter(), 1)):
            return store, None
        back_up(store, data_dir, kept)
    except StoreError as error:
        if database:
            raise
        raise EarmuffError(
            f"{error}. If it is damaged, stop the cloud, move {FILE}* away and restore again"
        ) from error
    return store, kept
