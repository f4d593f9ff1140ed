"""Each receiver gets a queue, so that one event's failure holds up no other."""

from typing import Any

from peewee import BigIntegerField, CompositeKey, IntegerField, TextField


def up(migrator: Any, db: Any) -> None:
    class Alerts(db.Model):
        event_id = BigIntegerField()
        receiver = TextField()
        start_us = BigIntegerField()
        refusals = IntegerField()
        due_us = BigIntegerField()

        class Meta:
            primary_key = CompositeKey("event_id", "receiver")

    Alerts.add_index(Alerts.receiver, Alerts.start_us)
    Alerts.add_index(Alerts.receiver, Alerts.due_us, Alerts.event_id)
    db.create_tables([Alerts])
    for column in ("name TEXT", "failure TEXT", "test_id BIGINT", "test_failure TEXT"):
        db.execute_sql(f"ALTER TABLE deliveries ADD COLUMN {column}")
