"""Downloads public datasets: resumed where they broke off, checked, and unpacked whole or not."""

import math
import shutil
import subprocess
import sys
import tarfile
import time
import zipfile
import zlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import pooch
import requests
from filelock import FileLock, Timeout
from tqdm import tqdm
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from earmuff.errors import EarmuffError
from earmuff_data.datasets.archives import Download

_ATTEMPTS = 4
_BUSY_WAITS_SECONDS = (1, 2, 4, 8, 16, 32, 64)
_LONGEST_WAIT_SECONDS = 300
_TIMEOUT_SECONDS = 60
_CHUNK_BYTES = 1 << 16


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
    with _get(url, have) as response:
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


def _get(url: str, offset: int) -> requests.Response:
    """Asks again while the server is busy or failing, as late as it says."""
    agent = f"earmuff/{version('earmuff')}"  # Zenodo has refused the library's own
    headers = {"User-Agent": agent, "Accept-Encoding": "identity", "Range": f"bytes={offset}-"}
    for wait in (*_BUSY_WAITS_SECONDS, math.inf):
        response = requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS)
        status = response.status_code
        with suppress(InvalidHeader):
            wait = max(wait, Retry().get_retry_after(response.raw) or 0)
        if (status != requests.codes.too_many and status < 500) or wait > _LONGEST_WAIT_SECONDS:
            break
        response.close()
        print(f"{url}: {status} {response.reason}; asking again in {wait:.0f} s", file=sys.stderr)
        time.sleep(wait)
    return response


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
