"""Files that only the cloud's user may read, and that no reader finds half written."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from earmuff.errors import EarmuffError

WEBHOOK_SECRET = "webhook-secret"


def write_secret(path: Path, content: bytes, replace: bool = True) -> None:
    try:
        for folder in (path.parent.parent, path.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(dir=path.parent)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            with suppress(FileExistsError):
                (os.replace if replace else os.link)(name, path)
        finally:
            Path(name).unlink(missing_ok=True)
    except OSError as error:
        raise EarmuffError(f"{path}: {error.strerror}; check the folder and its disk") from error


def read_or_create(path: Path, make: Callable[[], bytes]) -> bytes:
    """If two processes make the file at once, both get the same content."""
    try:
        if not path.exists():
            write_secret(path, make(), replace=False)
        return path.read_bytes()
    except OSError as error:
        raise EarmuffError(f"{path}: {error.strerror}; run this as the cloud's user") from error
