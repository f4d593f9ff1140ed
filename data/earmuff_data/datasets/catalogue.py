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
    "urbansound8k": Dataset("UrbanSound8K", "Salamon, Jacoby and Bello 2014", "CC BY-NC 3.0", True),
    "noise_of_life": Dataset(
        "Noise of Life",
        "Sehili, partly from Freesound",
        "CC0, and each clip's own Creative Commons licence",
        True,
    ),
    "berklee": Dataset(
        "the OLPC Berklee sound library",
        "Berklee College of Music; coarse labels model-labelled",
        "CC BY 3.0",
    ),
    "covid19_cough": Dataset("covid19-cough", "the covid19-cough project", "CC0"),
    "catmeows": Dataset(
        "CatMeows", "Ludovico et al. 2021", "CC BY 4.0, for non-commercial use", True
    ),
    "washrooms": Dataset("Water activities", "harshith20 and others", "Apache-2.0"),
    "snu_b36": Dataset("SNU-B36-50", "Choi et al. 2018", "MIT"),
    "freesound": Dataset(
        "Freesound",
        "Freesound's users",
        "each clip's own Creative Commons licence, some non-commercial",
        True,
    ),
    "fsdkaggle2018": Dataset(
        "FSDKaggle2018",
        "Fonseca et al. 2018, from Freesound",
        "each clip's own Creative Commons licence, some non-commercial",
        True,
    ),
    "music": Dataset(
        "Music",
        "Tanner Helland, and the authors of games in Debian",
        "CC BY 4.0, and each package's own, GPL or Creative Commons",
    ),
    "debian": Dataset(
        "Debian's ringtones, instruments and animals",
        "the packages' authors",
        "each package's own, GPL or Creative Commons",
    ),
    "picked": Dataset(
        "Single recordings of alarms, doors, glass and songs",
        "the makers in docs/credits.md",
        "each recording's own, some non-commercial",
        True,
    ),
    "common_voice": Dataset("Common Voice", "Mozilla and its contributors", "CC0"),
    "crema_d": Dataset("CREMA-D", "Cao et al. 2014", "ODbL 1.0"),
    "nemo": Dataset("nEMO", "Christop 2024", "CC BY-NC-SA 4.0", True),
    "picovoice": Dataset("the speech-to-intent benchmark", "Picovoice", "Apache-2.0"),
    "ovos": Dataset("the wake word community dataset", "OpenVoiceOS", "public domain"),
    "fillets": Dataset(
        "Fish Fillets NG's voices",
        "the game's authors",
        "each package's own, GPL or Creative Commons",
    ),
    "kde": Dataset(
        "KLettres' and KTuberling's voices",
        "KDE's contributors",
        "each package's own, GPL or Creative Commons",
    ),
    "tuxpaint": Dataset(
        "Tux Paint's voices",
        "Tux Paint's contributors",
        "each package's own, GPL or Creative Commons",
    ),
    "hedgewars": Dataset(
        "Hedgewars' voices", "the game's authors", "each package's own, GPL or Creative Commons"
    ),
    "house": Dataset("impulse responses of a house", "Chrome's audio samples", "Apache-2.0"),
    "openair": Dataset(
        "OpenAIR", "the OpenAIR library", "each response's own Creative Commons licence", True
    ),
    "micirp": Dataset("MicIRP", "Xaudia", "CC BY-SA 4.0"),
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
