"""Puts the pages, the API, the metrics and the health check on one port."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Awaitable, Callable

from aiohttp import web
from aiohttp.http import HttpProcessingError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from earmuff.errors import EarmuffError
from earmuff_cloud.access.certificates import Identity
from earmuff_cloud.state import Cloud
from earmuff_cloud.web import history, login, models, page, present
from earmuff_cloud.web.guard import add_headers, guard
from earmuff_cloud.web.listener import accept
from earmuff_cloud.web.requests import CLOUD, SETUP, Setup

MAX_BODY_BYTES = 4096


async def start_web(
    cloud: Cloud, setup: Setup, bound: socket.socket, identity: Identity | None
) -> Callable[[], Awaitable[None]]:
    """Returns what stops it."""
    app = web.Application(middlewares=[guard], client_max_size=MAX_BODY_BYTES)
    app[CLOUD], app[SETUP] = cloud, setup
    app.on_response_prepare.append(add_headers)
    routes = [web.get("/", page.index), web.get("/metrics", _metrics), web.get("/healthz", _health)]
    for part in (history, present, models, login):
        routes += [route for route in part.routes if isinstance(route, web.RouteDef)]
    for root in ("", "/"):  # a proxy leaves two slashes where its sub-path was written without one
        app.add_routes(web.route(r.method, root + r.path, r.handler) for r in routes)
        app.router.add_static(f"{root}/{page.FOLDER}", page.STATIC)
    context = _tls_context(identity) if identity else None
    logging.getLogger("aiohttp.server").addFilter(_not_a_bad_request)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, handler_cancellation=True)
    await runner.setup()
    assert runner.server
    accepting = asyncio.create_task(accept(bound, runner.server, context))

    async def stop() -> None:
        accepting.cancel()
        await runner.cleanup()

    return stop


def _not_a_bad_request(record: logging.LogRecord) -> bool:
    """The parser's errors quote the request's headers, which may hold a password."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


def _tls_context(identity: Identity) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(identity.certificate, identity.key, password="")
    except OSError as error:
        raise EarmuffError(
            f"{identity.certificate}: expected a certificate and its unencrypted key in one PEM"
            " file; make it with `cat fullchain.pem privkey.pem`"
        ) from error
    return context


async def _metrics(request: web.Request) -> web.Response:
    body = generate_latest(request.app[CLOUD].metrics.registry)
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})


async def _health(request: web.Request) -> web.Response:
    """Anyone may ask, so it names nothing. A failing receiver is no reason to restart a cloud."""
    cloud = request.app[CLOUD]
    failing = sum(failure() is not None for failure in cloud.failures.values())
    body = {"healthy": cloud.writer.healthy, "failing_receivers": failing}
    return web.json_response(body, status=200 if body["healthy"] else 503)
