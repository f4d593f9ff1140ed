"""MQTT topics, and the messages by which Home Assistant finds a device's sensors."""

import hashlib
import re
from importlib.metadata import version

import msgspec

from earmuff_cloud.store.devices import Device
from earmuff_cloud.store.rules import ClassRule

CLOUD_STATUS = "earmuff/status"
HOME_ASSISTANT_STATUS = "homeassistant/status"

_ORIGIN = {"name": "earmuff", "sw_version": version("earmuff")}


def slug(name: str) -> str:
    """A topic level that Home Assistant accepts as an id, and that no other name has.

    Only a changed name holds "--", so no device can take another's topic by its choice of name.
    """
    if re.fullmatch(r"[A-Za-z0-9_]+(-[A-Za-z0-9_]+)*", name):
        return name
    readable = "_".join(re.findall(r"[A-Za-z0-9]+", name)) or "x"
    return f"{readable}--{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def availability_topic(device: str) -> str:
    return f"earmuff/{slug(device)}/availability"


def event_topic(device: str) -> str:
    return f"earmuff/{slug(device)}/event"


def state_topic(device: str, label: str) -> str:
    return f"earmuff/{slug(device)}/{slug(label)}/state"


def retained(device: Device, on: set[str]) -> list[tuple[str, bytes]]:
    """All of a device's retained topics, in the order to publish them. An empty one is removed.

    A stalled microphone is unavailable, so that it does not pass for a quiet room. But Home
    Assistant ignores an unavailable sensor, so a device that has left stays while one is on.
    """
    shown = {label for label in device.labels if device.rules.get(label, ClassRule()).enabled}
    configs, states = [], []
    for label in [*device.labels, *device.past_labels]:
        config, state = b"", b""
        if label in shown:
            config, state = _config(device, label), b"ON" if label in on else b"OFF"
        configs.append((_config_topic(device.name, label), config))
        states.append((state_topic(device.name, label), state))
    availability = availability_topic(device.name)
    if device.state == "online" or on & shown:
        return [*configs, (availability, b"online"), *states]
    return [*configs, *states, (availability, b"" if device.state == "forgotten" else b"offline")]


def _node(device: str) -> str:
    return f"earmuff_{slug(device)}"


def _config_topic(device: str, label: str) -> str:
    return f"homeassistant/binary_sensor/{_node(device)}/{slug(label)}/config"


def _config(device: Device, label: str) -> bytes:
    name = device.name
    return msgspec.json.encode(
        {
            "name": label.replace("_", " ").capitalize(),
            "unique_id": f"{_node(name)}.{slug(label)}",
            "state_topic": state_topic(name, label),
            "device_class": "sound",
            "qos": 1,
            "availability": [{"topic": CLOUD_STATUS}, {"topic": availability_topic(name)}],
            "availability_mode": "all",
            "device": {
                "identifiers": [_node(name)],
                "name": name,
                "manufacturer": "earmuff",
                "model": device.model,
            },
            "origin": _ORIGIN,
        }
    )
