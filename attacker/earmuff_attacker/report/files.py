"""Writes an audit: `audit.json` for programs, and one self-contained page for people."""

from pathlib import Path

import msgspec
from msgspec.structs import replace
from platformdirs import user_cache_path

from earmuff.bundle import AUDIT, SHIPPED, Bundle
from earmuff.errors import EarmuffError
from earmuff.report.page import render_page
from earmuff.report.results import Audit, read_audit
from earmuff.verdict import read_verdict
from earmuff_data.outside import Outside

PAGE = "audit.html"


def default_folder(bundle: Bundle, audit: Audit) -> Path:
    """The bundle itself, unless that would overwrite what was installed, or a full audit with one
    that cannot speak for the bundle's own settings.
    """
    elsewhere = isinstance(bundle, Outside) or bundle.path.is_relative_to(SHIPPED.resolve())
    aside = audit.quick or (audit.other_degradation and not audit.passed)
    if elsewhere or (aside and _has_full_audit(bundle)):
        return user_cache_path("earmuff") / "audits" / bundle.name
    return bundle.path


def _has_full_audit(bundle: Bundle) -> bool:
    audit = read_audit(bundle)
    return not audit.quick if audit else read_verdict(bundle).status == "passed"  # by `teach`


def encode_audit(audit: Audit) -> bytes:
    """One line of JSON, without the curves that only the page needs."""
    rows = [
        replace(row, runs={run: replace(leak, roc=()) for run, leak in row.runs.items()})
        for row in audit.rows
    ]
    return msgspec.json.encode(replace(audit, rows=rows))


def save_audit(audit: Audit, folder: Path) -> Path:
    """Write both files into a folder, and return the page's path."""
    files = {
        PAGE: render_page(audit).encode(),
        AUDIT: msgspec.json.format(encode_audit(audit), indent=1) + b"\n",
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise EarmuffError(f"{error.filename}: {error.strerror}; give another --out") from error
    return folder / PAGE
