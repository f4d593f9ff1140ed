"""Gives devices and viewers their credentials, takes them back, and retires devices."""

from pathlib import Path

from earmuff.errors import EarmuffError
from earmuff_cloud.access.certificates import authority_pem
from earmuff_cloud.store import credentials, devices, events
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
    with store.writing() as revisions:
        devices.forget(store, revisions, name)
        return events.delete_of(store, name) if delete_events else 0
