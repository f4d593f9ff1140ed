"""PostgreSQL, with a deadline on every call. It keeps no session state, so a pooler may serve."""

from collections.abc import Callable
from typing import Any

import peewee
import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from earmuff.errors import EarmuffError
from earmuff_cloud.settings import STORE_DEADLINE_SECONDS

# A replica that hangs, or loses its network, must not keep the writers' lock or its place in line.
_LIMITS = (
    "SET LOCAL idle_in_transaction_session_timeout = '15s';"
    f" SET LOCAL lock_timeout = '{STORE_DEADLINE_SECONDS}s'"
)


class _Connection(psycopg.Connection[Any]):
    def wait(self, gen: Any, *_: Any, **__: Any) -> Any:
        """A frozen server enforces no time-out of its own, and its kernel still answers TCP."""
        try:
            return super().wait(gen, timeout=STORE_DEADLINE_SECONDS)
        except psycopg.Error as error:
            if self.pgconn.transaction_status != TransactionStatus.ACTIVE:
                raise
            self.close()
            raise psycopg.OperationalError(f"no answer in {STORE_DEADLINE_SECONDS} s") from error


class Postgres(peewee.PostgresqlDatabase):
    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.ProgrammingError:  # its message may quote the password
            raise EarmuffError(
                "the --database URL is malformed; write special characters in it as %XX"
            ) from None
        self._options: dict[str, Any] = {"connect_timeout": 5, **given}
        super().__init__(str(given.get("dbname", "")) or "of the user", prefer_psycopg3=True)

    def _connect(self) -> _Connection:
        return _Connection.connect(autocommit=True, prepare_threshold=None, **self._options)

    def execute_sql(self, *arguments: Any, **options: Any) -> Any:
        return self._reconnecting(super().execute_sql, *arguments, **options)

    def begin(self, isolation_level: Any = None) -> None:
        self._reconnecting(super().begin, isolation_level)
        super().execute_sql(_LIMITS)

    def _reconnecting(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """A connection that lay idle through the server's restart fails on its next use."""
        idle = not (self.is_closed() or self.in_transaction())
        try:
            return call(*arguments, **options)
        except peewee.PeeweeException:
            if not (idle and self.connection().broken):
                raise
        self.close()
        return call(*arguments, **options)
