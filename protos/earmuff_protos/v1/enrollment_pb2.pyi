from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class Enrollment(_message.Message):
    __slots__ = ("device", "cloud", "credential", "authority")
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    CLOUD_FIELD_NUMBER: _ClassVar[int]
    CREDENTIAL_FIELD_NUMBER: _ClassVar[int]
    AUTHORITY_FIELD_NUMBER: _ClassVar[int]
    device: str
    cloud: str
    credential: str
    authority: bytes
    def __init__(self, device: _Optional[str] = ..., cloud: _Optional[str] = ..., credential: _Optional[str] = ..., authority: _Optional[bytes] = ...) -> None: ...
