"""Who may send windows, and who may read events.

A credential is 256 random bits, so a plain hash of it cannot be guessed back.
"""

import hashlib
import secrets
from typing import Literal, NamedTuple

from earmuff.errors import EarmuffError
from earmuff_cloud.store.database import Store
from earmuff_cloud.store.tables import Credentials
from earmuff_cloud.times import now_us

Role = Literal["device", "viewer"]

ANONYMOUS = "anonymous"
"""Stands for the digest of who reads without a password. The first viewer revokes it."""


class Credential(NamedTuple):
    digest: str
    name: str
    role: Role
    created_us: int
    revoked: bool


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(store: Store, name: str, role: Role) -> str:
    """Return a new credential. This is the only time that it can be read."""
    secret = secrets.token_urlsafe(32)
    with store.writing():
        if store.rows(Credentials.select().where(Credentials.name == name, ~Credentials.revoked)):
            raise EarmuffError(
                f"'{name}' is already enrolled; choose another name, or `earmuff revoke` it first"
            )
        store.upsert(Credentials, 1, [Credential(digest_of(secret), name, role, now_us(), False)])
    return secret


def revoke(store: Store, name: str) -> None:
    with store.writing():
        if not store.run(Credentials.update(revoked=True).where(Credentials.name == name)):
            raise EarmuffError(f"'{name}' is not enrolled; `earmuff enroll --list` shows who is")


def find(store: Store, secret: str) -> Credential | None:
    rows = store.rows(Credentials.select().where(Credentials.digest == digest_of(secret)))
    return Credential(*rows[0]) if rows else None


def all_credentials(store: Store) -> list[Credential]:
    query = Credentials.select().order_by(Credentials.name, Credentials.created_us)
    return [Credential(*row) for row in store.rows(query)]


def is_enrolled(store: Store, name: str) -> bool:
    """Whether a device ever had this name, since revoking it must not open the name to all."""
    query = Credentials.select().where(Credentials.name == name, Credentials.role == "device")
    return bool(store.rows(query))


def is_revoked(store: Store, name: str) -> bool:
    query = Credentials.select(Credentials.revoked).where(Credentials.name == name)
    return {bool(revoked) for (revoked,) in store.rows(query)} == {True}


def any_enrolled(store: Store, role: Role) -> bool:
    """Revoked ones count, since revoking the last must not open the cloud to all."""
    return bool(store.rows(Credentials.select().where(Credentials.role == role).limit(1)))


def revoked_digests(store: Store) -> set[str]:
    query = Credentials.select(Credentials.digest).where(Credentials.revoked)
    revoked = {digest for (digest,) in store.rows(query)}
    return revoked | {ANONYMOUS} if any_enrolled(store, "viewer") else revoked
