"""`earmuff.evaluate`, which the command of that name calls too."""

from os import PathLike
from pathlib import Path

from earmuff.bundle import Model
from earmuff.errors import EarmuffError
from earmuff_data.datasets.corpus import Data, load_corpus
from earmuff_data.outside import Encoder, choose_model
from earmuff_evaluation import evaluation


def evaluate(
    data: Data = (),
    *,
    model: Model | None = None,
    encoder: Encoder | None = None,
    split: str | None = None,
    degrade: str | None = None,
    seeds: int | None = None,
    quick: bool = False,
    peer: str | PathLike[str] | None = None,
) -> evaluation.Evaluation:
    """How well a `model`, by default `home`, or anyone's `encoder` hears, and how often it errs."""
    if split not in (None, "val", "test", "all"):
        raise EarmuffError(f"split is val, test or all, but got {split!r}")
    seeds = (1 if quick else 5) if seeds is None else seeds
    if not 1 <= seeds <= 100:
        raise EarmuffError(f"seeds is from 1 to 100, but got {seeds}")
    bundle, yamnet = choose_model(model, encoder), Path(peer) if peer else None
    return evaluation.evaluate(bundle, load_corpus(data), split, degrade, seeds, quick, yamnet)
