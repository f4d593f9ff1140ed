"""What every request passes: the Host and Origin checks, the login, and errors as JSON."""

from aiohttp import web
from aiohttp.typedefs import Handler
from grpc import StatusCode

from earmuff.errors import EarmuffError
from earmuff_cloud.access.checks import Refusal, Revoked
from earmuff_cloud.store.credentials import ANONYMOUS
from earmuff_cloud.store.database import StoreError
from earmuff_cloud.web import page
from earmuff_cloud.web.login import admit
from earmuff_cloud.web.requests import CLOUD, CREDENTIAL, SETUP
from earmuff_protos.address import Address, parse_address

_OPEN = ("healthz", "session", "static")
_STATUS = {
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.RESOURCE_EXHAUSTED: 429,
}
_HEADERS = {
    "Content-Security-Policy": page.POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    if not (request.secure or Address(request.remote or "", 0).is_loopback):
        return _error(400, "this port speaks HTTPS to other machines; use https://, in a proxy too")
    part = _part(request)
    try:
        if part != "static":  # a browser fetches a module with an Origin, and no header of ours
            _check_origin(request)
        if part is not None and part not in _OPEN:
            await _check_viewer(request, outlasts_store=part == "metrics")
        return await handler(request)
    except Refusal as refusal:
        more = {"revoked": True} if isinstance(refusal, Revoked) else {}
        response = _error(_STATUS[refusal.status], refusal.reason, **more)
    except StoreError:
        response = _error(503, "the cloud's store is down; check its disk and its log")
    except EarmuffError as error:
        response = _error(400, str(error))
    except web.HTTPClientError as error:
        unknown = error.status == 404 and part is None
        stray = "no such page; a proxy must strip its own sub-path: end its upstream's URL with /"
        response = _error(error.status, stray if unknown else error.text or error.reason)
    if part == "":  # the page asks for the password, or names the cause
        response.text, response.content_type = page.INDEX, "text/html"
    return response


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    if _part(request) == "static" and response.status == 200:
        response.headers["Cache-Control"] = "max-age=31536000, immutable"
    for header in _HEADERS.items():
        response.headers.setdefault(*header)


def _part(request: web.Request) -> str | None:
    """The first word of the route that matched. The path may hold dots and doubled slashes."""
    resource = request.match_info.route.resource
    return None if resource is None else resource.canonical.strip("/").partition("/")[0]


def _check_origin(request: web.Request) -> None:
    """Keeps out other sites' pages.

    A proxy may rewrite `Host`, so the dashboard also sends a header of its own. A browser lets
    another site send one only if the server agrees, which this one never does.
    """
    own = f"{request.scheme}://{request.host}".lower()
    if request.headers.get("Origin", own).lower() != own and "X-Earmuff" not in request.headers:
        raise web.HTTPForbidden(text="pages of other sites may not call this")


async def _check_viewer(request: web.Request, outlasts_store: bool) -> None:
    cloud = request.app[CLOUD]
    login = cloud.login
    if login is None and outlasts_store and not cloud.writer.healthy:
        login = ANONYMOUS in cloud.feed.revoked
    await admit(request, login)
    if request[CREDENTIAL] in (None, ANONYMOUS) and not _own_name(request):
        raise web.HTTPForbidden(
            text="without a login this answers only to localhost; start the cloud with --login,"
            " or give this page's host as --host-name"
        )


def _own_name(request: web.Request) -> bool:
    """Another site may have pointed its name at this machine."""
    try:
        host = parse_address(request.headers.get("Host", "localhost"))
    except ValueError:
        return False
    return host.is_loopback or host.host in map(str.lower, request.app[SETUP].host_names)


def _error(status: int, message: str, **more: bool) -> web.Response:
    headers = {"WWW-Authenticate": 'Bearer realm="earmuff"'} if status == 401 else None
    return web.json_response({"error": message, **more}, status=status, headers=headers)
