"""Sound event detection for homes, on a server that does not learn that anyone spoke.

`classify`, `classify_windows`, `embed` and `degrade` take a file or an array. `audit` and
`evaluate` take datasets, and need the `train` extra. All load on first use, so that importing the
package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from earmuff.errors import EarmuffError

if TYPE_CHECKING:
    from earmuff.api import classify, classify_windows, degrade, embed
    from earmuff.bundle import load_bundle

__all__ = ["EarmuffError", "classify", "classify_windows", "degrade", "embed", "load_bundle"]
_WITH_TRAIN_EXTRA = {"audit": "earmuff_attacker.api", "evaluate": "earmuff_evaluation.api"}


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module("earmuff.api"), name)
    if name not in _WITH_TRAIN_EXTRA:
        raise AttributeError(f"module 'earmuff' has no attribute {name!r}")
    try:
        return getattr(import_module(_WITH_TRAIN_EXTRA[name]), name)
    except ModuleNotFoundError as error:
        raise EarmuffError(
            f"earmuff.{name} needs {error.name}, which comes with the train extra;"
            " in earmuff's source folder, run: pip install -e '.[train]'"
        ) from error


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
