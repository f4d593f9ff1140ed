"""A spool's folder. There is one for each name, cloud and model, held by one process at a time."""

import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from earmuff.bundle import MANIFEST, SHIPPED, Bundle
from earmuff.errors import EarmuffError
from earmuff.retired import RETIRED, bundles_in
from earmuff.table import encode_table
from earmuff_device.link.connection import Link

log = logging.getLogger(__name__)

_LOCK, _TABLE = "lock", "table.json"


def spool_folder(state_dir: Path, link: Link, bundle: Bundle) -> Path:
    name = re.sub(r"[^a-z0-9]+", "-", link.name.lower()).strip("-") or "device"
    return state_dir / f"{name}.{link.identity(bundle.encoder_hash)}"


def class_table(bundle: Bundle) -> bytes:
    """A spool's folder stands in for the bundle that filled it, which may be gone."""
    with suppress(OSError):
        return (bundle.path / _TABLE).read_bytes()
    return encode_table(bundle)


@contextmanager
def claim(folder: Path, link: Link, bundle: Bundle) -> Iterator[None]:
    """Keep other processes out, note whose codes these are, and remove a folder left empty."""
    with ExitStack() as stack:
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / _LOCK, timeout=0, thread_local=False))
            notes = {MANIFEST: msgspec.json.encode(bundle.manifest), _TABLE: class_table(bundle)}
            for name, content in notes.items():
                path = folder / name
                if not path.exists() or path.read_bytes() != content:  # a full disk would empty it
                    path.write_bytes(content)
        except Timeout as error:
            raise EarmuffError(
                f"a device named {link.name!r} is already running here for this cloud;"
                " stop it, or give this one another --name"
            ) from error
        except OSError:
            pass  # the spool reports it, and works from memory
        try:
            yield
        finally:
            with suppress(OSError):
                if {path.name for path in folder.iterdir()} <= {_LOCK, MANIFEST, _TABLE}:
                    for name in (MANIFEST, _TABLE, _LOCK):
                        (folder / name).unlink(missing_ok=True)
            stack.close()
            with suppress(OSError):
                folder.rmdir()


def earlier_spools(own: Path, link: Link) -> dict[Path, Bundle]:
    """What this device spooled for this cloud with other models, or before it was enrolled.

    A folder without a manifest, as release 0.1 wrote them, is known if its model was shipped.
    """
    others = [f for f in own.parent.glob(f"{own.stem}.*") if f != own and any(f.glob("*.codes"))]
    if not others:
        return {}
    ours = {
        spool_folder(own.parent, way, bundle): bundle
        for folder in (own.parent, RETIRED, SHIPPED)
        for bundle in bundles_in(folder)
        for way in (link, replace(link, authority=b""))
    }
    for folder in set(others) - set(ours):
        log.info(
            "%s is left alone: it is for another cloud, or needs one run with the --model that"
            " filled it",
            folder,
        )
    return {folder: ours[folder] for folder in others if folder in ours}
