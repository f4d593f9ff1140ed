"""Finds the encoder or the method that a recipe names: in `my_own.py`, the class `MyOwn...`."""

import pkgutil
from importlib import import_module
from typing import Any

from earmuff.errors import EarmuffError


def plugin(kind: str, name: str) -> Any:
    package = import_module(f"{__package__}.{kind}")
    names = [module.name for module in pkgutil.iter_modules(package.__path__)]
    if name not in names:
        raise EarmuffError(f"the recipe names {name!r}, but the {kind} are {', '.join(names)}")
    module = import_module(f"{package.__name__}.{name}")
    return next(
        v for key, v in vars(module).items() if key.startswith(name.title().replace("_", ""))
    )
