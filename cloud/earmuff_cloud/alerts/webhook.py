"""Posts each new event to a URL, signed as the Standard Webhooks specification says."""

import base64
import secrets
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from pathlib import Path

import aiohttp
import msgspec
import standardwebhooks
from yarl import URL

from earmuff.errors import EarmuffError
from earmuff_cloud.access.secret_files import WEBHOOK_SECRET, read_or_create
from earmuff_cloud.alerts.attempts import Gone, Refused, Undelivered
from earmuff_cloud.alerts.delivery import Delivery
from earmuff_cloud.state import Cloud
from earmuff_cloud.store.alerts import Alert
from earmuff_cloud.times import from_datetime, now_us

TIMEOUT_SECONDS = 30
CONNECT_SECONDS = 5
_PREFIX = "whsec_"
_SHORTEST_KEY_BYTES = 24
_BUSY = (429, 502, 503, 504)


def signing_key(secret: str | None, data_dir: Path) -> bytes:
    """The given secret, or the one in the data folder, which is made on first use."""
    if secret is None:
        fresh = _PREFIX.encode() + base64.b64encode(secrets.token_bytes(32)) + b"\n"
        secret = read_or_create(data_dir / WEBHOOK_SECRET, lambda: fresh).decode(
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
        timeout = aiohttp.ClientTimeout(total=TIMEOUT_SECONDS, sock_connect=CONNECT_SECONDS)
        unlimited = aiohttp.TCPConnector(limit=0)  # the attempts have their own limits
        async with aiohttp.ClientSession(timeout=timeout, connector=unlimited) as session:
            await self._delivery.run(lambda: self._delivery.serve(partial(self._post, session)))

    async def _post(self, session: aiohttp.ClientSession, alert: Alert) -> None:
        data, kind = alert.public(), "event.test" if alert.test else "event.started"
        body = msgspec.json.encode({"type": kind, "timestamp": data["start"], "data": data})
        message_id, sent = f"evt_{alert.event.id}_{alert.event.start_us}", datetime.now(UTC)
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
                status, retry_after = response.status, response.headers.get("Retry-After", "")
        except (aiohttp.ClientError, ValueError) as error:
            # Only a connector's message is sure to leave out the URL's path, often a secret.
            plain = isinstance(error, aiohttp.ClientConnectorError)
            raise Undelivered(str(error) if plain else type(error).__name__) from error
        except TimeoutError as error:
            raise Refused(f"no answer in {TIMEOUT_SECONDS} s") from error
        if status == 410:
            raise Gone("HTTP 410: it gets nothing more until a restart, or `earmuff alert-test`")
        if not 200 <= status < 300:
            failure = Undelivered if status in _BUSY else Refused
            raise failure(f"HTTP {status}", _seconds(retry_after))


def _seconds(retry_after: str) -> float:
    """The header holds seconds or a date."""
    with suppress(ValueError, OverflowError):
        if retry_after.isdecimal():
            return int(retry_after)
        return max(from_datetime(parsedate_to_datetime(retry_after)) - now_us(), 0) / 1e6
    return 0
