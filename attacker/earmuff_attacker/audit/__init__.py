"""The privacy audit."""

from earmuff_attacker.audit.run import measure_leaks, run_audit

__all__ = ["measure_leaks", "run_audit"]
