"""The gRPC service that devices stream to."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import grpc
import structlog
from google.protobuf.message import DecodeError
from grpc import StatusCode
from grpc.aio import ServicerContext

from earmuff.errors import EarmuffError
from earmuff.pipeline.features import WINDOW_SECONDS
from earmuff_cloud.access.checks import Refusal, admit_device
from earmuff_cloud.ingest.acknowledgements import Acknowledgements
from earmuff_cloud.ingest.models import PastModels
from earmuff_cloud.ingest.streams import Stream
from earmuff_cloud.ingest.writer import MAX_WAITING_MESSAGES, TICK_SECONDS
from earmuff_cloud.settings import BURST_WINDOWS, MAX_WINDOWS_PER_SECOND
from earmuff_cloud.state import Cloud
from earmuff_cloud.store.database import StoreError
from earmuff_cloud.store.recordings import ClassifiedWindow
from earmuff_cloud.times import now_us
from earmuff_protos import metadata
from earmuff_protos.v1.ingest_pb2 import DESCRIPTOR, FLAG_LAST, FLAG_STALLED, Ack, Window

SERVICE = DESCRIPTOR.services_by_name["Ingest"].full_name
RECORDING_BYTES = 16
MAX_INDEX = 2**32
START_RANGE_US = range(-366 * 86400 * 10**6, 230 * 366 * 86400 * 10**6)

log = structlog.get_logger()


@asynccontextmanager
async def refusing(cloud: Cloud, context: ServicerContext) -> AsyncIterator[None]:
    """Ends the call with the status of a Refusal."""
    try:
        yield
    except StoreError:
        await context.abort(StatusCode.UNAVAILABLE, "the cloud's store is down; try again later")
    except Refusal as refusal:
        cloud.metrics.refusals.labels(refusal.status.name).inc()
        if refusal.status != StatusCode.UNAVAILABLE:
            log.warning("call refused", peer=context.peer(), reason=refusal.reason)
        await context.abort(refusal.status, refusal.reason)


class Ingest:
    def __init__(self, cloud: Cloud, past: PastModels, tls: bool) -> None:
        self._past = past
        self._cloud = cloud
        self._tls = tls
        self._acknowledgements = Acknowledgements(cloud.streams)

    def handler(self) -> grpc.GenericRpcHandler:
        """Takes windows as bytes, since gRPC would report a malformed one as the cloud's fault."""
        method = grpc.stream_stream_rpc_method_handler(self._serve, None, Ack.SerializeToString)
        return grpc.method_handlers_generic_handler(SERVICE, {"Stream": method})

    async def _serve(self, _: Any, context: ServicerContext) -> None:
        async with refusing(self._cloud, context):
            stream = await self._admit(dict(context.invocation_metadata() or ()))
            await self._cloud.streams.add(stream)
            who = {"device": stream.device, "kind": stream.kind}
            log.info("device connected", **who, model=stream.model.name)
            reader = asyncio.create_task(self._read(stream, context))
            try:
                accepted = (metadata.ACCEPTED, "1"), (metadata.TIME_US, str(now_us()))
                await context.send_initial_metadata(accepted)
                await self._acknowledgements.send(stream, context)
            except grpc.aio.InternalError:
                return  # a write found the device gone
            finally:
                reader.cancel()
                self._cloud.streams.remove(stream)
                self._cloud.writer.stretches.end(stream)
                log.info("device left", **who, windows=stream.received)
            if refusal := stream.ended.result():
                raise refusal

    async def _admit(self, opening: dict[str, Any]) -> Stream:
        try:
            name = metadata.check_name(opening.get(metadata.DEVICE, b"").decode())
        except ValueError as error:
            raise Refusal(StatusCode.INVALID_ARGUMENT, f"{error}; change --name") from error
        credential = await asyncio.to_thread(
            admit_device, self._cloud.store, name, opening.get(metadata.AUTHORIZATION), self._tls
        )
        encoder = opening.get(metadata.ENCODER, "")
        kind = opening.get(metadata.KIND)
        if kind not in (None, *metadata.KINDS):
            expected = f"{metadata.KIND} is one of {', '.join(metadata.KINDS)}"
            raise Refusal(StatusCode.INVALID_ARGUMENT, f"{expected}, but got {kind!r:.20}")
        model = self._cloud.models.get(encoder) or self._past.find(encoder, kind == "backlog")
        if not model and (table := opening.get(metadata.TABLE)):
            try:
                model = self._cloud.brought.admit(table, encoder)
            except EarmuffError as error:
                raise Refusal(StatusCode.INVALID_ARGUMENT, str(error)) from error
        if not model:
            raise Refusal(
                StatusCode.FAILED_PRECONDITION,
                f"the cloud has no classifier for encoder {encoder[:12]!r};"
                " start it with --model and the bundle that the device uses",
            )
        return Stream(name, model, credential, kind)

    async def _read(self, stream: Stream, context: ServicerContext) -> None:
        writer, paid_until = self._cloud.writer, 0.0
        try:
            while (data := await context.read()) is not grpc.aio.EOF and not stream.ended.done():
                self._take(stream, data)
                stream.heard_at = now = time.monotonic()
                paid_until = max(paid_until, now) + 1 / MAX_WINDOWS_PER_SECOND
                if paid_until - now > BURST_WINDOWS / MAX_WINDOWS_PER_SECOND:
                    await asyncio.sleep(TICK_SECONDS)
                while writer.waiting >= MAX_WAITING_MESSAGES:
                    await asyncio.sleep(5 * TICK_SECONDS)
            stream.end()
        except Refusal as refusal:
            stream.end(refusal)
        except Exception:
            log.exception("stream failed", device=stream.device)
            stream.end(Refusal(StatusCode.INTERNAL, "the cloud failed; see its log"))

    def _take(self, stream: Stream, data: bytes) -> None:
        try:
            window = Window.FromString(data)
            flags, recording, start_us = window.flags, window.recording, window.start_us
            if len(recording) != RECORDING_BYTES or flags > FLAG_LAST | FLAG_STALLED:
                raise EarmuffError(
                    f"expected a recording of {RECORDING_BYTES} bytes, and known flags"
                )
            scores = stream.classify(recording, window.index, window.code)
        except (DecodeError, EarmuffError) as error:
            raise Refusal(StatusCode.INVALID_ARGUMENT, f"bad window: {error}") from error
        stalled, writer = bool(flags & FLAG_STALLED), self._cloud.writer
        if stalled != stream.stalled:
            stream.stalled = stalled
            self._cloud.streams.changed(stream)
        if not stalled:
            if window.index >= MAX_INDEX or start_us not in START_RANGE_US:
                raise Refusal(
                    StatusCode.OUT_OF_RANGE,
                    f"bad window: expected an index under {MAX_INDEX} and a year from 1969 to 2199;"
                    " check the device's clock",
                )
            age = time.time() - start_us / 1e6 - WINDOW_SECONDS
            self._cloud.metrics.window_age.observe(max(age, 0))
            if scores or flags & FLAG_LAST:
                where = stream.device, recording.hex(), stream.model.bundle, window.index
                writer.windows.append(
                    ClassifiedWindow(*where, start_us, scores, flags == FLAG_LAST)
                )
        writer.stretches.add(stream, start_us)
        writer.received[stream] = stream.received = stream.received + 1
        writer.waiting += 1
