"""What is compared: methods, the size of a code, degradations, and the losses of `private`."""

from dataclasses import dataclass, field
from typing import Any

SAME_FOR_ALL = {
    "data": {"splits": ["train"], "scene_hops": 6, "paired_share": 1},
    "augmentation": {"mining": {"share": 0}},  # so that all see the same scenes
    "network": {"encoder": "small", "embedding_dim": 64},
    "degradation": {"method": "shuffle", "block_frames": 5},
    "schedule": {"epochs": 10, "steps_per_epoch": 100, "batch_size": 32},
}
_LOSSES = ("reversal", "pair", "teach", "miss", "alarm")
"""Those that `private` has against speech."""


@dataclass(frozen=True)
class Variant:
    """A recipe with `changes`, played with `degrade`, and made to send `tokens` if any."""

    group: str
    name: str
    recipe: str
    changes: dict[str, Any] = field(default_factory=dict)
    degrade: str = "shuffle"
    tokens: int = 0


def _without(*losses: str) -> dict[str, Any]:
    return {"method": {f"{loss}_weight": 0 for loss in losses}}


VARIANTS = (
    Variant("methods", "baseline", "undefended"),
    Variant("methods", "adversarial", "adversarial"),
    Variant("methods", "rdal", "rdal"),
    Variant("methods", "rdal_mask", "rdal_mask"),
    Variant("methods", "private", "home"),
    Variant("methods", "plain, behind the gate", "home", _without(*_LOSSES)),
    Variant("sizes", "rdal, 8 floats", "rdal", {"network": {"embedding_dim": 8}}),
    *(Variant("sizes", f"up to {count} tokens", "home", tokens=count) for count in (32, 256)),
    *(
        Variant("degradations", f"{name}, {degrade}", recipe, degrade=degrade)
        for name, recipe in (("baseline", "undefended"), ("private", "home"))
        for degrade in ("none", "drop:0.7", "clone:0.7", "replace:0.7")
    ),
    *(Variant("losses", f"private without {loss}", "home", _without(loss)) for loss in _LOSSES),
)
GROUPS = tuple(dict.fromkeys(variant.group for variant in VARIANTS))
