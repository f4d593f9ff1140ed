"""Opens the store, brings its schema up to date, and orders the writers of all processes."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import peewee

from earmuff.errors import EarmuffError
from earmuff_cloud.settings import STORE_DEADLINE_SECONDS
from earmuff_cloud.store.revisions import Revisions
from earmuff_cloud.store.tables import Counter, Migrations

FILE = "earmuff.db"
CHUNK_ROWS = 500
"""Rows or keys in one statement, well under either database's limit on parameters."""
REWRITTEN_BYTES = 32 * 2**20

_BULK_KIB = 64 << 10
_MIGRATIONS = Path(__file__).parent / "migrations"
_MIGRATION_LOCK = 0x6561726D
_ERRORS = (peewee.PeeweeException, sqlite3.Error)


class StoreError(EarmuffError):
    """The database is down, full or damaged. The same call may work later."""


class Store:
    """A database with one connection per thread, which is opened again after a failure."""

    def __init__(self, db: peewee.Database, name: str) -> None:
        self._db = db
        self._sqlite = isinstance(db, peewee.SqliteDatabase)
        self._highest_revision = 0
        self.name = name
        """For messages: it holds no password."""

    def rows(self, query: Any) -> list[Any]:
        """Run a SELECT, and return tuples."""
        with self._guard():
            return self._db.execute(query).fetchall()

    def run(self, query: Any) -> int:
        """Run a change, and return how many rows it touched."""
        with self._guard():
            return self._db.execute(query).rowcount

    def matching(self, table: Any, keys: Iterable[Any]) -> list[Any]:
        """The whole rows whose first column is one of these. Written out, as `upsert` is."""
        select = f"SELECT {', '.join(table._columns)} FROM {table.__name__}"
        found = []
        for chunk in peewee.chunked(keys, CHUNK_ROWS):
            where = f"WHERE {table._columns[0]} IN ({', '.join([self._db.param] * len(chunk))})"
            with self._guard():
                found += self._db.execute_sql(f"{select} {where}", chunk).fetchall()
        return found

    def upsert(self, table: Any, keys: int, rows: Iterable[Sequence[Any]]) -> None:
        """Insert or replace whole rows, whose first `keys` columns are the primary key.

        The statement is written out, as the query builder costs more per value than SQLite does.
        """
        columns = table._columns
        row = f"({', '.join([self._db.param] * len(columns))})"
        insert = f"INSERT INTO {table.__name__} ({', '.join(columns)}) VALUES"
        updates = ", ".join(f"{name} = excluded.{name}" for name in columns[keys:])
        conflict = f"ON CONFLICT ({', '.join(columns[:keys])}) DO UPDATE SET {updates}"
        for chunk in peewee.chunked(rows, CHUNK_ROWS):
            values = [value for cells in chunk for value in cells]
            with self._guard():
                self._db.execute_sql(f"{insert} {', '.join([row] * len(chunk))} {conflict}", values)

    def empty(self, table: Any) -> None:
        """PostgreSQL would take longer over DELETE than a call may."""
        self.run(table.delete() if self._sqlite else peewee.SQL(f"TRUNCATE {table.__name__}"))

    def expect_bulk(self) -> None:
        """Let this thread's connection hold the indexes in memory, while many rows go in."""
        if isinstance(self._db, peewee.SqliteDatabase):
            with self._guard():
                self._db.pragma("cache_size", -_BULK_KIB)

    def revision(self) -> int:
        return self._counted(Counter.select())

    def _counted(self, query: Any) -> int:
        if not (rows := self.rows(query)):
            raise StoreError(f"{self.name} has no counter; if it is being restored, wait")
        return rows[0][0]

    @contextmanager
    def writing(self) -> Iterator[Revisions]:
        """A durable transaction, alone among all writers, so revisions commit in their order."""
        with self._transaction():
            query = Counter.select() if self._sqlite else Counter.select().for_update()
            revisions = Revisions(before := self._counted(query), self._highest_revision)
            yield revisions
            if revisions.latest != before:
                self.run(Counter.update(revision=revisions.latest))
            self._highest_revision = revisions.used

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads inside it see one moment, and hold up no writer."""
        with self._guard(), self._db.transaction(None if self._sqlite else "REPEATABLE READ"):
            yield

    def rewrite(self) -> None:
        """Rebuild a SQLite file, if it is so small that writers hardly wait.

        SQLite zeroes a deleted row, but not a copy that it left when it once moved that row.
        """
        if isinstance(self._db, peewee.SqliteDatabase):
            with self._guard():
                pages = self._db.pragma("page_count") - self._db.pragma("freelist_count")
                if pages * self._db.pragma("page_size") <= REWRITTEN_BYTES:
                    self._db.execute_sql("VACUUM")

    def empty_log(self) -> bool:
        """Remove the old pages in SQLite's log. False says that a reader still needs them."""
        if not isinstance(self._db, peewee.SqliteDatabase):
            return True
        with self._guard():
            self._db.pragma("busy_timeout", 100)  # writers wait for as long as this does
            busy = self._db.pragma("wal_checkpoint(TRUNCATE)")
            self._db.pragma("busy_timeout", STORE_DEADLINE_SECONDS * 1000)
        return not busy

    def migrate(self) -> None:
        known = {path.stem for path in _MIGRATIONS.glob("[0-9]*.py")}
        with self._guard():
            started = self._db.table_exists(Migrations.__name__)
        applied = {name for (name,) in self.rows(Migrations.select())} if started else set()
        if applied - known:
            raise EarmuffError(f"{self.name} was written by a newer earmuff; upgrade this one")
        if known - applied:
            from playhouse.migrations import Runner

            with self._transaction():
                if not self._sqlite:
                    self.rows(
                        peewee.Select(columns=[peewee.fn.pg_advisory_xact_lock(_MIGRATION_LOCK)])
                    )
                Runner(self._db, str(_MIGRATIONS)).up()

    def close(self) -> None:
        """Close this thread's connection."""
        with suppress(*_ERRORS):
            self._db.close()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._guard(), self._db.transaction("IMMEDIATE" if self._sqlite else None):
            yield

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except (*_ERRORS, StoreError) as error:
            if not self._db.in_transaction():
                self.close()
            if isinstance(error, StoreError):
                raise
            first: BaseException | None = error
            while first := first and first.__context__:  # a rollback fails for the same cause
                if isinstance(first, StoreError):
                    raise first from None
            cause = str(error).strip().partition("\n")[0]
            remedy = "check the file and its disk" if self._sqlite else "check the server and URL"
            raise StoreError(f"{self.name}: {cause}; {remedy}") from error


