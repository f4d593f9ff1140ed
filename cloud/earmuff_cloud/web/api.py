"""The JSON API; docs/api.md describes it."""

import asyncio
from contextlib import suppress
from datetime import datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
from aiohttp import web

from earmuff.errors import EarmuffError
from earmuff_cloud.readers.export import csv_text
from earmuff_cloud.store import alerts, deliveries, devices, events
from earmuff_cloud.store.database import StoreError
from earmuff_cloud.times import from_datetime, iso, microseconds, now_us, parse_time
from earmuff_cloud.web.guard import CLOUD, CREDENTIAL

MAX_FILTER_VALUES = 100
MAX_STEPS = 1500
_LARGEST = 2**62

routes = web.RouteTableDef()


def _json(body: Any) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), content_type="application/json")


def _number(name: str, text: str, low: int, high: int) -> int:
    with suppress(ValueError):
        if low <= int(text) <= high:
            return int(text)
    raise EarmuffError(f"{name} is a whole number from {low} to {high}, but got {text[:20]!r}")


def _filter(request: web.Request, *others: str) -> events.Filter:
    """Refuses parameters other than these, since a misspelt filter would match everything."""
    query, known = request.query, ("device", "label", *others)
    if unknown := sorted(set(query) - set(known)):
        raise EarmuffError(f"unknown parameter {unknown[0][:40]!r}; use {', '.join(known)}")
    if len(query) > MAX_FILTER_VALUES or not "".join(query.values()).isprintable():
        raise EarmuffError(f"give at most {MAX_FILTER_VALUES} parameters, of printable text")
    since, until = (parse_time(query[k]) if k in query else None for k in ("since", "until"))
    return events.Filter(query.getall("device", ()), query.getall("label", ()), since, until)


@routes.get("/api/events")
async def list_events(request: web.Request) -> web.Response:
    wanted = _filter(request, "since", "until", "limit", "page")
    limit = _number("limit", request.query.get("limit", "100"), 1, events.PAGE_ROWS)
    before = None
    if "page" in request.query:
        start, _, number = request.query["page"].partition("_")
        before = _number("page", start, -_LARGEST, _LARGEST), _number("page", number, 0, _LARGEST)
    found = await asyncio.to_thread(
        events.latest, request.app[CLOUD].store, wanted, limit + 1, before
    )
    page = found[:limit]
    following = f"{page[-1].start_us}_{page[-1].id}" if len(found) > limit else None
    return _json({"events": [event.public() for event in page], "next_page": following})


@routes.get("/api/events.csv")
async def export_events(request: web.Request) -> web.StreamResponse:
    pieces = csv_text(events.pages(request.app[CLOUD].store, _filter(request, "since", "until")))
    response = web.StreamResponse(
        headers={"Content-Disposition": "attachment; filename=events.csv"}
    )
    response.content_type, response.charset = "text/csv", "utf-8"
    await response.prepare(request)
    try:
        while piece := await asyncio.to_thread(next, pieces, ""):
            await response.write(piece.encode())
    except (StoreError, ConnectionError):
        if request.transport:
            request.transport.abort()  # so that half a file does not pass for a whole one
    return response


@routes.get("/api/counts")
async def count_events(request: web.Request) -> web.Response:
    wanted = _filter(request, "days", "zone")
    days = _number("days", request.query.get("days", "14"), 1, 366)
    try:
        zone = ZoneInfo(request.query.get("zone", "UTC"))
    except (KeyError, ValueError, OSError):
        raise EarmuffError("zone is a name such as UTC or Europe/Helsinki") from None
    first = datetime.now(zone).date() - timedelta(days - 1)
    dates = [first + timedelta(day) for day in range(days + 1)]
    edges = [from_datetime(datetime.combine(date, time(), zone)) for date in dates]
    counts = await asyncio.to_thread(events.counts, request.app[CLOUD].store, wanted, edges)
    return _json({"days": dates[:-1], "counts": counts})


@routes.get("/api/timeline")
async def timeline(request: web.Request) -> web.Response:
    wanted = _filter(request, "since", "until", "steps")
    steps = _number("steps", request.query.get("steps", "288"), 1, MAX_STEPS)
    until = now_us() if wanted.until_us is None else wanted.until_us
    since = until - microseconds(86400) if wanted.since_us is None else wanted.since_us
    if not wanted.devices or since >= until:
        raise EarmuffError("a timeline needs a device, and a `since` before its `until`")
    step_us = -((since - until) // steps)
    wanted = wanted._replace(since_us=since, until_us=until)
    rows = await asyncio.to_thread(events.timeline, request.app[CLOUD].store, wanted, step_us)
    marks = [dict(zip(("device", "label", "step", "count"), row, strict=True)) for row in rows]
    return _json({"since": iso(since), "step_seconds": step_us / 1e6, "marks": marks})


@routes.get("/api/devices")
async def list_devices(request: web.Request) -> web.Response:
    found = await asyncio.to_thread(devices.all_devices, request.app[CLOUD].store)
    return _json({"devices": [device.public() for device in found]})


@routes.put(r"/api/devices/{name:[^/\x00]+}/rules/{label}")
async def set_rule(request: web.Request) -> web.Response:
    try:
        rule = msgspec.json.decode(await request.read(), type=devices.ClassRule)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise EarmuffError(f'{error}; send {{"enabled": true, "min_seconds": 0}}') from error
    name, label = request.match_info["name"], request.match_info["label"]
    device = await asyncio.to_thread(devices.set_rule, request.app[CLOUD].store, name, label, rule)
    if device is None:
        raise web.HTTPNotFound(text="no such device, or no such class; see /api/devices")
    return _json(device.public())


@routes.get("/api/models")
async def list_models(request: web.Request) -> web.Response:
    cloud = request.app[CLOUD]
    brought = [(model.encoder_hash, model) for model in cloud.brought.latest.values()]
    models = [
        {
            "name": model.name,
            "encoder_hash": encoder_hash,
            "discrete": model.bundle.manifest.discrete,
            "code_bytes": model.code_bytes,
            "labels": model.event_labels,
            "audit": model.verdict(),
        }
        for encoder_hash, model in [*cloud.models.items(), *brought]
    ]
    return _json({"models": models})


@routes.get("/api/receivers")
async def list_receivers(request: web.Request) -> web.Response:
    store = request.app[CLOUD].store
    served = await asyncio.to_thread(deliveries.served, store)
    waiting = await asyncio.to_thread(alerts.waiting, store)
    found = [receiver.public() | {"waiting": waiting.get(receiver.key, 0)} for receiver in served]
    return _json({"receivers": found})


@routes.get("/api/stream")
async def stream(request: web.Request) -> web.StreamResponse:
    cloud, wanted = request.app[CLOUD], _filter(request, "after")
    after = await asyncio.to_thread(cloud.store.revision)
    if resume := request.headers.get("Last-Event-ID") or request.query.get("after"):
        after = min(after, _number("after", resume, 0, _LARGEST))
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    with cloud.feed.watcher(), suppress(StoreError, ConnectionError):
        await response.prepare(request)
        await response.write(b"retry: 1000\nid: %d\n\n" % after)
        async for changes in cloud.feed.follow(after, request[CREDENTIAL]):
            messages = [
                (b"device", device.public())
                for device in changes.devices
                if not wanted.devices or device.name in wanted.devices
            ]
            messages += [(b"event", e.public()) for e in changes.events if wanted.matches(e)]
            lines = [b"event: %s\ndata: %s\n\n" % (k, msgspec.json.encode(v)) for k, v in messages]
            await response.write(b"".join(lines) + b"id: %d\n\n" % changes.revision)
    return response
