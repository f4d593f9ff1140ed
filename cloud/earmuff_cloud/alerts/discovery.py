"""MQTT topics, and the messages by which Home Assistant finds a device's sensors."""

import hashlib
import re
from importlib.metadata import version
from typing import Any

from earmuff_cloud.store.devices import ClassRule, Device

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


def configs(device: Device) -> dict[str, dict[str, Any] | None]:
    """Each class's discovery topic and message. None removes the sensor of one that is off."""
    node = f"earmuff_{slug(device.name)}"
    shared = {
        "device_class": "sound",
        "qos": 1,
        "availability": [{"topic": CLOUD_STATUS}, {"topic": availability_topic(device.name)}],
        "availability_mode": "all",
        "device": {"identifiers": [node], "name": device.name, "model": f"earmuff {device.model}"},
        "origin": _ORIGIN,
    }
    return {
        f"homeassistant/binary_sensor/{node}/{slug(label)}/config": {
            "name": label.replace("_", " ").capitalize(),
            "unique_id": f"{node}.{slug(label)}",
            "state_topic": state_topic(device.name, label),
            **shared,
        }
        if device.rules.get(label, ClassRule()).enabled
        else None
        for label in device.labels
    }
