"""Publishes events, and one sound sensor per device and class, to an MQTT broker."""

import asyncio
import logging
import ssl
from contextlib import suppress
from typing import Any

import aiomqtt
import msgspec
from yarl import URL

from earmuff_cloud.alerts import discovery
from earmuff_cloud.alerts.attempts import Undelivered
from earmuff_cloud.alerts.delivery import POLL_SECONDS, Delivery
from earmuff_cloud.alerts.sensors import Sensors, publish
from earmuff_cloud.state import Cloud
from earmuff_cloud.store import alerts, devices
from earmuff_cloud.store.alerts import Alert
from earmuff_cloud.store.database import StoreError

KEEPALIVE_SECONDS = 8
"""A broker sends the will of a frozen cloud after one and a half times this."""

# Home Assistant has started, or the will of a dead connection has come after this one's greeting.
_START_OVER = {discovery.HOME_ASSISTANT_STATUS: b"online", discovery.CLOUD_STATUS: b"offline"}
_QUIET = logging.Logger(__name__, logging.CRITICAL)  # its failures come as exceptions too


class _Client(aiomqtt.Client):
    def _on_socket_register_write(self, client: Any, userdata: Any, sock: Any) -> None:
        """aiomqtt would watch the descriptor even if it has been closed, or reused, by then."""

        def watch() -> None:
            if sock.fileno() >= 0:
                self._loop.add_writer(sock.fileno(), client.loop_write)

        self._loop.call_soon_threadsafe(watch)


class Mqtt:
    def __init__(self, cloud: Cloud, url: URL) -> None:
        self._cloud, self._url = cloud, url
        self._delivery = Delivery(cloud, "mqtt", str(url.origin()), str(url.origin()))

    async def run(self) -> None:
        await self._delivery.run(self._connect)

    async def _connect(self) -> None:
        url, tls = self._url, self._url.scheme == "mqtts"
        client = _Client(
            url.host or "",
            url.port or (8883 if tls else 1883),
            username=url.user,
            password=url.password,
            tls_context=ssl.create_default_context() if tls else None,
            will=aiomqtt.Will(discovery.CLOUD_STATUS, "offline", qos=1, retain=True),
            keepalive=KEEPALIVE_SECONDS,
            logger=_QUIET,
        )
        try:
            async with client:
                try:
                    await _Connection(self._cloud, self._delivery, client).serve()
                finally:
                    with suppress(aiomqtt.MqttError):  # a clean goodbye discards the will
                        await client.publish(discovery.CLOUD_STATUS, "offline", 1, True, timeout=1)
        except* aiomqtt.MqttError as errors:
            cause = errors.exceptions[0]
            lost = isinstance(cause, ExceptionGroup)
            raise Undelivered("the connection was lost" if lost else str(cause)) from errors


class _Connection:
    def __init__(self, cloud: Cloud, delivery: Delivery, client: aiomqtt.Client) -> None:
        self._cloud, self._delivery, self._client = cloud, delivery, client
        self._sensors, self._sensors_free = Sensors(client), asyncio.Lock()
        self._seen, self._start_over = -1, False

    async def serve(self) -> None:
        await self._client.subscribe([(topic, 1) for topic in _START_OVER])
        self._delivery.attempts.last_worked = True
        async with asyncio.TaskGroup() as group:
            group.create_task(self._listen())
            group.create_task(self._delivery.serve(self._announce, self._show))
            while self._cloud.writer.healthy:
                await asyncio.sleep(POLL_SECONDS)
            raise StoreError("a cloud that cannot store must not pass for a quiet home")

    async def _listen(self) -> None:
        async for message in self._client.messages:
            if message.payload == _START_OVER.get(message.topic.value) and not message.retain:
                self._start_over = True

    async def _show(self) -> None:
        store, delivery = self._cloud.store, self._delivery
        async with self._sensors_free:
            upto = await delivery.ask(store.revision)
            if self._start_over or upto < self._seen:  # the latter when a backup was put back
                self._seen, self._start_over = -1, False
                self._sensors.start_over()
            changed = await delivery.ask(devices.changed_between, store, self._seen, upto)
            # A later event waits for its announcement, or its sensor would turn on twice.
            ongoing = await delivery.ask(alerts.announced, store, delivery.receiver)
            await self._sensors.update(changed, ongoing)
            self._seen = upto
            # Only now, since an ON that a crash left on the broker would be a false alarm.
            await self._sensors.retain(discovery.CLOUD_STATUS, b"online")

    async def _announce(self, alert: Alert) -> None:
        fields, topic = alert.public(), discovery.event_topic(alert.event.device)
        await publish(self._client, topic, msgspec.json.encode(fields), retain=False)
        if not (fields["late"] or alert.test):
            async with self._sensors_free:
                await self._sensors.begin(alert.event)
