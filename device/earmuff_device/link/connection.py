"""Which cloud a device talks to, under what name, and what its failures mean."""

import hashlib
import os
import socket
from dataclasses import dataclass, field
from pathlib import Path

# Read once, when gRPC loads. Its own log would repeat each failure, and only the system's
# resolver knows names such as cloud.local.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
os.environ.setdefault("GRPC_DNS_RESOLVER", "native")

import grpc
import grpc._common

from earmuff.errors import EarmuffError
from earmuff_protos.address import DEFAULT_PORT, Address, parse_address
from earmuff_protos.enrollment import PREFIX, decode_enrollment
from earmuff_protos.metadata import check_name
from earmuff_protos.transport import CHANNEL_OPTIONS, TLS_CHANNEL_OPTIONS
from earmuff_protos.v1.enrollment_pb2 import Enrollment

# A waiting call wakes ten times a second, to let the main thread see signals. None runs there.
grpc._common.MAXIMUM_WAIT_TIMEOUT = 10

_ENROLL = "run `earmuff enroll NAME` on the cloud, and give what it prints to --enrollment"
_LONGEST_ENROLLMENT = 64 << 10
_NOT_ALLOWED = {grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED}
_REFUSALS = {
    grpc.StatusCode.ALREADY_EXISTS,
    grpc.StatusCode.FAILED_PRECONDITION,
    grpc.StatusCode.INVALID_ARGUMENT,
    grpc.StatusCode.OUT_OF_RANGE,
    grpc.StatusCode.NOT_FOUND,
    grpc.StatusCode.UNIMPLEMENTED,
}


@dataclass(frozen=True)
class Failure:
    """Why a call ended. Trying again does not help if it was `refused`, nor ever if `barred`."""

    message: str
    code: grpc.StatusCode = grpc.StatusCode.UNAVAILABLE

    @property
    def barred(self) -> bool:
        return self.code in _NOT_ALLOWED

    @property
    def refused(self) -> bool:
        return self.code in _NOT_ALLOWED | _REFUSALS


@dataclass(frozen=True)
class Link:
    name: str
    cloud: Address
    credential: str = field(default="", repr=False)
    authority: bytes = field(default=b"", repr=False)

    def __str__(self) -> str:
        return f"{self.cloud} over {'TLS' if self.authority else 'plain text (loopback)'}"

    def identity(self, encoder_hash: str) -> str:
        """Differs wherever codes that were made for one link must not go down another.

        A cloud is known by its authority wherever it moves, and on loopback by its port.
        """
        parts = repr((self.name, self.authority or self.cloud.port, encoder_hash))
        return hashlib.sha256(parts.encode()).hexdigest()[:16]

    def open_channel(self) -> grpc.Channel:
        if not self.authority:
            return grpc.insecure_channel(self.cloud.target, CHANNEL_OPTIONS)
        trust = grpc.ssl_channel_credentials(self.authority)
        return grpc.secure_channel(self.cloud.target, trust, TLS_CHANNEL_OPTIONS)

    def explain(self, code: grpc.StatusCode, details: str) -> Failure:
        details = " ".join("".join(c if c.isprintable() else " " for c in details).split())[:400]
        if code in _NOT_ALLOWED | _REFUSALS:
            return Failure(f"the cloud at {self.cloud} refused this device: {details}", code)
        silent = code == grpc.StatusCode.CANCELLED
        return self.unreachable("it stopped answering" if silent else details)

    def unreachable(self, cause: str) -> Failure:
        """gRPC has one status for a dead cloud and a failed handshake, so both get a remedy."""
        tls = (
            "that it uses TLS and is the cloud that enrolled this device"
            if self.authority
            else f"that it does not use TLS, for which this device has no credential: {_ENROLL}"
        )
        return Failure(
            f"cannot reach the cloud at {self.cloud} ({cause});"
            f" check that `earmuff cloud` listens there, and {tls}"
        )


def choose_link(cloud: str | None, name: str | None, enrollment: str | None) -> Link:
    """Settle the options. `cloud` overrides an enrolment's address, for a cloud that has moved."""
    try:
        enrolled = _read_enrollment(enrollment) if enrollment else Enrollment()
        address = parse_address(cloud or enrolled.cloud or f"127.0.0.1:{DEFAULT_PORT}")
        name = check_name(name or enrolled.device or socket.gethostname())
    except ValueError as error:
        raise EarmuffError(str(error)) from error
    if enrollment and name != enrolled.device:
        raise EarmuffError(
            f"the enrolment is for {enrolled.device!r} and cannot speak as {name!r};"
            " leave out --name, or enrol that name"
        )
    if not enrollment and not address.is_loopback:
        raise EarmuffError(
            f"{address} is not loopback, so plain text is refused and TLS is needed: {_ENROLL}"
        )
    return Link(name, address, enrolled.credential, enrolled.authority)


def _read_enrollment(file_or_text: str) -> Enrollment:
    try:
        with Path(file_or_text).expanduser().open(encoding="utf-8", errors="replace") as file:
            return decode_enrollment(file.read(_LONGEST_ENROLLMENT))
    except OSError as error:
        if PREFIX in file_or_text or len(file_or_text) > 200:  # never quote what may be a secret
            return decode_enrollment(file_or_text)
        raise ValueError(f"{file_or_text}: {error.strerror}; {_ENROLL}") from error
