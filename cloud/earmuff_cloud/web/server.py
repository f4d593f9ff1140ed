"""Puts the pages, the API, the metrics and the health check on one port."""

import logging
import socket
import ssl
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from earmuff.errors import EarmuffError
from earmuff_cloud.access.certificates import Identity
from earmuff_cloud.state import Cloud
from earmuff_cloud.web import api
from earmuff_cloud.web.guard import CLOUD, add_headers, guard

STATIC = Path(__file__).parent / "static"
MAX_BODY_BYTES = 4096


async def start_web(cloud: Cloud, bound: socket.socket, identity: Identity | None) -> web.AppRunner:
    app = web.Application(middlewares=[guard], client_max_size=MAX_BODY_BYTES)
    app[CLOUD] = cloud
    app.on_response_prepare.append(add_headers)
    app.add_routes(api.routes)
    app.add_routes(
        [web.get("/", _page), web.get("/metrics", _metrics), web.get("/healthz", _health)]
    )
    app.router.add_static("/static", STATIC)
    context = _tls_context(identity) if identity else None
    logging.getLogger("aiohttp.server").addFilter(_not_a_bad_request)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, handler_cancellation=True)
    await runner.setup()
    await web.SockSite(runner, bound.dup(), ssl_context=context).start()
    return runner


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


async def _page(_: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html")


async def _metrics(request: web.Request) -> web.Response:
    body = generate_latest(request.app[CLOUD].metrics.registry)
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})


async def _health(request: web.Request) -> web.Response:
    """Anyone may ask, so it names nothing. A failing receiver is no reason to restart a cloud."""
    cloud = request.app[CLOUD]
    failing = sum(failure() is not None for failure in cloud.failures.values())
    body = {"healthy": cloud.writer.healthy, "failing_receivers": failing}
    return web.json_response(body, status=200 if body["healthy"] else 503)
