"""Networks to a bundle, checked against PyTorch, and a bundle's weights back to networks."""

import copy
import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from earmuff.arrays import Floats
from earmuff.bundle import CLASSIFIER, ENCODER, HIDDEN, WEIGHTS, Bundle, Manifest, save_bundle
from earmuff.embedder import EncoderStream
from earmuff.errors import EarmuffError
from earmuff.pipeline.classifier import class_scores
from earmuff.pipeline.features import log_mel
from earmuff.pipeline.rumble import remove_rumble
from earmuff_training.networks import Networks
from earmuff_training.recipe import Recipe

_RANDOM_PARITY, _RANDOM_RUNS = 0.25, 16
_SHIPPED = ("encoder.", "detector.", "classifier.", "auxiliary.")


class _Device(nn.Module):
    def __init__(self, networks: Networks) -> None:
        super().__init__()
        self.networks = networks

    def forward(self, features: Tensor, states: list[Tensor]) -> tuple[Tensor, ...]:
        embeddings, *states = self.networks.encoder.step(features, *states)
        hidden = [] if self.networks.detector is None else [embeddings]
        return self.networks.device_outputs(embeddings), *states, *hidden


class _Cloud(nn.Module):
    def __init__(self, networks: Networks) -> None:
        super().__init__()
        self.networks = networks

    def forward(self, codes: Tensor) -> Tensor:
        return self.networks.cloud_outputs(codes)


def export_bundle(
    recipe: Recipe,
    networks: Networks,
    labels: Sequence[str],
    folder: Path,
    credits: Sequence[str] = (),
    terms: str = "",
    provenance: Mapping[str, list[str]] | None = None,
) -> Bundle:
    """Write F and C as a bundle, and refuse it unless ONNX Runtime agrees with PyTorch."""
    networks = copy.deepcopy(networks).cpu().eval()
    # Kernels are stored at half precision. Rounding them first keeps the ONNX files true to them.
    weights = {
        name: (
            tensor.half() if tensor.ndim > 1 and tensor.is_floating_point() else tensor
        ).contiguous()
        for name, tensor in networks.state_dict().items()
        if name.startswith(_SHIPPED)
    }
    networks.load_state_dict(weights, strict=False)
    encoder, discrete = networks.encoder, networks.detector is not None
    dim, states = recipe.network.embedding_dim, encoder.initial_states()
    names = [f"state_{number}" for number in range(len(states))]
    codes = torch.arange(len(labels)) if discrete else torch.randn(3, dim)
    files = {
        ENCODER: _to_onnx(
            _Device(networks),
            (torch.zeros(3, *encoder.hop_shape), states),
            ["features", *names],
            ["outputs", *(f"next_{name}" for name in names), *([HIDDEN] if discrete else [])],
        ),
        CLASSIFIER: _to_onnx(_Cloud(networks), (codes,), ["codes"], ["scores"]),
        WEIGHTS: safetensors.torch.save(weights),
    }
    described = msgspec.to_builtins(recipe)
    del described["rules"]
    described["data"]["dataset_labels"] = list(networks.dataset_labels)
    described["data"] |= provenance or {}
    described["network"]["start_from"] = Path(recipe.network.start_from).name
    described["method"]["teacher"] = Path(recipe.method.teacher).name
    manifest = Manifest(
        labels=tuple(labels),
        rules={label: rule for label, rule in recipe.rules.items() if label in labels},
        discrete=discrete,
        embedding_dim=dim,
        features=recipe.features,
        degradation=recipe.degradation,
        delay_hops=encoder.delay_hops,
        recipe=described,
        credits=tuple(credits),
        terms=terms,
    )
    bundle = save_bundle(folder, manifest, files)
    if (gap := parity_gap(networks, bundle, codes)) > encoder.tolerance:
        (folder / ENCODER).unlink()
        raise EarmuffError(f"{folder}: ONNX differs from PyTorch by {gap:.2g}; please report this")
    return bundle


