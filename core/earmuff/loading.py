"""Finds a user's own function or class. This runs their code, so only they may name it."""

import importlib
import importlib.util
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from earmuff.errors import EarmuffError


def load_object(name: str, start: Path | None = None) -> Any:
    """From `module:name` or `FILE.py:name`. Either may be under `start`, by default here."""
    place, _, attribute = name.rpartition(":")
    if not (place and attribute.isidentifier()):
        raise EarmuffError(f"{name}: names no function or class; write FILE.py:name or module:name")
    is_file = place.lower().endswith(".py")
    start = start or Path.cwd()
    folder = (start / Path(place).expanduser()).parent.resolve() if is_file else start
    if is_file and not (folder / Path(place).name).is_file():
        raise EarmuffError(f"{place}: no such file")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        module = _run(folder / Path(place).name) if is_file else importlib.import_module(place)
    except ModuleNotFoundError as error:
        raise EarmuffError(f"{name}: {error}; install it, or check the name") from error
    if not hasattr(module, attribute):
        raise EarmuffError(f"{place}: has no {attribute!r}; check the name after the colon")
    return getattr(module, attribute)


@cache
def _run(path: Path) -> ModuleType:
    """Under a name of its own, so that it hides no other module."""
    spec = importlib.util.spec_from_file_location(f"_own_{len(sys.modules)}_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
