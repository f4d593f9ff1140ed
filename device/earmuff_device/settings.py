"""What a device is told to do, and the checks made before it listens."""

import logging
import math
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from earmuff.audio.files import STDIN
from earmuff.audio.pcm import Pcm
from earmuff.bundle import Bundle
from earmuff.embedder import Embedder, stream_degradation
from earmuff.errors import EarmuffError
from earmuff.pipeline.degradation import Degrade
from earmuff.verdict import Verdict, audited_degradations, offered_levels, read_verdict
from earmuff_device.link.connection import Link
from earmuff_device.sources.camera import camera_name
from earmuff_device.spool.folders import spool_folder

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `earmuff device` for one source; docs/device.md describes each."""

    link: Link
    bundle: Bundle
    state_dir: Path
    mic: str | None = None
    camera: str | None = field(default=None, repr=False)
    files: tuple[str, ...] = ()
    fast: bool = False
    channel: int | None = None
    raw: Pcm | None = None
    degrade: Degrade = None
    only: Sequence[str] | None = None
    allow_leaky: bool = False
    spool_mb: float = 100
    patience_seconds: float | None = None
    view: bool = False
    alone: bool = True
    """Whether it is the only source of its process."""

    def __post_init__(self) -> None:
        if self.camera:
            camera_name(self.camera)
        if not self.files and (self.fast or self.raw):
            raise EarmuffError(
                "--fast and --raw are for files; leave them out with --mic or --camera"
            )
        if math.isnan(self.spool_mb + (self.patience_seconds or 0)):
            raise EarmuffError("--spool-mb and --patience take a number, but got nan")

    @property
    def live(self) -> bool:
        """A microphone, a camera, or one pipe at its own pace. Anything else is a replay."""
        return not self.files or (len(self.files) == 1 and is_pipe(self.files[0]) and not self.fast)

    @property
    def spool_folder(self) -> Path:
        return spool_folder(self.state_dir, self.link, self.bundle)


def is_pipe(file: str) -> bool:
    return file == STDIN or Path(file).is_fifo()


def check_sources(sources: Sequence[Settings]) -> None:
    """Refuse what is wrong with any source, before one of them listens."""
    name, count = Counter(source.link.name for source in sources).most_common(1)[0]
    if count > 1:
        raise EarmuffError(f"{count} sources are named {name!r}; give each its own name")
    for source in sources:
        try:
            if len(sources) > 1 and not source.live:
                raise EarmuffError("one of several sources must be a microphone, camera or pipe")
            check_audit(source)
            Embedder(source.bundle, source.degrade, only=source.only)
        except EarmuffError as error:
            if len(sources) == 1:
                raise
            raise EarmuffError(f"{source.link.name}: {error}") from error


def check_audit(settings: Settings) -> Verdict:
    """The safe default: a model runs only as it was audited, and only if it passed."""
    bundle = settings.bundle
    verdict, remedy = read_verdict(bundle), "use a model that passed"
    if verdict.status in ("missing", "stale"):
        remedy = f"run `earmuff audit --model {shlex.quote(str(bundle.path))}`, {remedy}"
    asked = stream_degradation(bundle, settings.degrade)
    if verdict.status == "passed" and str(asked) not in (audited := audited_degradations(bundle)):
        verdict = Verdict("missing", f"it covers {' and '.join(audited)}, not {asked}")
        remedy = "leave out --degrade, audit with it"
    offered = offered_levels(bundle) if bundle.sensitivity else {}
    for label, level in bundle.sensitivity.items():
        if verdict.status == "passed" and label not in offered.get(level, ()):
            classes = ", ".join(offered.get(level, ())) or "no class"
            covered = f"it offers sensitivity {level} for {classes}, not for {label}"
            verdict = Verdict("failed" if offered else "missing", covered)
            remedy = f"leave out --sensitivity {label}={level}"
    if verdict.status != "passed" and not settings.allow_leaky:
        raise EarmuffError(
            f"model {bundle.name} may give speech away: audit {verdict.status}"
            f" ({verdict.headline}); {remedy}, or give --allow-leaky"
        )
    return verdict


def announce(settings: Settings, waiting: int) -> None:
    """Log the settings in force. `waiting` counts the windows in the spool."""
    bundle, verdict = settings.bundle, check_audit(settings)
    degradation = stream_degradation(bundle, settings.degrade)
    log.info("device %s, to %s", settings.link.name, settings.link)
    log.info("model %s (%.12s); degradation: %s", bundle.name, bundle.encoder_hash, degradation)
    if settings.only is not None:
        log.info("only these classes leave the device: %s", ", ".join(settings.only))
    for label, level in bundle.sensitivity.items():
        log.info("sensitivity of %s: %s", label, level)
    if verdict.status == "passed":
        log.info("audit passed: %s", verdict.headline)
    else:
        log.warning("audit %s, but --allow-leaky is set: %s", verdict.status, verdict.headline)
    left = f"; {waiting} windows are left from an earlier run" if waiting else ""
    log.info("spool: up to %g MB in %s%s", settings.spool_mb, settings.spool_folder, left)
