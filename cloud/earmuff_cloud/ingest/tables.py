"""The models that devices bring as tables. The cloud looks codes up in them, and runs nothing."""

import hashlib
from pathlib import Path

from earmuff.bundle import Bundle, Manifest
from earmuff.errors import EarmuffError
from earmuff.pipeline.classifier import decode_codes
from earmuff.pipeline.degradation import Degradation
from earmuff.pipeline.features import Features
from earmuff.pipeline.gate import OTHER, Rule
from earmuff.table import decode_table
from earmuff.verdict import Verdict
from earmuff_cloud.ingest.models import Model

_MOST_LISTED = 256


class BroughtModel(Model):
    """Its name ends in a hash of the table, so that it cannot pass for another model."""

    def __init__(self, encoded: bytes, encoder_hash: str) -> None:
        self._table = table = decode_table(encoded)
        manifest = Manifest(
            format_version=2 if table.sets else 1,
            labels=(OTHER, *(row.label for row in table.rows)),
            rules={row.label: Rule(join_windows=row.join_windows) for row in table.rows},
            discrete=True,
            embedding_dim=1,
            features=Features(),
            degradation=Degradation(),
            delay_hops=1,
        )
        digest = hashlib.sha256(encoder_hash.encode() + encoded).hexdigest()
        super().__init__(Bundle(Path(), manifest), f"{table.name}-{digest[:12]}")
        self.encoder_hash = encoder_hash

    def classify(self, code: bytes, past: bytes = b"") -> dict[str, float]:
        if len(code) != self.code_bytes:
            raise EarmuffError(f"a code has {self.code_bytes} bytes, but got {len(code)}")
        if not any(code):
            return {}
        number = int(decode_codes(self.bundle, code)[0])
        members = number if self._table.sets else 1 << number - 1
        return {row.label: row.score for i, row in enumerate(self._table.rows) if members >> i & 1}

    def verdict(self) -> Verdict:
        audit = self._table.audit
        return Verdict(audit.status, f"As the device reports it: {audit.headline}")


class BroughtModels:
    """The latest ones, for the dashboard. A stream is only ever read with its own table."""

    def __init__(self) -> None:
        self.latest: dict[str, BroughtModel] = {}

    def admit(self, encoded: bytes, encoder_hash: str) -> BroughtModel:
        model = BroughtModel(encoded, encoder_hash[:64])
        self.latest.pop(model.name, None)
        self.latest[model.name] = model
        if len(self.latest) > _MOST_LISTED:
            del self.latest[next(iter(self.latest))]
        return model
