"""Sound event detection for homes, on a server that does not learn that anyone spoke.

`classify`, `classify_windows`, `embed` and `degrade` take a file or an array. They load on first
use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from earmuff.errors import EarmuffError

if TYPE_CHECKING:
    from earmuff.api import classify, classify_windows, degrade, embed
    from earmuff.bundle import load_bundle

__all__ = ["EarmuffError", "classify", "classify_windows", "degrade", "embed", "load_bundle"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'earmuff' has no attribute {name!r}")
    return getattr(import_module("earmuff.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
