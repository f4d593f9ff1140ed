"""What the handlers share: the cloud, a request's parameters, and answers in JSON."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import msgspec
from aiohttp import web

from earmuff.errors import EarmuffError
from earmuff_cloud.state import Cloud
from earmuff_cloud.store.credentials import Credential
from earmuff_cloud.store.events import Filter
from earmuff_cloud.times import parse_time

MAX_FILTER_VALUES = 100
LARGEST = 2**62

T = TypeVar("T")


class Setup(NamedTuple):
    """How the cloud was started: where devices connect, and the names that it goes by."""

    listen: str
    tls: bool
    host_names: tuple[str, ...]


CLOUD = web.AppKey("cloud", Cloud)
SETUP = web.AppKey("setup", Setup)
CREDENTIAL = web.RequestKey[Any]("credential")
"""The digest of the password that let the request in, as `admit_viewer` gives it."""
SIGNED_IN = web.RequestKey[Credential]("signed_in")
"""The viewer, if it was a session that let the request in."""


async def ask(request: web.Request, work: Callable[..., T], *arguments: Any) -> T:
    """Call a function that takes the store first, off the event loop."""
    return await asyncio.to_thread(work, request.app[CLOUD].store, *arguments)


def answer(body: Any) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), content_type="application/json")


async def body_of(request: web.Request, kind: type[T], example: str) -> T:
    try:
        return msgspec.json.decode(await request.read(), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise EarmuffError(f"{error}; send {example}") from error


def number(name: str, text: str, low: int, high: int) -> int:
    with suppress(ValueError):
        if low <= int(text) <= high:
            return int(text)
    raise EarmuffError(f"{name} is a whole number from {low} to {high}, but got {text[:20]!r}")


def filter_of(request: web.Request, *others: str) -> Filter:
    """Refuses parameters other than these, since a misspelt filter would match everything."""
    query, known = request.query, ("device", "label", *others)
    if unknown := sorted(set(query) - set(known)):
        raise EarmuffError(f"unknown parameter {unknown[0][:40]!r}; use {', '.join(known)}")
    if len(query) > MAX_FILTER_VALUES or not "".join(query.values()).isprintable():
        raise EarmuffError(f"give at most {MAX_FILTER_VALUES} parameters, of printable text")
    since, until = (parse_time(query[k]) if k in query else None for k in ("since", "until"))
    return Filter(query.getall("device", ()), query.getall("label", ()), since, until)
