"""Gives devices and viewers their credentials, takes them back, and retires devices."""

import time
from pathlib import Path

from earmuff.errors import EarmuffError
from earmuff_cloud.access.certificates import authority_pem
from earmuff_cloud.store import credentials, deletion, devices
from earmuff_cloud.store.database import Store
from earmuff_protos.address import Address
from earmuff_protos.enrollment import encode_enrollment
from earmuff_protos.metadata import check_name
from earmuff_protos.v1.enrollment_pb2 import Enrollment


def _checked(name: str) -> str:
    try:
        return check_name(name)
    except ValueError as error:
        raise EarmuffError(str(error)) from error


def enroll_device(store: Store, data_dir: Path, name: str, cloud: Address) -> str:
    name = _checked(name)
    if cloud.host in ("0.0.0.0", "::") or not cloud.port:
        raise EarmuffError(f"no device can connect to {cloud}; give --cloud this machine's address")
    authority = authority_pem(data_dir)
    credential = credentials.issue(store, name, "device")
    return encode_enrollment(
        Enrollment(device=name, cloud=str(cloud), credential=credential, authority=authority)
    )


def enroll_viewer(store: Store, name: str) -> str:
    return credentials.issue(store, _checked(name), "viewer")


def revoke(store: Store, name: str) -> None:
    credentials.revoke(store, _checked(name))


def forget(store: Store, name: str, delete_events: bool) -> int:
    """Return how many events were deleted."""
    name = _checked(name)
    # A running cloud cuts a revoked device off within seconds, and a dead one's claim lapses.
    patience = 2 * devices.REPLICA_TIMEOUT_SECONDS if credentials.is_revoked(store, name) else 1
    deadline = time.monotonic() + patience
    while error := _try_to_forget(store, name):
        if time.monotonic() > deadline:
            raise error
        time.sleep(0.2)
    if not delete_events:
        return 0
    deleted = sum(deletion.delete_of(store, name))
    _try_to_forget(store, name)  # which makes open dashboards load again
    return deleted


def _try_to_forget(store: Store, name: str) -> devices.StillConnected | None:
    try:
        with store.writing() as revisions:
            devices.forget(store, revisions, name)
    except devices.StillConnected as error:
        return error
    return None
