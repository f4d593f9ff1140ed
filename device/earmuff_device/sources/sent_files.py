"""Remembers the files of replays that failed, so that running one again doubles no event.

A line is appended for each file. A database would take more code, since these lines are part of
the spool's format.
"""

import hashlib
import logging
from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec

from earmuff_device.recording import new_identity

log = logging.getLogger(__name__)


class Entry(msgspec.Struct, frozen=True):
    """`key` names a file, and `state` its size, age and how it was read."""

    key: str
    state: str
    recording: bytes
    start_us: int
    format_version: int = 1


class SentFiles:
    """A file is sent again under its old identity, and the cloud drops the windows that it has."""

    def __init__(self, folder: Path, reading: str) -> None:
        self._path = folder / "replays.jsonl"
        self._reading = reading
        self._entries: dict[str, Entry] = {}
        self._used: set[str] = set()
        self._times_named: Counter[Path] = Counter()
        self._resumed = False
        self.complete = True
        """Whether everything that this replay has sent would be known again."""
        with suppress(OSError):
            for line in filter(None, self._path.read_bytes().splitlines()):
                try:
                    entry = msgspec.json.decode(line, type=Entry)
                    self._entries[entry.key] = entry
                except (msgspec.DecodeError, UnicodeDecodeError):
                    log.warning("%s is damaged; a failed replay's events may repeat", self._path)

    def begin(self, file: str, start_us: int) -> tuple[bytes, int]:
        """The identity and start of a file that is about to be sent, which may be its old ones."""
        path = Path(file).resolve()
        if file == "-" or not path.is_file():
            self.complete = False
            return new_identity(), start_us
        self._times_named[path] += 1
        key = hashlib.sha256(b"%d %s" % (self._times_named[path], bytes(path))).hexdigest()
        status = path.stat()
        state = f"{status.st_size}/{status.st_mtime_ns}/{self._reading}"
        entry = self._entries.get(key)
        if not entry or entry.state != state:
            if entry:
                log.warning("%s differs from what a failed replay sent; sending it as new", file)
            entry = self._entries[key] = Entry(key, state, new_identity(), start_us)
            try:
                with self._path.open("ab") as lines:
                    lines.write(b"\n" + msgspec.json.encode(entry))
            except OSError:
                self.complete = False
        elif not self._resumed:
            log.info("resuming a replay that failed; the cloud drops the windows that it has")
            self._resumed = True
        self._used.add(key)
        return entry.recording, entry.start_us

    def forget(self) -> None:
        """The replay succeeded. To play its files once more is to ask for their events again."""
        rest = [entry for key, entry in self._entries.items() if key not in self._used]
        draft = self._path.with_suffix(".new")
        with suppress(OSError):
            if rest:
                draft.write_bytes(b"\n".join(map(msgspec.json.encode, rest)))
                draft.replace(self._path)
            else:
                self._path.unlink()
