"""When each device listened, browsers' sessions, receivers' last failures, and quick totals."""

from typing import Any

from peewee import BigIntegerField, CompositeKey, TextField


def up(migrator: Any, db: Any) -> None:
    class Coverage(db.Model):
        device = TextField()
        start_us = BigIntegerField()
        state = TextField()
        end_us = BigIntegerField()

        class Meta:
            primary_key = CompositeKey("device", "start_us", "state")

    class Sessions(db.Model):
        digest = TextField(primary_key=True)
        credential = TextField()
        expires_us = BigIntegerField()

    db.create_tables([Coverage, Sessions])
    for statement in (
        "ALTER TABLE deliveries ADD COLUMN last_failure TEXT",
        "ALTER TABLE deliveries ADD COLUMN failed_us BIGINT",
        "DROP INDEX events_device_label_start_us",
        "CREATE INDEX events_durations ON events (device, label, start_us, end_us)",
        "DROP INDEX events_label_start_us",
        "CREATE INDEX events_label_durations ON events (label, start_us, end_us)",
    ):
        db.execute_sql(statement)
