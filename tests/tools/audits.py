"""Bundles with a whole audit, without running one."""

from pathlib import Path

import msgspec
from msgspec.structs import replace
from tools.tones import tone_bundle

from earmuff.bundle import AUDIT, Bundle
from earmuff.report.results import Audit


def released_audit() -> Audit:
    path = Path(__file__).parents[1] / "released" / AUDIT
    return msgspec.json.decode(path.read_bytes(), type=Audit)


def audited(path: Path, audit: Audit) -> Bundle:
    """The tone bundle, with an audit that was made for another."""
    bundle = tone_bundle(path)
    own = replace(audit, encoder_hash=bundle.encoder_hash, model=bundle.name)
    (bundle.path / AUDIT).write_bytes(msgspec.json.encode(own))
    return bundle
