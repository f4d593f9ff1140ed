"""Downloads public datasets: resumed where they broke off, checked, and unpacked whole or not."""

import shutil
import subprocess
import tarfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import pooch
import requests
from filelock import FileLock, Timeout
from tqdm import tqdm

from earmuff.errors import EarmuffError

_ATTEMPTS = 4
_TIMEOUT_SECONDS = 60
_CHUNK_BYTES = 1 << 16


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


def fetch(download: Download, target: Path, mirror: str | None = None) -> None:
    """Make `target`, unless it is there. Unfinished work stays in a hidden folder beside it."""
    if target.exists():
        return
    if any(name.endswith(".z01") for name in download.checksums) and not shutil.which("zip"):
        raise EarmuffError(f"{target.name} comes in split archives; install the `zip` program")
    work = target.with_name(f".{target.name}.partial")
    work.mkdir(parents=True, exist_ok=True)
    pooch.get_logger().setLevel("WARNING")
    try:
        with FileLock(work / "lock", timeout=0):
            for name, checksum in download.checksums.items():
                _retrieve(f"{(mirror or download.url).rstrip('/')}/{name}", checksum, work / name)
            shutil.rmtree(work / "unpacked", ignore_errors=True)
            for name in download.checksums:
                if name.endswith((".zip", ".tar.gz")):
                    _unpack(work / name, work / "unpacked")
            (work / "unpacked").rename(target)
    except Timeout as error:
        raise EarmuffError(f"{target.name} is being fetched already; wait for that") from error
    shutil.rmtree(work)


def _retrieve(url: str, checksum: str | None, path: Path) -> None:
    part = path.with_name(path.name + ".part")

    def downloader(url: str, output: str, _: object) -> None:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                _resume(url, part)
                break
            except requests.RequestException as error:
                if error.response is not None:
                    status = f"{error.response.status_code} {error.response.reason}"
                    raise EarmuffError(f"{url}: {status}; try later, or a --mirror") from error
                if attempt == _ATTEMPTS:
                    raise EarmuffError(
                        f"{url}: the download failed ({type(error).__name__}); check the address"
                        " and the network, and run the same command to resume"
                    ) from error
        part.replace(output)

    try:
        pooch.retrieve(url, checksum, path.name, path.parent, downloader=downloader)
    except ValueError as error:
        raise EarmuffError(f"{url}: wrong checksum, so it was deleted; fetch it again") from error


def _resume(url: str, part: Path) -> None:
    """Append the rest of the file, or start again where the server cannot send a range."""
    have = part.stat().st_size if part.exists() else 0
    headers = {"Accept-Encoding": "identity", "Range": f"bytes={have}-"}
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        if have and response.status_code == requests.codes.range_not_satisfiable:
            return
        response.raise_for_status()
        if response.status_code != requests.codes.partial_content:
            have = 0
        length = response.headers.get("Content-Length")
        total = have + int(length) if length else None
        bar = tqdm(
            desc=part.stem, initial=have, total=total, unit="B", unit_scale=True, disable=None
        )
        with bar, part.open("ab" if have else "wb") as file:
            for chunk in response.iter_content(_CHUNK_BYTES):
                bar.update(file.write(chunk))


def _unpack(archive: Path, folder: Path) -> None:
    joined = archive.with_name("joined.zip")
    joined.unlink(missing_ok=True)
    try:
        if archive.with_suffix(".z01").exists():
            command = ["zip", "-q", "-s", "0", archive.name, "--out", joined.name]
            subprocess.run(command, cwd=archive.parent, stdin=subprocess.DEVNULL, check=True)
            shutil.unpack_archive(joined, folder)
        elif archive.suffix == ".zip":
            shutil.unpack_archive(archive, folder)
        else:
            with tarfile.open(archive) as tar:  # before Python 3.11.4, only its checksum vouches
                tar.extraction_filter = getattr(tarfile, "data_filter", None)
                tar.extractall(folder)
    except subprocess.CalledProcessError as error:
        raise EarmuffError(f"{archive}: zip could not join it; check the free space") from error
    except (shutil.ReadError, zipfile.BadZipFile, tarfile.TarError, zlib.error) as error:
        archive.unlink()
        raise EarmuffError(f"{archive.name}: damaged, so it was deleted; fetch it again") from error
