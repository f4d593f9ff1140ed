"""What a device is told to do, and the checks made before it listens."""

import fcntl
import logging
import math
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from earmuff.audio.files import STDIN
from earmuff.audio.pcm import Pcm
from earmuff.bundle import Bundle
from earmuff.errors import EarmuffError
from earmuff.pipeline.degradation import Method
from earmuff.verdict import Verdict, read_verdict
from earmuff_device.link.connection import Link

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `earmuff device`; docs/device.md describes each."""

    link: Link
    bundle: Bundle
    state_dir: Path
    mic: str | None = None
    files: tuple[str, ...] = ()
    fast: bool = False
    channel: int | None = None
    raw: Pcm | None = None
    degrade: Method | None = None
    allow_leaky: bool = False
    spool_mb: float = 100
    patience_seconds: float | None = None
    view: bool = False

    def __post_init__(self) -> None:
        if self.mic and (self.fast or self.raw):
            raise EarmuffError("--fast and --raw are for files; leave them out with --mic")
        if math.isnan(self.spool_mb + (self.patience_seconds or 0)):
            raise EarmuffError("--spool-mb and --patience take a number, but got nan")

    @property
    def live(self) -> bool:
        """A microphone, or one pipe at its own pace. Anything else is a replay."""
        return bool(self.mic) or (len(self.files) == 1 and is_pipe(self.files[0]) and not self.fast)

    @property
    def spool_folder(self) -> Path:
        name = re.sub(r"[^a-z0-9]+", "-", self.link.name.lower()).strip("-") or "device"
        return self.state_dir / f"{name}.{self.link.identity(self.bundle.encoder_hash)}"


def is_pipe(file: str) -> bool:
    return file == STDIN or Path(file).is_fifo()


def check_audit(settings: Settings) -> Verdict:
    """The safe default: a model runs only if its audit shows that it hides speech."""
    bundle = settings.bundle
    verdict = read_verdict(bundle)
    if verdict.status != "passed" and not settings.allow_leaky:
        model = shlex.quote(str(bundle.path))
        audit = "" if verdict.status == "failed" else f"run `earmuff audit --model {model}`, "
        raise EarmuffError(
            f"model {bundle.name} may give speech away: audit {verdict.status}"
            f" ({verdict.headline}); {audit}use a model that passed, or give --allow-leaky"
        )
    return verdict


@contextmanager
def claim_spool(settings: Settings) -> Iterator[Path]:
    """Keep other processes out of this device's folder, and remove it if it ends up empty."""
    folder = settings.spool_folder
    # A cloud's first enrolment locks out plain text, and what was spooled meanwhile is still its.
    plain = replace(settings, link=replace(settings.link, authority=b"")).spool_folder
    if not folder.exists():
        with suppress(OSError), _locked(plain):
            plain.rename(folder)
    with ExitStack() as stack:
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            stack.enter_context(_locked(folder))
        except BlockingIOError as error:
            raise EarmuffError(
                f"a device named {settings.link.name!r} is already running here for this cloud;"
                " stop it, or give this one another --name"
            ) from error
        except OSError:
            pass  # the spool reports it, and works from memory
        try:
            yield folder
        finally:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def report_other_spools(folder: Path) -> None:
    for other in folder.parent.glob(f"{folder.stem}.*"):
        if other != folder and any(other.glob("*.codes")):
            log.info("%s is a spool for another cloud or model, and is left alone", other)
