"""The API's requests about how things stand now; docs/api.md describes them."""

from contextlib import suppress

import msgspec
from aiohttp import web

from earmuff_cloud.store import alerts, deliveries, devices, roster
from earmuff_cloud.store.database import Store, StoreError
from earmuff_cloud.store.rules import ClassRule
from earmuff_cloud.times import iso, now_us
from earmuff_cloud.web.requests import (
    CLOUD,
    CREDENTIAL,
    LARGEST,
    SETUP,
    SIGNED_IN,
    answer,
    ask,
    body_of,
    filter_of,
    number,
)

STATUS_SECONDS = 2
"""The longest that a request for the status waits for a change."""

routes = web.RouteTableDef()


@routes.get("/api/status")
async def status(request: web.Request) -> web.Response:
    cloud, setup, viewer = request.app[CLOUD], request.app[SETUP], request.get(SIGNED_IN)
    if after := request.query.get("after"):
        await cloud.feed.wait_past(number("after", after, 0, LARGEST), STATUS_SECONDS)
    revision = cloud.feed.revision
    devices_revision, newest_event = await ask(request, roster.latest_changes)
    return answer(
        {
            "time": iso(now_us()),
            "storing": cloud.writer.keeps_up,
            "revision": revision,
            "devices_revision": devices_revision,
            "newest_event": newest_event,
            "listen": setup.listen,
            "tls": setup.tls,
            "viewer": viewer.name if viewer else None,
        }
    )


@routes.get("/api/devices")
async def list_devices(request: web.Request) -> web.Response:
    found = await ask(request, devices.all_devices)
    return answer({"devices": [device.public() for device in found]})


@routes.get("/api/enrollments")
async def list_enrollments(request: web.Request) -> web.Response:
    revoked, awaited = await ask(request, roster.revoked), await ask(request, roster.awaited)
    return answer({"revoked": revoked, "awaited": awaited})


@routes.put(r"/api/devices/{name:[^/\x00]+}/rules/{label}")
async def set_rule(request: web.Request) -> web.Response:
    rule = await body_of(request, ClassRule, '{"enabled": true, "min_seconds": 0}')
    name, label = request.match_info["name"], request.match_info["label"]
    device = await ask(request, devices.set_rule, name, label, rule)
    if device is None:
        raise web.HTTPNotFound(text="no such device, or no such class; see /api/devices")
    return answer(device.public())


@routes.get("/api/receivers")
async def list_receivers(request: web.Request) -> web.Response:
    served, waiting = await ask(request, deliveries.served), await ask(request, alerts.waiting)
    found = [
        one.public()
        | {
            "waiting": waiting.get(one.key, 0),
            "last_failure": one.last_failure,
            "last_failure_at": iso(one.failed_us) if one.failed_us else None,
        }
        for one in served
    ]
    return answer({"receivers": found})


@routes.get("/api/stream")
async def stream(request: web.Request) -> web.StreamResponse:
    cloud, wanted = request.app[CLOUD], filter_of(request, "after")
    after = await ask(request, Store.revision)
    if resume := request.headers.get("Last-Event-ID") or request.query.get("after"):
        after = min(after, number("after", resume, 0, LARGEST))
    headers = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
    response = web.StreamResponse(headers=headers)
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
