"""Reads the TOML files that users write: settings and recipes."""

import tomllib
from pathlib import Path
from typing import Any

from earmuff.errors import EarmuffError

_LARGEST = 1 << 20


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST + 1)
        if len(text) > _LARGEST:
            raise ValueError("larger than 1 MB")
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise EarmuffError(
            f'{path}: {error}; expected TOML in UTF-8, with lines such as key = "value"'
        ) from error
