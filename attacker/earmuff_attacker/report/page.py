"""Writes an audit: `audit.json` for programs, and one self-contained page for people."""

from importlib import resources
from pathlib import Path

import jinja2
import msgspec
from msgspec.structs import replace
from platformdirs import user_cache_path

from earmuff.bundle import AUDIT, SHIPPED, Bundle
from earmuff.errors import EarmuffError
from earmuff.verdict import SPANS
from earmuff_attacker.audit.groups import grouped
from earmuff_attacker.audit.results import RUNS, Audit
from earmuff_attacker.audit.scoring import FALSE_POSITIVE_RATES
from earmuff_attacker.report import summary

PAGE = "audit.html"


def default_folder(bundle: Bundle, quick: bool) -> Path:
    """The bundle itself, unless that would overwrite what was installed, or a full audit."""
    shipped = bundle.path.is_relative_to(SHIPPED.resolve())
    if shipped or (quick and _has_full_audit(bundle)):
        return user_cache_path("earmuff") / "audits" / bundle.name
    return bundle.path


def _has_full_audit(bundle: Bundle) -> bool:
    try:
        audit = msgspec.json.decode((bundle.path / AUDIT).read_bytes(), type=Audit)
    except (OSError, msgspec.DecodeError):
        return False
    return audit.encoder_hash == bundle.encoder_hash and not audit.quick


def encode_audit(audit: Audit) -> bytes:
    """One line of JSON, without the curves that only the page needs."""
    rows = [
        replace(row, runs={run: replace(leak, roc=()) for run, leak in row.runs.items()})
        for row in audit.rows
    ]
    return msgspec.json.encode(replace(audit, rows=rows))


def render_page(audit: Audit) -> str:
    template = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    return environment.from_string(template).render(
        audit=audit,
        topics=grouped(audit.rows, lambda row: row.topic),
        summary=summary,
        points=_points,
        RUNS=RUNS,
        SPANS=SPANS,
    )


def _points(roc: tuple[float, ...]) -> str:
    """A curve in an SVG square of side 100."""
    corners = zip([0, *FALSE_POSITIVE_RATES], [0, *roc], strict=True)
    return " ".join(f"{100 * x:.3g},{100 * (1 - y):.3g}" for x, y in corners)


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
