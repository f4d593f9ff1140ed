"""An enrolment as the one line of text that users carry from the cloud to a device."""

import base64

from google.protobuf.message import DecodeError

from earmuff_protos.v1.enrollment_pb2 import Enrollment

PREFIX = "earmuff1."


def encode_enrollment(enrollment: Enrollment) -> str:
    return PREFIX + base64.urlsafe_b64encode(enrollment.SerializeToString()).decode().rstrip("=")


def decode_enrollment(text: str) -> Enrollment:
    """Read the line, even if an editor wrapped it, or raise a ValueError that does not quote it."""
    text = "".join(text.lstrip("\ufeff").split())
    remedy = "copy the whole line that `earmuff enroll NAME` prints on the cloud"
    if not text:
        raise ValueError(f"the enrolment is empty; {remedy}")
    if not text.startswith(PREFIX):
        raise ValueError(f"an enrolment is UTF-8 text that starts with '{PREFIX}'; {remedy}")
    try:
        found = Enrollment.FromString(base64.urlsafe_b64decode(text.removeprefix(PREFIX) + "=="))
    except (ValueError, DecodeError):
        found = Enrollment()
    if not (found.device and found.cloud and found.credential and found.authority):
        raise ValueError(f"the enrolment is cut short or damaged; {remedy}")
    return found
