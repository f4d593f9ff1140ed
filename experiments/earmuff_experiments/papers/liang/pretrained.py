"""Hugging Face models, which load only when a run needs them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from earmuff.errors import EarmuffError


@contextmanager
def loading(name: str) -> Iterator[Any]:
    """Yields the `transformers` module, and turns a failure to load `name` into one line."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except (OSError, ValueError) as error:
        raise EarmuffError(
            f"cannot load {name}: {str(error).splitlines()[0].rstrip('.')};"
            " give a model's name on Hugging Face, or a folder that holds one"
        ) from error
