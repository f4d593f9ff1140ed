"""`--only` for codes that were spooled before it was given, perhaps by another model."""

from collections.abc import Callable, Collection

from earmuff.bundle import Bundle
from earmuff.errors import EarmuffError
from earmuff.pipeline.gate import class_bits
from earmuff.text.names import plain_name


def keep_only(bundle: Bundle, only: Collection[str] | None) -> Callable[[bytes], bytes]:
    """A code -> the same without the other classes."""
    if only is None:
        return bytes
    if not bundle.manifest.gated:
        raise EarmuffError(
            f"its codes are {bundle.manifest.sends}, which hold every class; leave out --only"
        )
    wanted = set(map(plain_name, only))
    allowed = [plain_name(label) in wanted for label in bundle.labels]
    if not bundle.manifest.sends_sets:
        return lambda code: code if allowed[code[0]] else bytes(1)
    bits = int(class_bits(len(allowed)) @ allowed)
    return lambda code: (int.from_bytes(code, "little") & bits).to_bytes(len(code), "little")
