"""Who may open a stream, and who may read events."""

import base64

from grpc import StatusCode

from earmuff_cloud.store import credentials
from earmuff_cloud.store.credentials import Credential
from earmuff_cloud.store.database import Store


class Refusal(Exception):
    """Ends one call, with a line for whoever made it."""

    def __init__(self, status: StatusCode, reason: str) -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason


class Revoked(Refusal):
    pass


def revoked() -> Refusal:
    return Revoked(
        StatusCode.UNAUTHENTICATED, "the credential was revoked; run `earmuff enroll` on the cloud"
    )


def _identify(store: Store, authorization: str | None, remedy: str) -> Credential:
    """Takes a bearer token, or a Basic login."""
    scheme, _, secret = (authorization or "").strip().partition(" ")
    if not secret:
        raise Refusal(StatusCode.UNAUTHENTICATED, f"a credential is missing; {remedy}")
    if scheme.lower() == "basic":
        try:
            secret = base64.b64decode(secret).rpartition(b":")[2].decode()
        except ValueError:
            secret = ""
    credential = credentials.find(store, secret.strip())
    if credential is None:
        raise Refusal(StatusCode.UNAUTHENTICATED, f"the credential is wrong; {remedy}")
    if credential.revoked:
        raise revoked()
    return credential


def admit_device(store: Store, name: str, authorization: str | None, tls: bool) -> str | None:
    """Return the digest of the device's credential, if it needs one."""
    if not tls:
        if credentials.is_enrolled(store, name):
            raise Refusal(
                StatusCode.UNAUTHENTICATED,
                f"'{name}' is enrolled and needs its credential; restart the cloud with --tls",
            )
        return None
    credential = _identify(store, authorization, "run `earmuff enroll NAME` on the cloud")
    if credential.role != "device":
        raise Refusal(StatusCode.PERMISSION_DENIED, "a viewer's password cannot send windows")
    if credential.name != name:
        raise Refusal(
            StatusCode.PERMISSION_DENIED,
            f"the credential belongs to '{credential.name}', not '{name}';"
            " use that name, or enrol this one",
        )
    return credential.digest


def admit_viewer(store: Store, authorization: str | None, login: bool | None) -> str | None:
    """Return the digest of the viewer's password. One that is offered unasked is checked too.

    Where `login` is None, a password is needed once a viewer has been enrolled.
    """
    if not authorization:
        if login is False:
            return None
        if login is None and not credentials.any_enrolled(store, "viewer"):
            return credentials.ANONYMOUS
    return identify_viewer(store, authorization).digest


def identify_viewer(store: Store, authorization: str | None) -> Credential:
    credential = _identify(store, authorization, "run `earmuff enroll --viewer NAME` on the cloud")
    if credential.role != "viewer":
        raise Refusal(
            StatusCode.PERMISSION_DENIED,
            "a device's credential cannot read events; run `earmuff enroll --viewer NAME`",
        )
    return credential
