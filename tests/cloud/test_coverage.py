"""When a device was listening."""

import time
from contextlib import closing
from itertools import groupby

from cloud.wire import Link, api, windows
from cloud_process import eventually
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from earmuff_cloud.store import coverage, deletion
from earmuff_cloud.store.copies import copy_store
from earmuff_cloud.store.coverage import Stretch
from earmuff_cloud.store.database import open_store
from earmuff_cloud.times import parse_time
from earmuff_protos.v1.ingest_pb2 import FLAG_STALLED, Window

MINUTE = 60 * 10**6


def minutes(store, since=0, until=40):
    found = coverage.gaps(store, "a", since * MINUTE, until * MINUTE)
    return [(gap.state, gap.start_us / MINUTE, gap.end_us / MINUTE) for gap in found]


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.integers(0, 40), st.sampled_from(["heard", "stalled"]), st.integers(1, 9)),
        unique_by=lambda stretch: stretch[:2],
        max_size=8,
    ),
    st.integers(0, 20),
)
def test_gaps_are_the_minutes_that_no_window_covers(store, stretches, since):
    def state(minute):
        own = {kind for start, kind, length in stretches if start <= minute < start + length}
        begun = any(start <= minute for start, *_ in stretches)
        return min(own, default="offline" if begun else "unknown")

    with store.writing():
        store.empty(coverage.Coverage)
        coverage.save(
            store, [Stretch("a", t * MINUTE, kind, (t + n) * MINUTE) for t, kind, n in stretches]
        )
    runs = [(kind, list(run)) for kind, run in groupby(range(since, 40), state)]
    assert minutes(store, since) == [(k, r[0], r[-1] + 1) for k, r in runs if k != "heard"]


def test_it_is_backed_up_and_deleted_with_the_events(store, tmp_path):
    with closing(open_store(tmp_path / "source")) as source:
        with source.writing():
            coverage.save(
                source, [Stretch("a", t * MINUTE, "heard", (t + 20) * MINUTE) for t in (0, 20)]
            )
        copy_store(source, store)
    assert minutes(store) == []
    list(deletion.delete_before(store, 20 * MINUTE))
    assert minutes(store) == [("unknown", 0, 20)]
    list(deletion.delete_of(store, "a"))
    assert minutes(store) == [("unknown", 0, 40)]


def test_a_quiet_backlog_fills_its_outage_and_a_stall_is_told_apart(cloud, tones, name):
    start = round(time.time()) - 600

    def gaps():
        found = api(cloud, f"gaps?device={name}&since=1h")["gaps"]
        return [(gap["state"], round(parse_time(gap["start"]) / 1e6 - start)) for gap in found[1:]]

    with Link(cloud.address, tones, name) as link:
        link.send([*windows("." * 119, start), *windows("." * 119, start + 300)]).finish()
    eventually(lambda: gaps() == [("offline", 60), ("offline", 360)])
    with Link(cloud.address, tones, name, kind="backlog") as link:
        link.send(windows("." * 479, start + 60)).finish()
    eventually(lambda: gaps() == [("offline", 360)])
    with Link(cloud.address, tones, name) as link:
        link.send([Window(recording=bytes(16), flags=FLAG_STALLED, code=b"\0")]).finish()
    eventually(lambda: [state for state, _ in gaps()][:2] == ["offline", "stalled"])
