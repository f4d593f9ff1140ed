"""Finds the encoder or the method that a recipe names."""

import pkgutil
from importlib import import_module
from typing import Any

from earmuff.errors import EarmuffError
from earmuff.loading import load_object

_BASES = {"encoders": "encoders:Encoder", "methods": "methods.baseline:Baseline"}


def plugin(kind: str, name: str) -> Any:
    """`my_own` is the class `MyOwn...` of this package's `my_own.py`. Others are `module:Class`."""
    if is_outside(name):
        found, base = load_object(name), f"{__package__}.{_BASES[kind]}"
        if not (isinstance(found, type) and issubclass(found, pkgutil.resolve_name(base))):
            raise EarmuffError(f"{name}: must be a subclass of {base.replace(':', '.')}")
        return found
    package = import_module(f"{__package__}.{kind}")
    names = [module.name for module in pkgutil.iter_modules(package.__path__)]
    if name not in names:
        raise EarmuffError(
            f"the recipe names {name!r}, but the {kind} are {', '.join(names)},"
            " or your own as module:Class"
        )
    module = import_module(f"{package.__name__}.{name}")
    return next(
        v for key, v in vars(module).items() if key.startswith(name.title().replace("_", ""))
    )


def is_outside(name: str) -> bool:
    return ":" in name
