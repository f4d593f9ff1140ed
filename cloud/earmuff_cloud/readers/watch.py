"""The gRPC call that follows events."""

import asyncio
from typing import Any

from grpc import StatusCode
from grpc.aio import ServicerContext

from earmuff_cloud.access.checks import Refusal, admit_viewer, revoked
from earmuff_cloud.ingest.service import refusing
from earmuff_cloud.state import Cloud
from earmuff_cloud.store.events import Filter
from earmuff_protos.metadata import AUTHORIZATION
from earmuff_protos.v1.events_pb2 import DESCRIPTOR, Event, WatchRequest
from earmuff_protos.v1.events_pb2_grpc import EventsServicer

SERVICE = DESCRIPTOR.services_by_name["Events"].full_name


class Watch(EventsServicer):
    def __init__(self, cloud: Cloud, login: bool | None) -> None:
        self._cloud = cloud
        self._login = login

    async def Watch(self, request: WatchRequest, context: ServicerContext) -> None:
        feed, store = self._cloud.feed, self._cloud.store
        wanted = Filter(request.devices, request.labels)
        opening: dict[str, Any] = dict(context.invocation_metadata() or ())
        async with refusing(self._cloud, context):
            credential = await asyncio.to_thread(
                admit_viewer, store, opening.get(AUTHORIZATION), self._login
            )
            after = await asyncio.to_thread(store.revision)
            if request.HasField("after_revision"):
                after = min(after, request.after_revision)
            with feed.watcher():
                await context.send_initial_metadata(())
                async for changes in feed.follow(after, credential):
                    for event in filter(wanted.matches, changes.events):
                        fields = event._asdict()
                        del fields["open_until_us"]
                        await context.write(Event(**fields, ongoing=event.ongoing))
            if credential in feed.revoked:
                raise revoked()
            raise Refusal(StatusCode.UNAVAILABLE, "the cloud is stopping")
