"""The tables as queries see them. The migrations define their types and indexes."""

from typing import Any

from peewee import Table

Counter: Any = Table("counter", ("revision",))
"""One row: the number of the latest change. Holding its lock is what orders all writers."""

Events: Any = Table(
    "events", ("id", "revision", "device", "label", "start_us", "end_us", "score", "open_until_us")
)
"""`id` is the revision at which the event first appeared, so ids rise in that order."""

Tallies: Any = Table("tallies", ("quarter_us", "label", "events"))

Recordings: Any = Table(
    "recordings", ("recording", "device", "last_index", "last_us", "open_events")
)
"""How far a recording's events have got. A recording without events has no row."""

Devices: Any = Table(
    "devices",
    ("name", "revision", "state", "since_us", "replica", "model", "labels", "rules", "past_labels"),
)
Coverage: Any = Table("coverage", ("device", "start_us", "state", "end_us"))
Replicas: Any = Table("replicas", ("name", "seen_us"))
Credentials: Any = Table("credentials", ("digest", "name", "role", "created_us", "revoked"))
Sessions: Any = Table("sessions", ("digest", "credential", "expires_us"))
Deliveries: Any = Table(
    "deliveries",
    (
        "receiver",
        "event_id",
        "replica",
        "name",
        "failure",
        "test_id",
        "test_failure",
        "last_failure",
        "failed_us",
    ),
)
Alerts: Any = Table("alerts", ("event_id", "receiver", "start_us", "refusals", "due_us"))
Migrations: Any = Table("schema_migration", ("name",))
