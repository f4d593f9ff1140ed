"""Talks to a cloud as a device or a script would, with codes chosen by the test."""

import base64
import json
import os
import queue
import ssl
import time
import urllib.error
import urllib.request
from datetime import datetime

import grpc

from earmuff_protos.metadata import ACCEPTED, stream_metadata
from earmuff_protos.transport import CHANNEL_OPTIONS, TLS_CHANNEL_OPTIONS
from earmuff_protos.v1.ingest_pb2 import FLAG_LAST, Ack, Window

CODES = {".": 0, "l": 1, "h": 2}
"""The tone bundle's other, low and high."""
START = 1_700_000_000


def spans(events):
    """(label, start, end) of stored events, in seconds from START."""

    def seconds(text):
        return datetime.fromisoformat(text).timestamp() - START

    return [(e["label"], seconds(e["start"]), seconds(e["end"])) for e in events]


def windows(heard, start=None, last=True) -> list[Window]:
    """One new recording, from a string such as "..ll.h" or from codes as bytes."""
    recording, start_us = os.urandom(16), round((time.time() if start is None else start) * 1e6)
    return [
        Window(
            recording=recording,
            index=index,
            start_us=start_us + 500_000 * index,
            flags=FLAG_LAST if last and index == len(heard) - 1 else 0,
            code=code if isinstance(code, bytes) else bytes([CODES[code]]),
        )
        for index, code in enumerate(heard)
    ]


def channel(address: str, authority: bytes | None = None) -> grpc.Channel:
    if authority is None:
        return grpc.insecure_channel(address, CHANNEL_OPTIONS)
    return grpc.secure_channel(
        address, grpc.ssl_channel_credentials(authority), TLS_CHANNEL_OPTIONS
    )


class Link:
    """One stream. Leaving the block cuts it off without a goodbye."""

    def __init__(self, address, bundle, name, credential=None, authority=None, kind=None) -> None:
        self._channel, self._outbox = channel(address, authority), queue.SimpleQueue()
        encoder = bundle if isinstance(bundle, str) else bundle.encoder_hash
        self.replies = self._channel.stream_stream("/earmuff.v1.Ingest/Stream")(
            iter(self._outbox.get, None),
            metadata=stream_metadata(name, encoder, credential, kind),
            timeout=300,
        )
        self.sent = self.acknowledged = 0

    def __enter__(self):
        return self

    def __exit__(self, *_) -> None:
        self.replies.cancel()
        self._outbox.put(None)
        self._channel.close()

    def accepted(self) -> bool:
        return ACCEPTED in dict(self.replies.initial_metadata())

    def send(self, messages):
        for message in messages:
            self._outbox.put(message if isinstance(message, bytes) else message.SerializeToString())
            self.sent += 1
        return self

    def wait(self) -> None:
        """Until the cloud has acknowledged all that was sent."""
        while self.acknowledged < self.sent:
            self.acknowledged = Ack.FromString(next(self.replies)).count

    def finish(self) -> tuple[grpc.StatusCode, str]:
        self._outbox.put(None)
        try:
            for reply in self.replies:
                self.acknowledged = Ack.FromString(reply).count
        except grpc.RpcError as error:
            return error.code(), error.details()
        assert self.acknowledged == self.sent
        return grpc.StatusCode.OK, ""


def attempt(address, bundle, name, messages=(), **secrets) -> tuple[grpc.StatusCode, str]:
    with Link(address, bundle, name, **secrets) as link:
        return link.send(messages).finish()


def replay(cloud, bundle, name, messages) -> None:
    assert attempt(cloud.address, bundle, name, messages) == (grpc.StatusCode.OK, "")


def fetch(cloud, path, body=None, password=None, url=None, **headers):
    """The response, whatever its status. A `body` makes it a PUT."""
    url = url or cloud.url
    context = None
    if url.startswith("https"):
        context = ssl.create_default_context(cafile=cloud.data_dir / "tls/authority.pem")
        context.verify_flags |= ssl.VERIFY_X509_STRICT
    if password:
        headers["Authorization"] = "Basic " + base64.b64encode(f"me:{password}".encode()).decode()
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    request = urllib.request.Request(url + path, data, headers, method="PUT" if data else "GET")
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    )
    try:
        return opener.open(request, timeout=60)
    except urllib.error.HTTPError as error:
        return error


def api(cloud, path, body=None, **options):
    with fetch(cloud, f"/api/{path}", body, **options) as response:
        assert response.status == 200, response.read()
        return json.load(response)


def events_of(cloud, device):
    """Oldest first. The API is quicker to ask than the command."""
    return api(cloud, f"events?device={device}&limit=1000")["events"][::-1]


def state_of(cloud, name, **options):
    found = api(cloud, "devices", **options)["devices"]
    return {device["name"]: device["state"] for device in found}.get(name)
