"""A source's history, over a Unix socket that only its owner can open. It changes nothing."""

import logging
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from earmuff.bundle import ENCODER
from earmuff.errors import EarmuffError
from earmuff.explanation import Course
from earmuff_device.history import History, Occurrence
from earmuff_device.settings import Settings
from earmuff_device.tasks import Task

log = logging.getLogger(__name__)

_FOLDER = "sockets"
_QUESTION_BYTES, _PATIENCE_SECONDS = 1024, 10


class Question(Struct, frozen=True):
    """For the scores of so many `minutes`, and for the latest event of the class `last`."""

    minutes: float = 0
    last: str = ""


class Answer(Struct, frozen=True):
    """`model` is the bundle's folder, and `encoder` that file's hash. The rest is of `last`."""

    device: str
    model: str
    encoder: str
    classes: list[Course]
    events: list[Occurrence]
    last: Occurrence | None = None
    scores: list[list[float]] = []
    vectors: list[list[float]] = []


def _answer(question: Question, settings: Settings, history: History) -> Answer:
    bundle, last = settings.bundle, history.last_event(question.last)
    return Answer(
        settings.link.name,
        str(bundle.path),
        bundle.manifest.hashes[ENCODER],
        history.explain(question.minutes) if question.minutes > 0 else [],
        history.events(),
        *(last or ()),
    )


@contextmanager
def answering(settings: Settings, history: History) -> Iterator[None]:
    """The socket has the name of the spool's folder, which only this source holds."""

    def serve(server: socket.socket) -> None:
        with suppress(OSError):  # it has been closed
            while link := server.accept()[0]:
                with link, link.makefile("rb") as lines, suppress(OSError, ValueError):
                    link.settimeout(_PATIENCE_SECONDS / 2)
                    question = msgspec.json.decode(lines.readline(_QUESTION_BYTES), type=Question)
                    link.sendall(msgspec.json.encode(_answer(question, settings, history)))

    path = settings.state_dir / _FOLDER / settings.spool_folder.suffix[1:]
    with ExitStack() as stack:
        if sys.platform != "win32":
            try:
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                path.parent.chmod(0o700)
                server = socket.socket(socket.AF_UNIX)
                stack.callback(_close, server, path)
                path.unlink(missing_ok=True)
                with _address(path) as address:
                    server.bind(address)
                path.chmod(0o600)
                server.listen()
                Task(lambda: serve(server))
            except OSError as error:
                log.info("`earmuff why` cannot ask this device: %s: %s", path.parent, error)
        yield


def ask(state_dir: Path, question: Question, name: str | None = None) -> list[Answer]:
    """Every source that runs with this `--state-dir`, or the one of that name."""
    if sys.platform == "win32":
        raise EarmuffError("Windows has no Unix sockets, so a device cannot be asked there")
    folder, answers = state_dir / _FOLDER, []
    try:
        for path in folder.iterdir() if folder.exists() else ():
            with (
                suppress(ConnectionError, FileNotFoundError),  # it has ended, or was killed
                socket.socket(socket.AF_UNIX) as link,
                _address(path) as address,
            ):
                link.settimeout(_PATIENCE_SECONDS)
                link.connect(address)
                link.sendall(msgspec.json.encode(question) + b"\n")
                answers.append(msgspec.json.decode(link.makefile("rb").read(), type=Answer))
    except PermissionError as error:
        raise EarmuffError(
            f"{state_dir} is another user's; ask as the device's own user, or with sudo"
        ) from error
    except (TimeoutError, msgspec.DecodeError) as error:
        raise EarmuffError("a device gave no answer; try again, or restart it") from error
    if not answers:
        raise EarmuffError(
            f"no device is running with --state-dir {state_dir}; start one, or give its --state-dir"
        )
    answers.sort(key=lambda answer: answer.device)
    named = [a for a in answers if not name or a.device.casefold() == name.casefold()]
    if not named:
        running = ", ".join(answer.device for answer in answers)
        raise EarmuffError(f"no device named {name!r} is running here; there is {running}")
    return named


@contextmanager
def _address(path: Path) -> Iterator[str]:
    """A socket's path may have about 100 bytes. Linux has a short name for any open folder."""
    if sys.platform != "linux":
        yield str(path)
        return
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def _close(server: socket.socket, path: Path) -> None:
    with server, suppress(OSError):
        server.shutdown(socket.SHUT_RDWR)  # which ends the wait for a question
    with suppress(OSError):
        path.unlink(missing_ok=True)
        path.parent.rmdir()
