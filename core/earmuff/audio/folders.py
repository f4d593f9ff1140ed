"""Finds the recordings in folders, and says what it leaves out."""

import logging
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from earmuff.audio.files import STDIN, AudioPath

log = logging.getLogger(__name__)

_SUFFIXES = re.compile(
    r"\.(aac|ac3|aif[cf]?|amr|ape|au|bwf|caf|flac|m4[ab]|mka|mp[23]|og[ag]|opus|rf64|spx|w64|wave?"
    r"|weba|wma|wv|3g(2|pp?)|asf|avi|dav|flv|m2?ts|m4v|mkv|mov|mp4|mpe?g|ogv|ts|webm|wmv)",
    re.IGNORECASE,
)
_SYSTEM_LITTER = ("._", ".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini")
_MOST_NAMED = 3


def find_audio(paths: Iterable[AudioPath]) -> list[str]:
    """`paths`, with each folder replaced by the recordings anywhere under it, in order of name.

    Whatever else is given stays, a folder without audio included, so that reading it reports the
    fault and the other files are still read.
    """
    found = []
    for path in [os.fspath(path) for path in paths]:
        inside: list[Path] = []
        if path != STDIN and Path(path).is_dir():
            inside, others = list_folder(Path(path))
            report_skipped(Path(path), others)
        found += list(map(str, inside)) or [path]
    return found


def list_folder(root: Path) -> tuple[list[Path], list[Path]]:
    """The recordings under `root`, through links too, and everything else.

    A folder that cannot be listed, or a broken link, counts as a recording: reading it says why.
    """
    recordings, others, seen = [], [], set()
    folders = [root]
    while folders:
        folder = folders.pop()
        try:
            if (real := folder.resolve()) in seen:
                others.append(folder)
                continue
            seen.add(real)
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name, reverse=True)
        except OSError:
            recordings.append(folder)
            continue
        for entry in (e for e in entries if not e.name.startswith(_SYSTEM_LITTER)):
            path = folder / entry.name
            if entry.name.startswith("."):
                others.append(path)
            elif entry.is_symlink() and path.is_dir():
                folders.insert(0, path)  # last, so that a folder is found under its own name first
            elif not entry.is_symlink() and entry.is_dir():
                folders.append(path)
            elif _SUFFIXES.fullmatch(path.suffix) or (entry.is_symlink() and not path.exists()):
                recordings.append(path)
            else:
                others.append(path)
    return sorted(recordings, key=str), sorted(others, key=str)


def report_skipped(root: Path, others: Sequence[Path]) -> None:
    if others:
        names = ", ".join(str(path.relative_to(root)) for path in others[:_MOST_NAMED])
        more = f" and {len(others) - _MOST_NAMED} more" if len(others) > _MOST_NAMED else ""
        why = "hidden, linked twice, or not named as audio or video"
        log.warning("%s: skipped %s%s (%s)", root, names, more, why)
