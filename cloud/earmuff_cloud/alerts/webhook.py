"""Posts each new event to a URL, signed as the Standard Webhooks specification says."""

import base64
import secrets
from datetime import UTC, datetime
from pathlib import Path

import aiohttp
import msgspec
import standardwebhooks
from yarl import URL

from earmuff.errors import EarmuffError
from earmuff_cloud.access.secret_files import read_or_create
from earmuff_cloud.alerts.delivery import Delivery, Undelivered
from earmuff_cloud.state import Cloud
from earmuff_cloud.store.events import StoredEvent

TIMEOUT_SECONDS = 10
SECRET_FILE = "webhook-secret"
_PREFIX = "whsec_"
_SHORTEST_KEY_BYTES = 24


def signing_key(secret: str | None, data_dir: Path) -> bytes:
    """The given secret, or the one in the data folder, which is made on first use."""
    if secret is None:
        fresh = _PREFIX.encode() + base64.b64encode(secrets.token_bytes(32)) + b"\n"
        secret = read_or_create(data_dir / SECRET_FILE, lambda: fresh).decode(
            "utf-8-sig", "replace"
        )
    try:
        key = base64.b64decode(secret.strip().removeprefix(_PREFIX), validate=True)
    except ValueError:
        key = b""
    if len(key) < _SHORTEST_KEY_BYTES:
        raise EarmuffError(
            f"a webhook secret is {_PREFIX} and at least {_SHORTEST_KEY_BYTES} bytes in base64;"
            f" make one with: echo {_PREFIX}$(openssl rand -base64 32)"
        )
    return key


class Webhook:
    def __init__(self, cloud: Cloud, url: URL, key: bytes) -> None:
        self._cloud, self._url, self._signer = cloud, url, standardwebhooks.Webhook(key)
        self._delivery = Delivery(cloud, "webhook", str(url), str(url.origin()))

    async def run(self) -> None:
        timeout = aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)
        async with aiohttp.ClientSession(timeout=timeout) as session:

            async def serve() -> None:
                while True:
                    seen = self._cloud.feed.revision
                    await self._delivery.send_new(lambda event: self._post(session, event))
                    await self._cloud.feed.wait_past(seen)

            await self._delivery.run(serve)

    async def _post(self, session: aiohttp.ClientSession, event: StoredEvent) -> None:
        data = event.public()
        body = msgspec.json.encode(
            {"type": "event.started", "timestamp": data["start"], "data": data}
        )
        message_id, sent = f"evt_{event.id}_{event.start_us}", datetime.now(UTC)
        headers = {
            "Content-Type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(sent.timestamp())),
            "webhook-signature": self._signer.sign(message_id, sent, body),
        }
        try:
            async with session.post(
                self._url, data=body, headers=headers, allow_redirects=False
            ) as response:
                status = response.status
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            # Only a connector's message is sure to leave out the URL's path, often a secret.
            plain = isinstance(error, aiohttp.ClientConnectorError)
            raise Undelivered(str(error) if plain else type(error).__name__) from error
        if not 200 <= status < 300:
            raise Undelivered(f"HTTP {status}")
