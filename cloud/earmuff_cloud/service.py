"""Starts a cloud, and stops it gracefully on SIGINT or SIGTERM."""

import asyncio
import gc
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import grpc
import structlog
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from earmuff.errors import EarmuffError
from earmuff_cloud import ports
from earmuff_cloud.access.certificates import Identity, server_identity
from earmuff_cloud.access.checks import Refusal
from earmuff_cloud.alerts.receivers import alert_jobs
from earmuff_cloud.event_loop import EventLoop, prepare_process
from earmuff_cloud.ingest import service as ingest
from earmuff_cloud.ingest.models import PastModels, load_models
from earmuff_cloud.readers import watch
from earmuff_cloud.retention import retain
from earmuff_cloud.settings import DEFAULT_HTTP, Settings
from earmuff_cloud.state import Cloud
from earmuff_cloud.store import credentials
from earmuff_cloud.store.database import Store, open_store
from earmuff_cloud.web.requests import Setup
from earmuff_cloud.web.server import start_web
from earmuff_protos.address import Address
from earmuff_protos.transport import SERVER_OPTIONS
from earmuff_protos.v1.events_pb2_grpc import add_EventsServicer_to_server

GRACE_SECONDS = 3
READER_THREADS = 6

log = structlog.get_logger()


class Started(NamedTuple):
    listen: str
    http: str
    tls: bool
    login: bool
    store: str
    models: list[str]


def run_cloud(settings: Settings, on_start: Callable[[Started], None]) -> None:
    if settings.tls is False and not settings.listen.is_loopback:
        raise EarmuffError(
            f"plain text is for loopback only, and {settings.listen} is not; leave out --no-tls"
        )
    if settings.retention_days is not None and not settings.retention_days > 0:
        raise EarmuffError("--retention-days is a number over 0; leave it out to keep all events")
    if settings.login is False and _exposed(settings):
        raise EarmuffError("only a plain dashboard on loopback can be open; leave out --no-login")
    prepare_process()
    with asyncio.Runner(loop_factory=EventLoop) as runner:
        runner.run(_serve(settings, on_start))


async def _serve(settings: Settings, on_start: Callable[[Started], None]) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    loop.set_default_executor(ThreadPoolExecutor(READER_THREADS))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stop.set))
    ports.bind(settings.listen, "--listen").close()  # gRPC does not say why it cannot bind
    http = settings.http or DEFAULT_HTTP
    with ports.bind_http(settings.http) as web_socket:
        models = load_models(settings.models)
        store = open_store(settings.data_dir, settings.database)
        cloud = Cloud(store, models, settings.max_streams)
        jobs = alert_jobs(cloud, settings)
        tls = _needs_tls(settings, store)
        viewers = settings.login is None and credentials.any_enrolled(store, "viewer")
        login = settings.login or viewers or _exposed(settings)
        cloud.login = login or settings.login
        hosts = [settings.listen.host, http.host, *settings.host_names]
        identity = server_identity(settings.data_dir, hosts) if tls or login else None
        if path := settings.web_certificate:
            web_identity: Identity | None = Identity(path, path)
        else:
            web_identity = identity if login else None
        past = PastModels(settings.data_dir, models.values())
        server, status, port = _grpc_server(cloud, past, settings.listen, identity if tls else None)
        http = http._replace(port=web_socket.getsockname()[1])
        listen = str(settings.listen._replace(port=port))
        setup = Setup(listen, tls, settings.host_names)
        stop_web = await start_web(cloud, setup, web_socket, web_identity)
        await server.start()
        writer = asyncio.create_task(cloud.writer.run())
        tasks: list[asyncio.Task[object]] = [asyncio.create_task(job()) for job in jobs]
        tasks.append(asyncio.create_task(_report_health(cloud, status)))
        if settings.retention_days:
            tasks.append(asyncio.create_task(retain(store, settings.retention_days)))
        gc.freeze()
        names = [model.name for model in models.values()]
        url = f"{'https' if login else 'http'}://{http}"
        on_start(Started(listen, url, tls, login, store.name, names))

        tasks.append(asyncio.create_task(stop.wait()))
        done, _ = await asyncio.wait([writer, *tasks], return_when=asyncio.FIRST_COMPLETED)
        log.info("stopping")
        await status.enter_graceful_shutdown()
        for task in tasks:
            task.cancel()
        cloud.feed.close()
        for stream in cloud.streams:
            stream.end(Refusal(grpc.StatusCode.UNAVAILABLE, "the cloud is stopping"))
        ended = asyncio.wait(tasks, timeout=GRACE_SECONDS)
        await asyncio.gather(server.stop(GRACE_SECONDS), stop_web(), ended)
        cloud.writer.stop()
        await asyncio.wait([writer], timeout=GRACE_SECONDS)
        store.close()
        for task in done:
            task.result()


def _exposed(settings: Settings) -> bool:
    return not (settings.http or DEFAULT_HTTP).is_loopback or settings.web_certificate is not None


def _needs_tls(settings: Settings, store: Store) -> bool:
    if settings.tls is not None:
        return settings.tls
    return credentials.any_enrolled(store, "device") or not settings.listen.is_loopback


def _grpc_server(
    cloud: Cloud, past: PastModels, address: Address, identity: Identity | None
) -> tuple[grpc.aio.Server, health.aio.HealthServicer, int]:
    # A whole fleet reconnects at once when a replica dies; by default gRPC sheds all past 1000.
    backlog = [(f"grpc.server.max_pending_requests{end}", 20_000) for end in ("", "_hard_limit")]
    server = grpc.aio.server(options=[*SERVER_OPTIONS, *backlog])
    status, tls = health.aio.HealthServicer(), identity is not None
    server.add_generic_rpc_handlers([ingest.Ingest(cloud, past, tls).handler()])
    add_EventsServicer_to_server(watch.Watch(cloud, login=tls or cloud.login), server)
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    services = [ingest.SERVICE, watch.SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME]
    reflection.enable_server_reflection(services, server)
    try:
        if identity is None:
            return server, status, server.add_insecure_port(str(address))
        keys = grpc.ssl_server_credentials([tuple(path.read_bytes() for path in identity)])
        return server, status, server.add_secure_port(str(address), keys)
    except RuntimeError as error:
        raise ports.in_use(address, "--listen") from error


async def _report_health(cloud: Cloud, status: health.aio.HealthServicer) -> None:
    answers = health_pb2.HealthCheckResponse
    while True:
        serving = cloud.writer.healthy
        for service in ("", ingest.SERVICE, watch.SERVICE):
            await status.set(service, answers.SERVING if serving else answers.NOT_SERVING)
        while cloud.writer.healthy == serving:
            await asyncio.sleep(0.5)