def open_store(data_dir: Path, url: str | None = None, create: bool = True) -> Store:
    """The PostgreSQL database at `url`, or else the SQLite file in `data_dir`."""
    store = _postgres(url) if url else _sqlite(data_dir / FILE, create)
    store.migrate()
    return store


def _sqlite(path: Path, create: bool) -> Store:
    try:
        if not path.exists():
            if not create:
                raise EarmuffError(
                    f"{path.parent} holds no store; give the --data-dir that `earmuff cloud` uses"
                )
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
    except OSError as error:
        raise EarmuffError(f"{path.parent}: {error.strerror}; give another --data-dir") from error
    pragmas = {"journal_mode": "wal", "synchronous": "full", "secure_delete": "on"}
    db = peewee.SqliteDatabase(str(path), pragmas=pragmas, timeout=STORE_DEADLINE_SECONDS)
    return Store(db, str(path))


def _postgres(url: str) -> Store:
    scheme, _, rest = url.partition("://")
    if scheme not in ("postgresql", "postgres"):
        raise EarmuffError(
            "--database takes postgresql://USER:PASSWORD@HOST/NAME; leave it out for SQLite"
        )
    try:
        from earmuff_cloud.store.postgres import Postgres
    except ImportError as error:
        raise EarmuffError("PostgreSQL needs a driver: pip install 'psycopg[binary]'") from error
    db = Postgres(f"postgresql://{rest}")
    return Store(db, f"PostgreSQL database {db.database}")
