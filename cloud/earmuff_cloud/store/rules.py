"""What the owner wants of one class at one device."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from earmuff_cloud.times import parse_zone

Clock = Annotated[str, Meta(pattern=r"\A([01][0-9]|2[0-3]):[0-5][0-9]\Z")]


class Hours(Struct, frozen=True, forbid_unknown_fields=True):
    """From `start` until just before `end` on the wall clock, also across midnight."""

    start: Clock
    end: Clock
    zone: str

    def __post_init__(self) -> None:
        parse_zone(self.zone)
        if self.start == self.end:
            raise ValueError("hours need two different times, or leave them out for all day")

    def hold(self, time_us: int) -> bool:
        clock = f"{datetime.fromtimestamp(time_us // 10**6, parse_zone(self.zone)):%H:%M}"
        if self.start < self.end:
            return self.start <= clock < self.end
        return not self.end <= clock < self.start


class ClassRule(Struct, frozen=True, forbid_unknown_fields=True):
    enabled: bool = True
    min_seconds: Annotated[float, Meta(ge=0, le=3600)] = 0
    hours: Hours | UnsetType | None = UNSET

    def admits(self, seconds: float, time_us: int) -> bool:
        """Whether an event that has lasted so long, and sounds at that time, is kept."""
        return seconds >= self.min_seconds and (not self.hours or self.hours.hold(time_us))


Rules = Mapping[str, ClassRule]
