"""From the settings to one job per receiver."""

from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from yarl import URL

from earmuff.errors import EarmuffError
from earmuff_cloud.alerts.mqtt import Mqtt
from earmuff_cloud.alerts.webhook import Webhook, signing_key
from earmuff_cloud.settings import Settings
from earmuff_cloud.state import Cloud

Job = Callable[[], Coroutine[Any, Any, None]]


def alert_jobs(cloud: Cloud, settings: Settings) -> list[Job]:
    jobs: list[Job] = []
    if settings.mqtt:
        text = settings.mqtt if "://" in settings.mqtt else f"mqtt://{settings.mqtt}"
        jobs.append(Mqtt(cloud, _url(text, "--mqtt", "mqtt")).run)
    if urls := {_url(text, "--webhook", "http") for text in settings.webhooks}:
        key = signing_key(settings.webhook_secret, settings.data_dir)
        jobs += [Webhook(cloud, url, key).run for url in urls]
    return jobs


def _url(text: str, option: str, scheme: str) -> URL:
    with suppress(ValueError):
        url = URL(text.strip())
        if url.scheme in (scheme, f"{scheme}s") and url.raw_host and url.raw_host.encode("idna"):
            return url
    raise EarmuffError(
        f"{option} takes a URL that starts with {scheme}:// or {scheme}s://;"
        " write special characters in a password as %XX"
    )
