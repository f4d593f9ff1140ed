"""`earmuff.audit`, which the command of that name calls too."""

from os import PathLike
from pathlib import Path

from earmuff.bundle import Model
from earmuff.errors import EarmuffError
from earmuff.report.results import Audit
from earmuff_attacker.audit.protocol import CONTROL, FULL, QUICK
from earmuff_attacker.audit.run import run_audit
from earmuff_attacker.report.files import save_audit
from earmuff_data.datasets.corpus import Data, load_corpus
from earmuff_data.outside import Encoder, choose_model


def audit(
    data: Data = (),
    *,
    model: Model | None = None,
    encoder: Encoder | None = None,
    split: str = "val",
    also: Data = (),
    degrade: str | None = None,
    quick: bool = False,
    control: Model = CONTROL,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
) -> Audit:
    """What fresh attackers learn about speech from a `model`, by default `home`, or from anyone's
    `encoder`. The report is written only if a folder is given as `out`.
    """
    if split not in ("val", "test"):
        raise EarmuffError(f"split is val or test, but got {split!r}")
    bundle, size = choose_model(model, encoder), QUICK if quick else FULL
    extra = load_corpus(also) if also else None
    result = run_audit(bundle, load_corpus(data), split, size, control, seed, extra, degrade)
    if out is not None:
        save_audit(result, Path(out))
    return result
