"""The API's requests about the past; docs/api.md describes them."""

import asyncio
from datetime import datetime, time, timedelta

from aiohttp import web

from earmuff.errors import EarmuffError
from earmuff_cloud.readers.export import csv_text
from earmuff_cloud.store import coverage, events, roster, summaries
from earmuff_cloud.store.database import StoreError
from earmuff_cloud.times import from_datetime, iso, microseconds, now_us, parse_zone
from earmuff_cloud.web.requests import CLOUD, LARGEST, answer, ask, filter_of, number

MAX_STEPS = 1500

routes = web.RouteTableDef()


@routes.get("/api/events")
async def list_events(request: web.Request) -> web.Response:
    wanted = filter_of(request, "since", "until", "limit", "page")
    limit = number("limit", request.query.get("limit", "100"), 1, events.PAGE_ROWS)
    before = None
    if "page" in request.query:
        start, _, last = request.query["page"].partition("_")
        before = number("page", start, -LARGEST, LARGEST), number("page", last, 0, LARGEST)
    found = await ask(request, events.latest, wanted, limit + 1, before)
    page = found[:limit]
    following = f"{page[-1].start_us}_{page[-1].id}" if len(found) > limit else None
    return answer({"events": [event.public() for event in page], "next_page": following})


@routes.get("/api/events.csv")
async def export_events(request: web.Request) -> web.StreamResponse:
    pieces = csv_text(events.pages(request.app[CLOUD].store, filter_of(request, "since", "until")))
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


@routes.get("/api/filters")
async def list_filters(request: web.Request) -> web.Response:
    names = await ask(request, roster.with_history)
    return answer({"devices": names, "labels": await ask(request, summaries.stored_labels)})


@routes.get("/api/totals")
async def total_events(request: web.Request) -> web.Response:
    found = await ask(request, summaries.totals, filter_of(request, "since", "until"))
    totals = [{"label": k, "count": n, "seconds": seconds} for k, (n, seconds) in found.items()]
    return answer({"totals": totals})


@routes.get("/api/counts")
async def count_events(request: web.Request) -> web.Response:
    wanted = filter_of(request, "days", "zone")
    days = number("days", request.query.get("days", "14"), 1, 366)
    zone = parse_zone(request.query.get("zone", "UTC"))
    first = datetime.now(zone).date() - timedelta(days - 1)
    dates = [first + timedelta(day) for day in range(days + 1)]
    edges = [from_datetime(datetime.combine(date, time(), zone)) for date in dates]
    counts = await ask(request, summaries.counts, wanted, edges)
    return answer({"days": dates[:-1], "counts": counts})


@routes.get("/api/timeline")
async def timeline(request: web.Request) -> web.Response:
    wanted = filter_of(request, "since", "until", "steps")
    steps = number("steps", request.query.get("steps", "288"), 1, MAX_STEPS)
    since, until = _span(wanted)
    step_us = -((since - until) // steps)
    wanted = wanted._replace(since_us=since, until_us=until)
    marks = [
        {"device": device, "label": label, "step": step, "count": count, "first": iso(first_us)}
        for device, label, step, count, first_us in await ask(
            request, summaries.timeline, wanted, step_us
        )
    ]
    return answer({"since": iso(since), "step_seconds": step_us / 1e6, "marks": marks})


@routes.get("/api/gaps")
async def list_gaps(request: web.Request) -> web.Response:
    wanted = filter_of(request, "since", "until")
    since, until = _span(wanted)
    found = []
    for device in dict.fromkeys(wanted.devices):
        found += await ask(request, coverage.gaps, device, since, min(until, now_us()))
    return answer({"gaps": [gap.public() for gap in found]})


def _span(wanted: events.Filter) -> tuple[int, int]:
    """By default the last 24 hours."""
    until = now_us() if wanted.until_us is None else wanted.until_us
    since = until - microseconds(86400) if wanted.since_us is None else wanted.since_us
    if not wanted.devices or since >= until:
        raise EarmuffError("this needs a device, and a `since` before its `until`")
    return since, until
