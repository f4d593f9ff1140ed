"""From a bundle's encoder and a corpus to its bank. The `test` split is never read."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from scipy import linalg
from tqdm import tqdm

from earmuff.arrays import Floats
from earmuff.bundle import Bundle
from earmuff.errors import EarmuffError
from earmuff.pipeline.heads import Projection
from earmuff_attacker.audit.folds import FOLDS, deal
from earmuff_attacker.bank.listening import Listening
from earmuff_attacker.bank.stock import make_stock
from earmuff_data.datasets.catalogue import DATASETS, data_credits
from earmuff_data.datasets.clips import Clip, Response
from earmuff_data.datasets.corpus import Corpus
from earmuff_data.datasets.holdout import held_out
from earmuff_training.teaching.bank import Bank, Passage, check_teachable

T = TypeVar("T", bound=Clip | Response)

_DIMENSIONS = 96


def make_bank(bundle: Bundle, corpus: Corpus, share: float = 1) -> Bank:
    """Heads are fitted and tuned on `train`, and audited on `val`. `share` scales its size."""
    check_teachable(bundle)
    if bundle.manifest.lessons:
        raise EarmuffError(f"{bundle.name} has been taught, so its bank must stay as it is")
    rng, rooms = np.random.default_rng(0), _free(corpus.split("train", "val").responses)
    train, val = (
        Corpus(part.events, _free(part.speech) or part.speech, rooms)
        for part in (corpus.split("train"), held_out(bundle, corpus, "val")[0])
    )
    to_fit, to_audit = (deal(part, bundle.labels, rng) for part in (train, val))
    if not all(fold.ordinary.clips and fold.other for fold in (*to_fit, *to_audit)):
        raise EarmuffError(
            f"a bank needs at least {FOLDS} speakers, and {FOLDS} recordings of no class, in both"
            " train and val; add a dataset with another --data"
        )
    others = [clip for fold in to_fit for clip in fold.other + fold.music]
    sounds = others + [clip for fold in to_fit for own in fold.events.values() for clip in own]
    stock = make_stock(Corpus(_free(others), train.speech, rooms), bundle.sample_rate, rng)
    listening = Listening(bundle, share, rng)
    repeats = np.concatenate(list(listening.repeats(to_fit[1], sounds)), axis=1)
    scenes = (
        one for part in (listening.to_fit(to_fit), listening.to_audit(to_audit)) for one in part
    )
    played = list(tqdm(scenes, "playing scenes", leave=False, disable=None))
    heard = [one.hidden for one in played if one.kind != "talk" and one.part == "fit"]
    projection = _projection(np.concatenate(heard), repeats)
    passages = [Passage(one.kind, one.part, one.scores, projection(one.hidden)) for one in played]
    return Bank(projection, passages, stock, data_credits([*train.datasets, *val.datasets]))


def _free(clips: Sequence[T]) -> tuple[T, ...]:
    """Without the datasets that are for non-commercial use."""
    limited = {name for name, dataset in DATASETS.items() if dataset.non_commercial}
    return tuple(clip for clip in clips if clip.dataset not in limited)


def _projection(hidden: Floats, repeats: Floats) -> Projection:
    """Fisher's discriminants, scaled so that a repeat of a sound varies by 1 along each."""
    changes = (repeats[0] - repeats[1]).astype(float)
    within = changes.T @ changes / (2 * len(changes))
    within += (0.02 * within.diagonal().mean() + 1e-9) * np.eye(len(within))
    axes = linalg.eigh(np.cov(hidden.T), within)[1][:, ::-1][:, :_DIMENSIONS]
    return Projection(hidden.mean(axis=0), np.ascontiguousarray(axes, np.float32))