@torch.no_grad()
def parity_gap(networks: Networks, bundle: Bundle, codes: Tensor) -> float:
    """The largest relative difference between the bundle, streamed, and the networks.

    Where the encoder is random, it is what lies beyond the difference between two runs of that.
    """
    settings = bundle.manifest.features
    noise = np.random.default_rng(0).standard_normal(20 * settings.hop_samples, np.float32)
    audio = noise * np.sin(np.linspace(0, 20, len(noise), dtype=np.float32)) ** 8 * 0.1
    features = torch.from_numpy(log_mel(remove_rumble(audio, settings), settings))[None]

    def exported() -> tuple[Floats, Floats]:
        stream = EncoderStream(bundle)
        pieces = [stream.hear(piece) for piece in np.array_split(audio, 5)]
        outputs, hidden = map(np.concatenate, zip(*pieces, strict=True))
        return outputs, hidden if hidden.size else outputs

    outputs, embeddings = exported()

    def original() -> Tensor:
        return networks.encoder(features)[0][: len(outputs)]

    whole = original()
    gap = _gap(class_scores(bundle, codes.numpy()), networks.cloud_outputs(codes).numpy())
    if torch.equal(whole, original()):
        pairs = (outputs, networks.device_outputs(whole).numpy()), (embeddings, whole.numpy())
        return max(gap, *(_gap(*pair) for pair in pairs))
    ours = np.array([exported()[1] for _ in range(_RANDOM_RUNS)])
    theirs = np.array([original().numpy() for _ in range(_RANDOM_RUNS)])
    usual = np.std(theirs - np.roll(theirs, 1, axis=0))
    spreads = np.sqrt([np.square(ours - other).mean() for other in (theirs, np.roll(ours, 1, 0))])
    return max(gap, float(np.abs(spreads / usual - 1).max()) - _RANDOM_PARITY)


def _gap(ours: Floats, theirs: Floats) -> float:
    return float(np.abs(ours - theirs).max() / max(np.abs(theirs).max(), 1))


def load_weights(networks: Networks, labels: Sequence[str], bundle: Bundle) -> None:
    """Start from a bundle's encoder, and from its heads for the labels that it has."""
    their_names = bundle.manifest.recipe["data"].get("dataset_labels", [])
    rows = {
        "classifier": (labels, bundle.manifest.built_in),
        "detector": (labels[1:], bundle.manifest.built_in[1:]),
        "auxiliary": (["", *networks.dataset_labels], ["", *their_names]),
    }
    stored = safetensors.torch.load(bundle.read(WEIGHTS))
    try:
        for name, tensor in networks.state_dict().items():
            part = name.split(".")[0]
            if part == "encoder":
                tensor.copy_(stored[name])
            elif name in stored:
                _copy_rows(tensor, rows[part][0], stored[name], rows[part][1])
    except (KeyError, RuntimeError) as error:
        raise EarmuffError(
            f"{bundle.path}: its {WEIGHTS} is for another network;"
            " start from a bundle with the recipe's encoder and features"
        ) from error


def _copy_rows(ours: Tensor, labels: Sequence[str], theirs: Tensor, known: Sequence[str]) -> None:
    for row, label in enumerate(labels):
        if label in known:
            ours[row] = theirs[known.index(label)]


def _to_onnx(module: nn.Module, example: tuple, inputs: list[str], outputs: list[str]) -> bytes:
    """One self-contained file whose first input has any length."""
    shapes = [{0: torch.export.Dim("rows", min=1)}, *([None] * len(s) for s in example[1:])]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            example,
            input_names=inputs,
            output_names=outputs,
            dynamic_shapes=shapes,
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    for part in [graph, *graph.node, *graph.value_info, *graph.input, *graph.output]:
        part.ClearField("metadata_props")  # stack traces, with the paths of this machine
    return model.SerializeToString()
