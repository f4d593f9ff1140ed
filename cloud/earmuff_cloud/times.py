"""Times are whole microseconds since the Unix epoch inside, and ISO 8601 in UTC outside."""

import re
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from earmuff.errors import EarmuffError

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_EARLIEST_US = (datetime(1900, 1, 1) - _EPOCH) // _MICROSECOND
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_AGO = re.compile(r"([0-9]{1,6}(?:\.[0-9]+)?) ?([smhdw])", re.IGNORECASE)


def now_us() -> int:
    return time.time_ns() // 1000


def steady_us(in_seconds: float = 0) -> int:
    """On a clock that nobody sets, and that only this process can read."""
    return microseconds(time.monotonic() + in_seconds)


def microseconds(seconds: float) -> int:
    return round(seconds * 1e6)


def iso(time_us: int) -> str:
    return (_EPOCH + _MICROSECOND * time_us).isoformat("T", "microseconds") + "Z"


def from_datetime(moment: datetime) -> int:
    """A time without a zone is local."""
    return (moment.astimezone(UTC).replace(tzinfo=None) - _EPOCH) // _MICROSECOND


def parse_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise EarmuffError("zone is a name such as UTC or Europe/Helsinki") from None


def parse_time(text: str) -> int:
    """Read an ISO 8601 date or time, or a span such as `90m` that means so long ago."""
    if ago := _AGO.fullmatch(text.strip()):
        seconds = float(ago[1]) * _UNIT_SECONDS[ago[2].lower()]
        return max(now_us() - microseconds(seconds), _EARLIEST_US)
    try:
        return max(from_datetime(datetime.fromisoformat(text.strip().upper())), _EARLIEST_US)
    except (ValueError, OverflowError):
        raise EarmuffError(
            f"{text[:40]!r} is not a time; write 2027-01-31, 2027-01-31T18:00Z, or 90m, 12h or 7d"
            " for so long ago"
        ) from None
