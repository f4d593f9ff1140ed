"""Signs a browser in and out, and admits a request by its session or its password."""

from aiohttp import web
from msgspec import Struct

from earmuff_cloud.access.checks import Refusal, admit_viewer, identify_viewer, revoked
from earmuff_cloud.store import sessions
from earmuff_cloud.web.requests import CREDENTIAL, SIGNED_IN, answer, ask, body_of

COOKIE = "earmuff_session"
_FOLDER = ""
"""A cookie without a path is for the folder that set it, whatever a proxy calls that."""

routes = web.RouteTableDef()


class _Login(Struct):
    password: str


async def admit(request: web.Request, login: bool | None) -> None:
    secret = request.cookies.get(COOKIE)
    viewer = await ask(request, sessions.viewer_of, secret) if secret else None
    if viewer and not viewer.revoked:
        request[CREDENTIAL], request[SIGNED_IN] = viewer.digest, viewer
        return
    try:
        authorization = request.headers.get("Authorization")
        request[CREDENTIAL] = await ask(request, admit_viewer, authorization, login)
    except Refusal:
        if viewer:
            raise revoked() from None
        raise


@routes.post("/session")
async def sign_in(request: web.Request) -> web.Response:
    login = await body_of(request, _Login, '{"password": "..."}')
    viewer = await ask(request, identify_viewer, f"Bearer {login.password}")
    response = answer({"viewer": viewer.name})
    response.set_cookie(
        COOKIE,
        await ask(request, sessions.begin, viewer),
        max_age=sessions.LIFE_SECONDS,
        path=_FOLDER,
        # Behind a proxy, only the browser can tell whether its own connection has TLS.
        secure=request.headers.get("Origin", request.scheme).startswith("https"),
        httponly=True,
        samesite="Strict",
    )
    return response


@routes.delete("/session")
async def sign_out(request: web.Request) -> web.Response:
    await ask(request, sessions.end, request.cookies.get(COOKIE, ""))
    response = answer({"viewer": None})
    response.del_cookie(COOKIE, path=_FOLDER)
    return response
