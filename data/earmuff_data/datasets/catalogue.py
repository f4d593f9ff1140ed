"""The public datasets that earmuff knows by name: who made them, and on what terms."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Dataset:
    title: str
    makers: str
    licence: str
    non_commercial: bool = False


DATASETS = {
    "esc50": Dataset("ESC-50", "Piczak 2015, from Freesound", "CC BY-NC 3.0", True),
    "fsd50k": Dataset(
        "FSD50K",
        "Fonseca et al. 2022, from Freesound",
        "CC BY 4.0, and each clip's own Creative Commons licence, some non-commercial",
        True,
    ),
    "kitchen20": Dataset(
        "Kitchen20",
        "Moreaux et al. 2019, from Freesound",
        "Apache-2.0, and each clip's own Creative Commons licence, some non-commercial",
        True,
    ),
    "sesa": Dataset("SESA", "Spadini 2019, from Freesound", "CC BY 4.0"),
    "donateacry": Dataset("Donate-a-cry", "the Donate-a-cry campaign", "ODbL 1.0"),
    "speech_commands": Dataset("Speech Commands", "Warden 2018", "CC BY 4.0"),
    "librispeech": Dataset("LibriSpeech", "Panayotov et al. 2015", "CC BY 4.0"),
    "speechocean762": Dataset("speechocean762", "Zhang et al. 2021", "CC BY 4.0"),
    "emodb": Dataset("EmoDB", "Burkhardt et al. 2005", "CC0"),
    "ravdess": Dataset("RAVDESS", "Livingstone and Russo 2018", "CC BY-NC-SA 4.0", True),
}


def data_credits(names: Iterable[str]) -> tuple[str, ...]:
    """One line for each dataset, for a bundle's `credits`."""
    return tuple(
        f"{known.title}: {known.makers} ({known.licence})"
        if (known := DATASETS.get(name))
        else f"{name}: supplied by whoever trained this model"
        for name in sorted(set(names))
    )


def data_terms(names: Iterable[str]) -> str:
    """What the datasets mean for the use of weights trained on them, for a bundle's `terms`."""
    known = [DATASETS[name] for name in sorted(set(names)) if name in DATASETS]
    limited = [dataset.title for dataset in known if dataset.non_commercial]
    if not limited:
        return (
            "The weights follow the terms of the data that they were trained on; see the credits."
        )
    return (
        "The weights are for non-commercial use, with credit, because they were trained on"
        f" {', '.join(limited)}. The code's licence does not cover them."
    )
