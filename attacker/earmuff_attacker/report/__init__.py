"""An audit for people to read."""

from earmuff_attacker.report.page import save_audit

__all__ = ["save_audit"]
