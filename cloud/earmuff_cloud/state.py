"""What the parts of one running cloud share."""

import secrets
from collections.abc import Callable

from earmuff_cloud.ingest.models import Model
from earmuff_cloud.ingest.streams import Streams
from earmuff_cloud.ingest.tables import BroughtModels
from earmuff_cloud.ingest.writer import Writer
from earmuff_cloud.metrics import Metrics
from earmuff_cloud.readers.change_feed import ChangeFeed
from earmuff_cloud.store.database import Store


class Cloud:
    def __init__(self, store: Store, models: dict[str, Model], max_streams: int) -> None:
        self.replica = secrets.token_hex(8)
        self.store = store
        self.models = models
        self.brought = BroughtModels()
        self.metrics = Metrics()
        self.streams = Streams(max_streams)
        self.feed = ChangeFeed(store)
        self.writer = Writer(store, self.streams, self.feed, self.metrics, self.replica)
        self.failures: dict[str, Callable[[], str | None]] = {}
        """By receiver of alerts, why it fails now."""
        self.login: bool | None = None
        """Whether reading events needs a password. None: as soon as there is a viewer."""
        self.metrics.streams.set_function(lambda: len(self.streams))
