"""What to do next with a new bundle."""

import shlex
from collections.abc import Sequence
from pathlib import Path


def audit_hint(bundle: Path, data: Sequence[Path]) -> str:
    later = ["earmuff", "audit", "--model", str(bundle), *(f"--data={path}" for path in data)]
    return f"not audited yet; run: {shlex.join(later)}"


def use_hint(bundle: Path, passed: bool = True) -> str:
    words = ["--model", str(bundle), *([] if passed else ["--allow-leaky"])]
    return f"To use it, start `earmuff run` or `earmuff device` again with {shlex.join(words)}"
