"""Publishes events, and one sound sensor per device and class, to an MQTT broker."""

import asyncio
import logging
import ssl
from contextlib import suppress

import aiomqtt
import msgspec
from yarl import URL

from earmuff_cloud.alerts import discovery
from earmuff_cloud.alerts.delivery import Delivery, Undelivered
from earmuff_cloud.alerts.sensors import Sensors, publish
from earmuff_cloud.state import Cloud
from earmuff_cloud.store import devices, events
from earmuff_cloud.store.events import StoredEvent

KEEPALIVE_SECONDS = 20

# Home Assistant has started, or the will of a dead connection has come after this one's greeting.
_START_OVER = {discovery.HOME_ASSISTANT_STATUS: b"online", discovery.CLOUD_STATUS: b"offline"}
_QUIET = logging.Logger(__name__, logging.CRITICAL)  # its failures come as exceptions too


class Mqtt:
    def __init__(self, cloud: Cloud, url: URL) -> None:
        self._cloud, self._url = cloud, url
        self._delivery = Delivery(cloud, "mqtt", str(url.origin()), str(url.origin()))

    async def run(self) -> None:
        await self._delivery.run(self._connect)

    async def _connect(self) -> None:
        url, tls = self._url, self._url.scheme == "mqtts"
        client = aiomqtt.Client(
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
        except aiomqtt.MqttError as error:
            raise Undelivered(str(error)) from error


class _Connection:
    def __init__(self, cloud: Cloud, delivery: Delivery, client: aiomqtt.Client) -> None:
        self._cloud, self._delivery, self._client = cloud, delivery, client
        self._sensors = Sensors(client)

    async def serve(self) -> None:
        await self._client.subscribe([(topic, 1) for topic in _START_OVER])
        while True:
            follower = asyncio.create_task(self._follow())
            listener = asyncio.create_task(self._reason_to_start_over())
            try:
                done, _ = await asyncio.wait([follower, listener], return_when="FIRST_COMPLETED")
            finally:
                follower.cancel()
                listener.cancel()
                await asyncio.gather(follower, listener, return_exceptions=True)
            done.pop().result()
            self._sensors.start_over()

    async def _reason_to_start_over(self) -> None:
        async for message in self._client.messages:
            if message.payload == _START_OVER.get(message.topic.value) and not message.retain:
                return

    async def _follow(self) -> None:
        store, feed, sensors = self._cloud.store, self._cloud.feed, self._sensors
        seen = -1
        while True:
            upto = feed.revision
            changed = await asyncio.to_thread(devices.changed_between, store, seen, upto)
            ongoing = await asyncio.to_thread(events.ongoing, store)
            # A later event waits for its announcement, or its sensor would turn on twice.
            await sensors.update(changed, [e for e in ongoing if e.id <= self._delivery.delivered])
            # Only now, since an ON that a crash left on the broker would be a false alarm.
            await sensors.retain(discovery.CLOUD_STATUS, b"online")
            await self._delivery.send_new(self._announce)
            with suppress(TimeoutError):
                async with asyncio.timeout(sensors.seconds_to_release()):
                    await feed.wait_past(seen := upto)

    async def _announce(self, event: StoredEvent) -> None:
        payload = msgspec.json.encode(event.public())
        await publish(self._client, discovery.event_topic(event.device), payload, retain=False)
        await self._sensors.begin(event)
