"""What every request passes: the Host and Origin checks, the login, and errors as JSON."""

import asyncio
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from grpc import StatusCode

from earmuff.errors import EarmuffError
from earmuff_cloud.access.checks import Refusal, admit_viewer
from earmuff_cloud.state import Cloud
from earmuff_cloud.store.credentials import ANONYMOUS
from earmuff_cloud.store.database import StoreError
from earmuff_protos.address import parse_address

CLOUD = web.AppKey("cloud", Cloud)
CREDENTIAL = web.RequestKey[Any]("credential")

_STATUS = {
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.RESOURCE_EXHAUSTED: 429,
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        _check_source(request)
        if request.path != "/healthz":
            cloud, authorization = request.app[CLOUD], request.headers.get("Authorization")
            login = cloud.login
            if login is None and not cloud.writer.healthy and not request.path.startswith("/api/"):
                login = ANONYMOUS in cloud.feed.revoked  # the page and metrics outlast the store
            request[CREDENTIAL] = await asyncio.to_thread(
                admit_viewer, cloud.store, authorization, login
            )
        return await handler(request)
    except Refusal as refusal:
        return _error(_STATUS[refusal.status], refusal.reason)
    except StoreError:
        return _error(503, "the cloud's store is down; try again later")
    except EarmuffError as error:
        return _error(400, str(error))
    except web.HTTPClientError as error:
        return _error(error.status, error.text or error.reason)


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _check_source(request: web.Request) -> None:
    """Keeps out other sites' pages, also those whose name they have pointed at this machine."""
    host = request.headers.get("Host", "localhost")
    try:
        local = parse_address(host).is_loopback
    except ValueError:
        local = False
    if not (local or request.secure):
        raise web.HTTPForbidden(
            text="without a login this answers only to localhost; start the cloud with --login"
        )
    own = f"{request.scheme}://{host}"
    if request.headers.get("Origin", own).lower() != own.lower():
        raise web.HTTPForbidden(text="pages of other sites may not call this")


def _error(status: int, message: str) -> web.Response:
    headers = {"WWW-Authenticate": 'Basic realm="earmuff"'} if status == 401 else None
    return web.json_response({"error": message}, status=status, headers=headers)
