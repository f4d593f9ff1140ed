"""The first schema. A released migration never changes: add the next one instead."""

from typing import Any

from peewee import SQL, BigIntegerField, BooleanField, CompositeKey, DoubleField, TextField


def up(migrator: Any, db: Any) -> None:
    class Counter(db.Model):
        revision = BigIntegerField()

    class Events(db.Model):
        id = BigIntegerField(primary_key=True)
        revision = BigIntegerField(index=True)
        device = TextField()
        label = TextField()
        start_us = BigIntegerField(index=True)
        end_us = BigIntegerField()
        score = DoubleField()
        open_until_us = BigIntegerField(null=True)

    Events.add_index(Events.device, Events.start_us)
    Events.add_index(Events.label, Events.start_us)
    Events.add_index(Events.device, Events.label, Events.start_us)
    Events.add_index(Events.open_until_us, where=SQL("open_until_us IS NOT NULL"))

    class Tallies(db.Model):
        quarter_us = BigIntegerField()
        label = TextField()
        events = BigIntegerField()

        class Meta:
            primary_key = CompositeKey("quarter_us", "label")

    class Recordings(db.Model):
        recording = TextField()
        device = TextField()
        last_index = BigIntegerField()
        last_us = BigIntegerField()
        open_events = TextField()

        class Meta:
            primary_key = CompositeKey("recording", "device")

    class Devices(db.Model):
        name = TextField(primary_key=True)
        revision = BigIntegerField(index=True)
        state = TextField()
        since_us = BigIntegerField()
        replica = TextField(null=True)
        model = TextField()
        labels = TextField()
        rules = TextField()
        past_labels = TextField()

    class Replicas(db.Model):
        name = TextField(primary_key=True)
        seen_us = BigIntegerField()

    class Credentials(db.Model):
        digest = TextField(primary_key=True)
        name = TextField(index=True)
        role = TextField()
        created_us = BigIntegerField()
        revoked = BooleanField()

    class Deliveries(db.Model):
        receiver = TextField(primary_key=True)
        event_id = BigIntegerField()
        replica = TextField()

    db.create_tables(
        [Counter, Events, Tallies, Recordings, Devices, Replicas, Credentials, Deliveries]
    )
    Counter.create(revision=0)
