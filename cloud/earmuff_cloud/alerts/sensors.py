"""Keeps a broker's retained topics in step with the devices and their events."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable

import aiomqtt

from earmuff_cloud.alerts import discovery
from earmuff_cloud.store.devices import Device
from earmuff_cloud.store.events import StoredEvent

HOLD_SECONDS = 2
"""The least time that a sensor is on. Home Assistant takes a moment to subscribe to a new one."""


async def publish(client: aiomqtt.Client, topic: str, payload: bytes, retain: bool) -> None:
    """With a time-out, Python 3.11 loses a cancellation that comes with the broker's answer.

    The connection's keepalive notices a dead broker instead.
    """
    await client.publish(topic, payload, 1, retain, timeout=math.inf)


class Sensors:
    """For one connection. It assumes nothing about what the broker remembers."""

    def __init__(self, client: aiomqtt.Client) -> None:
        self._client = client
        self._devices: dict[str, Device] = {}
        self._on: dict[str, set[str]] = {}
        self._held_until: dict[tuple[str, str], float] = {}
        self._retained: dict[str, int] = {}

    def start_over(self) -> None:
        """Publish again what has been published before."""
        self._retained.clear()

    async def update(self, changed: Iterable[Device], ongoing: Iterable[StoredEvent]) -> None:
        now = time.monotonic()
        self._held_until = {key: end for key, end in self._held_until.items() if end > now}
        on: dict[str, set[str]] = defaultdict(set)
        for name, label in [*self._held_until, *((e.device, e.label) for e in ongoing)]:
            on[name].add(label)
        switched = {name for name in {*on, *self._on} if on.get(name) != self._on.get(name)}
        devices = {device.name: device for device in changed}
        self._devices |= devices
        self._on = dict(on)
        for name in sorted({*devices, *switched}):
            await self._show(name)

    async def begin(self, event: StoredEvent) -> None:
        """Turn the sensor on, by way of off, so that each event triggers an automation."""
        on = self._on.setdefault(event.device, set())
        if event.label in on:
            await self.retain(discovery.state_topic(event.device, event.label), b"OFF")
        on.add(event.label)
        self._held_until[event.device, event.label] = time.monotonic() + HOLD_SECONDS
        await self._show(event.device)

    async def retain(self, topic: str, payload: bytes) -> None:
        if self._retained.get(topic) != hash(payload):
            await publish(self._client, topic, payload, retain=True)
            self._retained[topic] = hash(payload)

    async def _show(self, name: str) -> None:
        if device := self._devices.get(name):  # a new one comes with the next update
            for topic, payload in discovery.retained(device, self._on.get(name, set())):
                await self.retain(topic, payload)
