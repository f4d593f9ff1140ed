"""Where an audit is saved."""

from earmuff_attacker.report.files import save_audit

__all__ = ["save_audit"]
