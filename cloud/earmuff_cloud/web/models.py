"""The models that are served, and the reports of their audits."""

import asyncio
from typing import Any

from aiohttp import web

from earmuff.report.page import render_page
from earmuff.report.results import Audit, read_audit
from earmuff.report.summary import findings
from earmuff_cloud.ingest.models import Model
from earmuff_cloud.web.requests import CLOUD, answer

_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"

routes = web.RouteTableDef()


@routes.get("/api/models")
async def list_models(request: web.Request) -> web.Response:
    cloud = request.app[CLOUD]
    served = [_public(key, model, read_audit(model.bundle)) for key, model in cloud.models.items()]
    brought = [_public(model.encoder_hash, model, None) for model in cloud.brought.latest.values()]
    return answer({"models": served + brought})


def _public(encoder_hash: str, model: Model, audit: Audit | None) -> dict[str, Any]:
    return {
        "name": model.name,
        "encoder_hash": encoder_hash,
        "discrete": model.bundle.manifest.discrete,
        "sends": model.bundle.manifest.sends,
        "code_bytes": model.code_bytes,
        "labels": model.event_labels,
        "audit": model.verdict(),
        "report": audit and {"outcome": audit.outcome, "findings": findings(audit)},
    }


@routes.get("/audits/{encoder_hash}")
async def report(request: web.Request) -> web.Response:
    """Made from the figures. A page that came with a bundle could hold anything."""
    model = request.app[CLOUD].models.get(request.match_info["encoder_hash"])
    audit = read_audit(model.bundle) if model else None
    if audit is None:
        raise web.HTTPNotFound(text="no such model, or it has no audit; run `earmuff audit` on it")
    page = await asyncio.to_thread(render_page, audit)
    headers = {"Content-Security-Policy": _REPORT_POLICY}
    return web.Response(text=page, content_type="text/html", headers=headers)
