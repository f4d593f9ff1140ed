"""What FFmpeg misses in the bytes of Ogg, FLAC and MP3: where a file ends, and if it ends early.

It cannot follow joined Ogg or FLAC files whose rates or codecs differ, so each goes to it alone.
"""

import io
import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from earmuff.audio.pcm import Truncated

_CHUNK_BYTES = 1 << 16
_FLAC_START = re.compile(rb'fLaC[\0\x80]\0\0"')
_PAGE_HEADER_BYTES = 27
_FIRST_PAGE = 2
_MP3_BYTES = re.compile(rb"\xff.{,40}(?:Xing|Info)\0{3}[\x03\x07\x0b\x0f]....(....)", re.DOTALL)


def split_files(file: io.BufferedReader, head: bytes) -> Iterator[Iterator[bytes]]:
    """The bytes of each file that `file` holds, of which `head` has been read."""
    cut = {b"OggS": _ogg, b"fLaC": _flac}.get(head[:4], _other)
    return (map(itemgetter(1), run) for _, run in groupby(cut(file, head), itemgetter(0)))


def _whole(file: io.BufferedReader, head: bytes, number: int = 0) -> Iterator[tuple[int, bytes]]:
    yield number, head
    while chunk := file.read1(_CHUNK_BYTES):
        yield number, chunk


def _other(file: io.BufferedReader, head: bytes) -> Iterator[tuple[int, bytes]]:
    """An MP3's first frame, after its ID3 tag, may state the bytes that follow."""
    tag = 0
    if head.startswith(b"ID3"):
        tag = 10 + sum((byte & 127) << 7 * place for place, byte in enumerate(head[9:5:-1]))
    head += file.read(tag + 64)
    stated, held = _MP3_BYTES.match(head, tag), -tag
    for number, chunk in _whole(file, head):
        held += len(chunk)
        yield number, chunk
    if stated and held < 0.99 * int.from_bytes(stated[1]):
        raise Truncated


def _ogg(file: io.BufferedReader, head: bytes) -> Iterator[tuple[int, bytes]]:
    """Page by page. A file opens with one first page for each of its tracks."""
    number, opening = 0, True
    page = head + file.read(_PAGE_HEADER_BYTES - len(head))
    while page.startswith(b"OggS"):
        lengths = file.read(page[-1])
        size = _PAGE_HEADER_BYTES + page[-1] + sum(lengths)
        page += lengths + file.read(sum(lengths))
        if len(page) < size:
            raise Truncated
        first = bool(page[5] & _FIRST_PAGE)
        number, opening = number + (first and not opening), first
        yield number, page
        page = file.read(_PAGE_HEADER_BYTES)
    yield from _whole(file, page, number)  # a tag, or damage, after which FFmpeg finds its way


def _flac(file: io.BufferedReader, head: bytes) -> Iterator[tuple[int, bytes]]:
    number, held = 0, b""
    for _, chunk in _whole(file, head):
        held += chunk
        while start := _FLAC_START.search(held, 1):
            yield number, held[: start.start()]
            number, held = number + 1, held[start.start() :]
        yield number, held[:-8]  # the rest may begin a signature
        held = held[-8:]
    yield number, held
