"""The dashboard's files. They are the same for every cloud, and hold nothing of a home."""

import base64
import hashlib
import re
from pathlib import Path

from aiohttp import web

STATIC = Path(__file__).parent / "static"

_FILES = sorted(path for path in STATIC.rglob("*") if path.is_file())
_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, _FILES))).hexdigest()

FOLDER = f"static/{_DIGEST[:12]}"
"""It changes with the files, so a browser may keep them for good."""
INDEX = (STATIC / "index.html").read_text("utf-8").replace('"static/', f'"{FOLDER}/')
(_SCRIPT,) = re.findall(r"<script>(.*?)</script>", INDEX, re.DOTALL)
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()

POLICY = (
    f"default-src 'self'; script-src 'self' 'sha256-{_SCRIPT_HASH}'; base-uri 'none';"
    " form-action 'none'; frame-ancestors 'none'"
)


async def index(_: web.Request) -> web.Response:
    return web.Response(text=INDEX, content_type="text/html")
