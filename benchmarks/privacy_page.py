"""Rewrites the figures of docs/privacy.md from the audit of `home`."""

import re
from pathlib import Path

import msgspec

from earmuff.bundle import AUDIT, SHIPPED
from earmuff.report.results import Audit
from earmuff.report.summary import summary

PAGE = Path(__file__).parent.parent / "docs" / "privacy.md"
FIGURES = re.compile(r"(<!-- The audit's output.*?-->\n).*?(<!-- End of the audit's output)", re.S)

if __name__ == "__main__":
    audit = msgspec.json.decode((SHIPPED / "home" / AUDIT).read_bytes(), type=Audit)
    text = FIGURES.sub(lambda m: f"{m[1]}\n{summary(audit)}\n\n{m[2]}", PAGE.read_text("utf-8"))
    PAGE.write_text(text, "utf-8")
