"""The templates of the blueprint, rendered with Jinja for the alerts that the cloud makes."""

from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
import yaml
from jinja2 import StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from earmuff_cloud.alerts.discovery import event_topic
from earmuff_cloud.store.alerts import Alert
from earmuff_cloud.store.events import StoredEvent
from earmuff_cloud.times import from_datetime

ZONE = timezone(timedelta(hours=2))
FUTURE = datetime(2100, 1, 4)
TEXT = (Path(__file__).parents[2] / "cloud/home-assistant/notify.yaml").read_text()
BLUEPRINT = yaml.safe_load(TEXT.replace("!input ", ""))


def notification(label, hour, day=FUTURE, test=False, **chosen):
    """The message, or None."""
    at = from_datetime(day.replace(hour=hour, tzinfo=ZONE))
    alert = Alert(StoredEvent(1, 1, "{{ hall }}", label, at, at, 0.9, None), test=test)
    inputs = {key: found.get("default") for key, found in BLUEPRINT["blueprint"]["input"].items()}
    names = {name: (inputs | chosen)[key] for name, key in BLUEPRINT["variables"].items()}
    names |= {"as_datetime": datetime.fromisoformat, "as_local": lambda t: t.astimezone(ZONE)}

    def render(text):
        template = ImmutableSandboxedEnvironment(undefined=StrictUndefined).from_string(text)
        return template.render(trigger={"payload_json": alert.public()}, **names).strip()

    if render(BLUEPRINT["conditions"][0]["value_template"]) == "True":
        return render(BLUEPRINT["actions"][0]["message"])


def test_it_listens_to_every_devices_events():
    assert BLUEPRINT["triggers"][0]["topic"] == event_topic("any").replace("any", "+")


@pytest.mark.parametrize(
    ("first", "last", "hours"),
    [(0, 0, range(24)), (8, 17, range(8, 17)), (22, 2, [0, 1, 22, 23])],
)
def test_only_the_chosen_hours_notify(first, last, hours):
    chosen = {"from_time": f"{first:02}:00:00", "to_time": f"{last:02}:00:00"}
    assert [hour for hour in range(24) if notification("alarm", hour, **chosen)] == list(hours)


def test_classes_late_events_and_tests():
    assert notification("glass_break", 3) == "Glass break in {{ hall }}"
    assert notification("cough", 3) is None
    past = datetime(2024, 1, 1)
    assert notification("alarm", 3, past) == "Alarm in {{ hall }}, earlier: Mon 03:00"
    assert notification("alarm", 3, past, with_late=False) is None
    assert "test" in notification("test", 3, test=True, from_time="08:00:00", to_time="09:00:00")
