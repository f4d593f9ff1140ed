"""The bundles that a cloud serves, found by their encoder's hash."""

from collections.abc import Iterable
from pathlib import Path

import structlog

from earmuff.bundle import MANIFEST, SHIPPED, Bundle, load_bundle
from earmuff.errors import EarmuffError
from earmuff.pipeline.classifier import (
    CONTEXT_WINDOWS,
    class_scores,
    code_dtype,
    decode_codes,
    event_scores,
)
from earmuff.pipeline.gate import OTHER
from earmuff.retired import RETIRED, bundles_in, retire
from earmuff.verdict import Verdict, read_verdict

_REMEMBERED_CODES = 4096

log = structlog.get_logger()


class Model:
    """A bundle's classifier, for one window at a time."""

    def __init__(self, bundle: Bundle, name: str) -> None:
        self.bundle = bundle
        self.name = name
        self.code_bytes = code_dtype(bundle).itemsize
        self.past_bytes = CONTEXT_WINDOWS - 1 if bundle.manifest.codebook else 0
        self.event_labels = [label for label in bundle.labels if label != OTHER]
        self._known: dict[bytes, dict[str, float]] = {}
        self.classify(bytes(self.code_bytes))  # a broken classifier fails now, not in a stream

    def classify(self, code: bytes, past: bytes = b"") -> dict[str, float]:
        """The score of each event in a window. A discrete model's usual codes are run once.

        `past` has the codes just before it, at most `past_bytes` of them.
        """
        if len(code) != self.code_bytes:
            raise EarmuffError(f"a code has {self.code_bytes} bytes, but got {len(code)}")
        read = past.rjust(self.past_bytes, b"\0") + code
        if (known := self._known.get(read)) is not None:
            return known
        codes = decode_codes(self.bundle, read)
        codes = codes[None] if self.past_bytes else codes
        if not 0 <= class_scores(self.bundle, codes).max() <= 1.001:
            raise EarmuffError("the classifier has no answer for this code")
        (scores,) = event_scores(self.bundle, codes)
        if self.bundle.manifest.discrete and len(self._known) < _REMEMBERED_CODES:
            self._known[read] = scores
        return scores

    def verdict(self) -> Verdict:
        return read_verdict(self.bundle)


def load_models(extra: Iterable[str]) -> dict[str, Model]:
    """The shipped bundles and the extra ones, which win where two share an encoder."""
    shipped = sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))
    bundles = {bundle.encoder_hash: bundle for bundle in map(load_bundle, [*shipped, *extra])}
    models: dict[str, Model] = {}
    for encoder_hash, bundle in bundles.items():
        # Two folders may have one name, and neither may be shown with the other's audit.
        taken = any(model.name == bundle.name for model in models.values())
        name = f"{bundle.name}-{encoder_hash[:8]}" if taken else bundle.name
        models[encoder_hash] = Model(bundle, name)
    return models


class PastModels:
    """Classifiers for what a device spooled before its model was replaced.

    One that an earlier release shipped also serves devices that have not been upgraded. One that
    the operator has dropped serves only backlogs.
    """

    def __init__(self, data_dir: Path, served: Iterable[Model]) -> None:
        folder = data_dir / "models"
        self._released = {bundle.encoder_hash: bundle for bundle in bundles_in(RETIRED)}
        self._all = {bundle.encoder_hash: bundle for bundle in bundles_in(folder)} | self._released
        self._loaded: dict[str, Model] = {}
        try:
            data_dir.mkdir(0o700, parents=True, exist_ok=True)
            for bundle in (model.bundle for model in served):
                if bundle.encoder_hash not in self._all and bundle.path.parent != SHIPPED.resolve():
                    retire(bundle, folder)
        except OSError as error:
            log.warning("cannot keep the classifiers", folder=str(folder), cause=error.strerror)

    def find(self, encoder_hash: str, backlog: bool) -> Model | None:
        bundle = (self._all if backlog else self._released).get(encoder_hash)
        if bundle and encoder_hash not in self._loaded:
            try:
                self._loaded[encoder_hash] = Model(bundle, bundle.name)
            except EarmuffError as error:
                log.warning("a past model is damaged", cause=str(error))
        return self._loaded.get(encoder_hash) if bundle else None
