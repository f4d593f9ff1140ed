from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class Flag(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FLAG_NONE: _ClassVar[Flag]
    FLAG_LAST: _ClassVar[Flag]
    FLAG_STALLED: _ClassVar[Flag]
FLAG_NONE: Flag
FLAG_LAST: Flag
FLAG_STALLED: Flag

class Window(_message.Message):
    __slots__ = ("recording", "index", "start_us", "flags", "code")
    RECORDING_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    START_US_FIELD_NUMBER: _ClassVar[int]
    FLAGS_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    recording: bytes
    index: int
    start_us: int
    flags: int
    code: bytes
    def __init__(self, recording: _Optional[bytes] = ..., index: _Optional[int] = ..., start_us: _Optional[int] = ..., flags: _Optional[int] = ..., code: _Optional[bytes] = ...) -> None: ...

class Ack(_message.Message):
    __slots__ = ("count", "time_us")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    TIME_US_FIELD_NUMBER: _ClassVar[int]
    count: int
    time_us: int
    def __init__(self, count: _Optional[int] = ..., time_us: _Optional[int] = ...) -> None: ...
