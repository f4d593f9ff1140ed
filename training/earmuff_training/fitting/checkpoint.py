"""The state of a run between two epochs, as one safetensors file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from earmuff.errors import EarmuffError
from earmuff_training.fitting.batches import Source
from earmuff_training.networks import Networks

History = list[dict[str, float]]
"""One row of mean losses and accuracies for each finished epoch."""


@dataclass
class Run:
    """`identity` holds the settings: a checkpoint made with others is refused."""

    identity: str
    networks: Networks
    optimisers: Sequence[torch.optim.Optimizer]
    source: Source
    history: History
    best: dict[str, Tensor]

    def save(self, path: Path) -> None:
        parts = {
            "networks": self.networks.state_dict(),
            "best": self.best,
            "source": {"state": self.source.state()},
        }
        for number, optimiser in enumerate(self.optimisers):
            for index, state in optimiser.state_dict()["state"].items():
                parts[f"optimiser {number} {index}"] = state
        tensors = {
            f"{part}/{name}": tensor.detach().cpu().contiguous()
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        partial = path.with_suffix(".partial")
        save_file(
            tensors, partial, {"identity": self.identity, "history": json.dumps(self.history)}
        )
        partial.replace(path)

    def restore(self, path: Path) -> None:
        parts: dict[str, dict[str, Tensor]] = {}
        try:
            with safe_open(path, "pt") as file:
                notes = file.metadata()
                for key in file.offset_keys():
                    part, name = key.split("/")
                    parts.setdefault(part, {})[name] = file.get_tensor(key).clone()
        except SafetensorError as error:
            raise EarmuffError(f"{path}: damaged checkpoint; delete it to start again") from error
        if notes["identity"] != self.identity:
            raise EarmuffError(
                f"{path} belongs to a run with other settings or data; choose another --out,"
                " or delete it to start again"
            )
        self.history, self.best = json.loads(notes["history"]), parts.get("best", {})
        self.networks.load_state_dict(parts["networks"])
        self.source.restore(parts["source"]["state"])
        for number, optimiser in enumerate(self.optimisers):
            prefix = f"optimiser {number} "
            state = {int(p.split()[2]): s for p, s in parts.items() if p.startswith(prefix)}
            optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
