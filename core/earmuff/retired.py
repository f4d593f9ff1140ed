"""What is kept of a replaced model, so that codes which it left in a spool can still be read.

That is its manifest and its classifier, without the encoder.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from earmuff.bundle import CLASSIFIER, MANIFEST, SHIPPED, Bundle, read_manifest
from earmuff.errors import EarmuffError

RETIRED = SHIPPED / "retired"
"""The models that earlier releases shipped."""


def bundles_in(folder: Path) -> Iterator[Bundle]:
    """Each bundle, whole or retired, whose manifest can be read."""
    for path in sorted(folder.glob(f"*/{MANIFEST}")):
        with suppress(EarmuffError):
            yield Bundle(path.parent, read_manifest(path))


def retire(bundle: Bundle, folder: Path) -> None:
    kept = folder / f"{bundle.name}-{bundle.encoder_hash[:8]}"
    kept.mkdir(parents=True, exist_ok=True)
    for name in (CLASSIFIER, MANIFEST):
        (kept / name).touch(0o600)
        (kept / name).write_bytes((bundle.path / name).read_bytes())
