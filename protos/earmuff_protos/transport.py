"""The gRPC settings that both ends of a stream must agree on."""

MAX_MESSAGE_BYTES = 32 * 1024
"""Room for the largest embedding that a bundle may have: 4096 float32s."""

ACK_SECONDS, CROWDED_ACK_SECONDS = 2.0, 8.0
"""The time between two acknowledgements, and the most that thousands of streams stretch it to."""

TLS_NAME = "cloud.earmuff.internal"
"""The name in every cloud's certificate.

A device trusts only its own cloud's authority, so the name has nothing left to prove, and a fixed
one lets the cloud change its address or stand behind a balancer.
"""

Options = tuple[tuple[str, int | str], ...]

_PINGS: Options = (
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    # Probing the bandwidth answers most windows with a ping, and windows need next to none.
    ("grpc.http2.bdp_probe", 0),
)

CHANNEL_OPTIONS: Options = (
    *_PINGS,
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    # Otherwise a new channel inherits the reconnection backoff of an old one.
    ("grpc.use_local_subchannel_pool", 1),
)

TLS_CHANNEL_OPTIONS: Options = (*CHANNEL_OPTIONS, ("grpc.ssl_target_name_override", TLS_NAME))

SERVER_OPTIONS: Options = (
    *_PINGS,
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.so_reuseport", 0),
    ("grpc.enable_channelz", 0),
)
