"""The bundles that a cloud serves, found by their encoder's hash."""

from collections.abc import Iterable

from earmuff.bundle import MANIFEST, SHIPPED, Bundle, load_bundle
from earmuff.errors import EarmuffError
from earmuff.pipeline.classifier import class_scores, code_dtype, decode_codes, event_scores
from earmuff.pipeline.gate import OTHER

_REMEMBERED_CODES = 4096


class Model:
    """A bundle's classifier, for one window at a time."""

    def __init__(self, bundle: Bundle, name: str) -> None:
        self.bundle = bundle
        self.name = name
        self.code_bytes = code_dtype(bundle).itemsize
        self.event_labels = [label for label in bundle.labels if label != OTHER]
        self._known: dict[bytes, dict[str, float]] = {}
        self.classify(bytes(self.code_bytes))  # a broken classifier fails now, not in a stream

    def classify(self, code: bytes) -> dict[str, float]:
        """The score of each event in a window. A discrete model's usual codes are run once."""
        if (known := self._known.get(code)) is not None:
            return known
        if len(code) != self.code_bytes:
            raise EarmuffError(f"a code has {self.code_bytes} bytes, but got {len(code)}")
        codes = decode_codes(self.bundle, code)
        if not 0 <= class_scores(self.bundle, codes).max() <= 1.001:
            raise EarmuffError("the classifier has no answer for this code")
        (scores,) = event_scores(self.bundle, codes)
        if self.bundle.manifest.discrete and len(self._known) < _REMEMBERED_CODES:
            self._known[code] = scores
        return scores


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
