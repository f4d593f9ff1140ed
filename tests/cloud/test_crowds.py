"""What lets one core serve thousands of streams."""

import asyncio
import socket
from itertools import pairwise

import grpc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmuff_cloud.event_loop import EventLoop
from earmuff_cloud.ingest import acknowledgements
from earmuff_cloud.ingest.streams import Stream
from earmuff_cloud.metrics import Metrics
from earmuff_device.link.call import SILENCE_SECONDS
from earmuff_protos.transport import ACK_SECONDS, CROWDED_ACK_SECONDS


class Hurried(asyncio.SelectorEventLoop):
    """Its clock jumps to the next timer."""

    now = 0.0

    def __init__(self):
        super().__init__()
        self._selector.select = self._skip

    def _skip(self, timeout):
        self.now += timeout
        return []

    def time(self):
        return self.now


@pytest.mark.parametrize(
    ("streams", "windows_a_second", "gap"),
    [(1, 2, ACK_SECONDS), (3000, 2, 5), (50_000, 2, CROWDED_ACK_SECONDS), (50_000, 200, 0.1)],
)
def test_a_crowd_is_answered_less_often_but_a_backlog_is_not(streams, windows_a_second, gap):
    async def run():
        stream, times = Stream("a", None, None, "live"), []

        class Context:
            async def write(self, ack):
                times.append(asyncio.get_running_loop().time())

        sender = acknowledgements.Acknowledgements(range(streams))
        sending = asyncio.create_task(sender.send(stream, Context()))
        for _ in range(40 * windows_a_second):
            stream.durable = stream.received = stream.received + 1
            await asyncio.sleep(1 / windows_a_second)
        stream.end()
        await sending
        return times

    with asyncio.Runner(loop_factory=Hurried) as runner:
        *times, last = runner.run(run())
    gaps = [after - before for before, after in pairwise(times)]
    assert gaps == pytest.approx([gap] * len(gaps), abs=0.11)
    assert len(gaps) > 3 and max(gaps) < SILENCE_SECONDS / 1.5
    assert last == pytest.approx(40.2, abs=0.05)


def test_grpcs_spare_wake_ups_cost_no_turns_of_the_loop():
    """It fails if gRPC renames its handler, and the loop no longer knows it."""
    handlers = []

    class Spy(EventLoop):
        def add_reader(self, fd, callback, *args):
            handlers.append(callback)
            super().add_reader(fd, callback, *args)

    async def run():
        server = grpc.aio.server()
        await server.start()
        ours, theirs = socket.socketpair()
        with ours, theirs:
            theirs.send(bytes(200))
            asyncio.get_running_loop().add_reader(ours, handlers[0])
            for _ in range(3):
                await asyncio.sleep(0)
            asyncio.get_running_loop().remove_reader(ours)
            left = len(ours.recv(999))
        await server.stop(0)
        return left

    with asyncio.Runner(loop_factory=Spy) as runner:
        assert runner.run(run()) == 1


@given(st.lists(st.sampled_from([0, 0.005, 0.25, 10]) | st.floats(0, 20)))
def test_window_ages_are_counted_as_by_the_librarys_histogram(ages):
    metrics = Metrics()
    for age in ages:
        metrics.window_age.observe(age)
        metrics.commit.observe(age)
    ours, theirs = (
        {(s.name.rpartition("_")[2], s.labels.get("le"), s.value) for s in one.collect()[0].samples}
        for one in (metrics.window_age, metrics.commit)
    )
    assert ours == {sample for sample in theirs if sample[0] != "created"}
