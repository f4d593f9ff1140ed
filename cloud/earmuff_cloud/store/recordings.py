"""Turns classified windows into stored events, exactly once.

A recording's row holds its open events and the last window that changed them, and is written in
the same transaction as those events. So any replica can continue any recording, and a resent
window is known by its index. A window of `other` changes nothing: it needs no guard against being
resent, and leaves no trace.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from earmuff.bundle import Bundle
from earmuff.pipeline.events import Event, EventTracker
from earmuff.pipeline.features import HOP_SECONDS
from earmuff_cloud.store.database import Store
from earmuff_cloud.store.devices import find_devices
from earmuff_cloud.store.events import StoredEvent, save
from earmuff_cloud.store.revisions import Revisions
from earmuff_cloud.store.rules import ClassRule, Rules
from earmuff_cloud.store.tables import Recordings
from earmuff_cloud.times import microseconds, now_us

LATE_SECONDS = 1.5
"""How late the window that would extend an event may be, before the event is shown as over."""

_DEFAULT_RULE = ClassRule()


class ClassifiedWindow(NamedTuple):
    """A window of an event, or the last one of a recording."""

    device: str
    recording: str
    bundle: Bundle
    window: int
    start_us: int
    scores: dict[str, float]
    last: bool


class _Open(msgspec.Struct):
    event: Event
    start_us: int
    id: int | None = None
    """None until its rule admits the event."""


class _Recording:
    def __init__(self, last_index: int = -1, last_us: int = 0, open_events: str = "{}") -> None:
        self.last_index = last_index
        self.last_us = last_us
        self.open = msgspec.json.decode(open_events, type=dict[str, _Open])

    def advance(
        self, windows: Sequence[ClassifiedWindow], rules: Rules, revisions: Revisions
    ) -> list[StoredEvent]:
        """Apply the windows that are new, and return the events that they change."""
        device, bundle = windows[0].device, windows[0].bundle
        tracker = EventTracker(bundle, [entry.event for entry in self.open.values()])
        changed: dict[int, tuple[_Open, bool]] = {}

        def end(events: list[Event]) -> None:
            for entry in [self.open.pop(event.label) for event in events]:
                if entry.id is not None:
                    changed[entry.id] = entry, False

        for classified in windows:
            scores = {
                k: v for k, v in classified.scores.items() if rules.get(k, _DEFAULT_RULE).enabled
            }
            if classified.window <= self.last_index or not (scores or self.open):
                continue
            end(tracker.push(classified.window, scores))
            for label in scores:
                rule = rules.get(label, _DEFAULT_RULE)
                self.last_index, self.last_us = classified.window, classified.start_us
                event = tracker.open[label]
                entry = self.open.setdefault(label, _Open(event, classified.start_us))
                entry.event = event
                if entry.id is None and rule.admits(event.end - event.start, classified.start_us):
                    entry.id = revisions.next()
                if entry.id is not None:
                    changed[entry.id] = entry, True
            if classified.last:
                end(tracker.close())

        stored = []
        for number, (entry, still_open) in changed.items():
            event = entry.event
            wait = (bundle.manifest.rule(event.label).join_windows + 1) * HOP_SECONDS + LATE_SECONDS
            stored.append(
                StoredEvent(
                    id=number,
                    revision=revisions.next(),
                    device=device,
                    label=event.label,
                    start_us=entry.start_us,
                    end_us=entry.start_us + microseconds(event.end - event.start),
                    score=event.score,
                    open_until_us=now_us() + microseconds(wait) if still_open else None,
                )
            )
        return stored


def record(
    store: Store, revisions: Revisions, windows: Sequence[ClassifiedWindow]
) -> list[StoredEvent]:
    """Inside `store.writing()`: apply windows in their order, and return the events that began."""
    groups: dict[tuple[str, str], list[ClassifiedWindow]] = defaultdict(list)
    for classified in windows:
        groups[classified.recording, classified.device].append(classified)
    known = {
        (recording, device): _Recording(*progress)
        for recording, device, *progress in store.matching(Recordings, {key[0] for key in groups})
    }
    devices = find_devices(store, {device for _, device in groups})
    before, events, rows = revisions.latest, [], []
    for key, group in groups.items():
        state = known.get(key) or _Recording()
        device = devices.get(group[0].device)
        events += state.advance(group, device.rules if device else {}, revisions)
        if state.last_index >= 0:
            encoded = msgspec.json.encode(state.open).decode()
            rows.append((*key, state.last_index, state.last_us, encoded))
    store.upsert(Recordings, 2, rows)
    save(store, events)
    return [event for event in events if event.id > before]
