"""The public datasets that can be downloaded: their addresses and checksums."""

from dataclasses import dataclass

from earmuff.errors import EarmuffError


@dataclass(frozen=True)
class Download:
    """`checksums` maps each file under `url` to `algorithm:digest`, or None where it varies."""

    dataset: str
    size: str
    url: str
    checksums: dict[str, str | None]


_LIBRISPEECH = "https://www.openslr.org/resources/12"
DOWNLOADS = {
    "esc50": Download(
        "esc50", "0.6 GB", "https://github.com/karolpiczak/ESC-50/archive", {"master.zip": None}
    ),
    "librispeech-dev-clean": Download(
        "librispeech",
        "0.3 GB",
        _LIBRISPEECH,
        {
            "dev-clean.tar.gz": "sha256:"
            "76f87d090650617fca0cac8f88b9416e0ebf80350acb97b343a85fa903728ab3"
        },
    ),
    "librispeech-train-clean-100": Download(
        "librispeech",
        "6.3 GB",
        _LIBRISPEECH,
        {
            "train-clean-100.tar.gz": "sha256:"
            "d4ddd1d5a6ab303066f14971d768ee43278a5f2a0aa43dc716b0e64ecbbbf6e2"
        },
    ),
    "fsd50k": Download(
        "fsd50k",
        "25 GB",
        "https://zenodo.org/records/4060432/files",
        {
            "FSD50K.ground_truth.zip": "md5:ca27382c195e37d2269c4c866dd73485",
            "FSD50K.metadata.zip": "md5:b9ea0c829a411c1d42adb9da539ed237",
            "FSD50K.doc.zip": "md5:3516162b82dc2945d3e7feba0904e800",
            "FSD50K.dev_audio.z01": "md5:faa7cf4cc076fc34a44a479a5ed862a3",
            "FSD50K.dev_audio.z02": "md5:8f9b66153e68571164fb1315d00bc7bc",
            "FSD50K.dev_audio.z03": "md5:1196ef47d267a993d30fa98af54b7159",
            "FSD50K.dev_audio.z04": "md5:d088ac4e11ba53daf9f7574c11cccac9",
            "FSD50K.dev_audio.z05": "md5:81356521aa159accd3c35de22da28c7f",
            "FSD50K.dev_audio.zip": "md5:c480d119b8f7a7e32fdb58f3ea4d6c5a",
            "FSD50K.eval_audio.z01": "md5:3090670eaeecc013ca1ff84fe4442aeb",
            "FSD50K.eval_audio.zip": "md5:6fa47636c3a3ad5c7dfeba99f2637982",
        },
    ),
}
GROUPS = {
    "starter": ("esc50", "librispeech-dev-clean"),
    "librispeech": ("librispeech-dev-clean", "librispeech-train-clean-100"),
}


def resolve_names(names: tuple[str, ...]) -> list[str]:
    """The downloads that the names of downloads and of groups stand for."""
    wanted: list[str] = []
    for name in names:
        key = name.casefold().replace("esc-50", "esc50")
        if key not in DOWNLOADS and key not in GROUPS:
            raise EarmuffError(
                f"no dataset {name!r}; choose from {', '.join([*GROUPS, *DOWNLOADS])}"
            )
        wanted += GROUPS.get(key, (key,))
    return list(dict.fromkeys(wanted))
