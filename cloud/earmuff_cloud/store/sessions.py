"""The browsers that are signed in. As with a credential, only a hash of the secret is kept."""

import secrets

from earmuff_cloud.store.credentials import Credential, digest_of
from earmuff_cloud.store.database import Store
from earmuff_cloud.store.tables import Credentials, Sessions
from earmuff_cloud.times import microseconds, now_us

LIFE_SECONDS = 30 * 86400


def begin(store: Store, viewer: Credential) -> str:
    """Return the new session's secret."""
    secret, expires_us = secrets.token_urlsafe(32), now_us() + microseconds(LIFE_SECONDS)
    with store.writing():
        store.run(Sessions.delete().where(Sessions.expires_us < now_us()))
        store.upsert(Sessions, 1, [(digest_of(secret), viewer.digest, expires_us)])
    return secret


def viewer_of(store: Store, secret: str) -> Credential | None:
    """Also one who has since been revoked."""
    valid = Sessions.digest == digest_of(secret), Sessions.expires_us > now_us()
    owner = Sessions.select(Sessions.credential).where(*valid)
    rows = store.rows(Credentials.select().where(Credentials.digest.in_(owner)))
    return Credential(*rows[0]) if rows else None


def end(store: Store, secret: str) -> None:
    store.run(Sessions.delete().where(Sessions.digest == digest_of(secret)))
