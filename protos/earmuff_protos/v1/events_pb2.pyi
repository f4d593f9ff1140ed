from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class WatchRequest(_message.Message):
    __slots__ = ("devices", "labels", "after_revision")
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    AFTER_REVISION_FIELD_NUMBER: _ClassVar[int]
    devices: _containers.RepeatedScalarFieldContainer[str]
    labels: _containers.RepeatedScalarFieldContainer[str]
    after_revision: int
    def __init__(self, devices: _Optional[_Iterable[str]] = ..., labels: _Optional[_Iterable[str]] = ..., after_revision: _Optional[int] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("id", "revision", "device", "label", "start_us", "end_us", "score", "ongoing")
    ID_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    START_US_FIELD_NUMBER: _ClassVar[int]
    END_US_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    ONGOING_FIELD_NUMBER: _ClassVar[int]
    id: int
    revision: int
    device: str
    label: str
    start_us: int
    end_us: int
    score: float
    ongoing: bool
    def __init__(self, id: _Optional[int] = ..., revision: _Optional[int] = ..., device: _Optional[str] = ..., label: _Optional[str] = ..., start_us: _Optional[int] = ..., end_us: _Optional[int] = ..., score: _Optional[float] = ..., ongoing: _Optional[bool] = ...) -> None: ...
