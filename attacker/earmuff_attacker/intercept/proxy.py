"""A gRPC service that stands between a device and its cloud, passes all on, and records it."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # read once, when gRPC loads

import grpc

from earmuff.errors import EarmuffError
from earmuff_attacker.intercept.capture import CaptureWriter, new_capture
from earmuff_protos.address import Address, parse_address
from earmuff_protos.metadata import DEVICE, ENCODER
from earmuff_protos.transport import CHANNEL_OPTIONS, SERVER_OPTIONS, TLS_CHANNEL_OPTIONS

MOST_STREAMS = 64
_STREAM = "/earmuff.v1.Ingest/Stream"
_KEYS = ("authority.pem", "server-key.pem", "server.pem")


class _Relay(grpc.GenericRpcHandler):
    """Forwards every call as bytes. On the wire, any kind of call is a stream each way."""

    def __init__(
        self, connect: Callable[[], grpc.Channel], recorder: CaptureWriter, stop: threading.Event
    ) -> None:
        self._connect, self._recorder, self._stop = connect, recorder, stop
        self.failure: OSError | None = None

    def service(self, details: grpc.HandlerCallDetails) -> grpc.RpcMethodHandler:
        return grpc.stream_stream_rpc_method_handler(
            lambda requests, context: self._forward(details.method, requests, context)
        )

    def _forward(
        self, method: str, requests: Iterator[bytes], context: grpc.ServicerContext
    ) -> Iterator[bytes]:
        metadata = [pair for pair in context.invocation_metadata() if pair[0] != "user-agent"]
        overheard = self._overhear(requests, dict(metadata) if method == _STREAM else None)
        with self._connect() as channel:  # a shared one would back off from a restarted cloud
            call = channel.stream_stream(method)(overheard, metadata=metadata)
            if not context.add_callback(call.cancel):
                call.cancel()
            try:
                context.send_initial_metadata(call.initial_metadata() or ())
                yield from call
            except grpc.RpcError:
                context.set_code(call.code())
                context.set_details(call.details())
            context.set_trailing_metadata(call.trailing_metadata() or ())

    def _overhear(self, requests: Iterator[bytes], opening: dict | None) -> Iterator[bytes]:
        """The credential passes through, and is not recorded."""
        with suppress(grpc.RpcError):  # the device went away
            for data in requests:
                if opening is not None:
                    device = opening.get(DEVICE, b"").decode(errors="replace")
                    try:
                        self._recorder.record(device, opening.get(ENCODER, ""), data)
                    except OSError as error:
                        self.failure = error
                        self._stop.set()
                yield data


def run_proxy(
    listen: str, cloud: str, record: Path, keys: Path | None, on_start: Callable[[Address], None]
) -> int:
    """Serve until SIGINT or SIGTERM, and return how many messages were recorded.

    `keys` is the data folder of a cloud that uses TLS: only its operator can stand in for it.
    """
    here, there = _loopback(listen, "--listen"), _loopback(cloud, "--cloud")
    if here.port == there.port:
        raise EarmuffError("the proxy would forward to itself; give --listen another port")
    pool, stop = ThreadPoolExecutor(MOST_STREAMS), threading.Event()
    server = grpc.server(pool, options=SERVER_OPTIONS, maximum_concurrent_rpcs=MOST_STREAMS)
    identity = None
    if keys:
        authority, *pair = _read_keys(keys)
        identity = grpc.ssl_server_credentials([pair])
        trust = grpc.ssl_channel_credentials(authority)
        connect = partial(grpc.secure_channel, there.target, trust, TLS_CHANNEL_OPTIONS)
    else:
        connect = partial(grpc.insecure_channel, there.target, CHANNEL_OPTIONS)
    try:
        if identity:
            port = server.add_secure_port(str(here), identity)
        else:
            port = server.add_insecure_port(str(here))
    except RuntimeError as error:
        damaged = f", or the keys in {keys} are damaged" if keys else ""
        raise EarmuffError(
            f"cannot listen on {here}: it is in use{damaged}; give --listen another port"
        ) from error
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with new_capture(record) as recorder, pool:
        relay = _Relay(connect, recorder, stop)
        server.add_generic_rpc_handlers([relay])
        server.start()
        try:
            on_start(here._replace(port=port))
            stop.wait()
        finally:
            server.stop(None).wait()
    if relay.failure:
        raise EarmuffError(f"{record}: {relay.failure.strerror}; record to another disk")
    return recorder.messages


def _loopback(text: str, option: str) -> Address:
    try:
        address = parse_address(text)
    except ValueError as error:
        raise EarmuffError(f"{option}: {error}") from error
    if not address.is_loopback:
        raise EarmuffError(
            f"{option}: {address} is not loopback; the proxy is for testing your own device and"
            " cloud, so run all three on one machine"
        )
    return address


def _read_keys(data_dir: Path) -> list[bytes]:
    try:
        return [(data_dir / "tls" / name).read_bytes() for name in _KEYS]
    except OSError as error:
        raise EarmuffError(
            f"{error.filename}: {error.strerror}; give --keys the --data-dir of a cloud that has"
            " been started with TLS"
        ) from error
