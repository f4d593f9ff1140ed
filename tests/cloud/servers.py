"""Real servers for the tests, each on a free loopback port."""

import getpass
import http.server
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import paho.mqtt.client as paho
from cloud_process import eventually


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, command, port, ready=None, stop_signal=signal.SIGTERM, **options) -> None:
        self.port, self._command, self._options = port, list(map(str, command)), options
        self._ready, self._stop_signal = ready or self._listens, stop_signal

    def __enter__(self):
        return self.start()

    def __exit__(self, *_) -> None:
        self.stop()

    def start(self):
        self.process = subprocess.Popen(self._command, **self._options)
        eventually(lambda: self.process.poll() is not None or self._ready())
        assert self.process.poll() is None, f"{self._command} did not start"
        return self

    def stop(self) -> None:
        self.process.send_signal(self._stop_signal)
        self.process.wait(60)

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def mosquitto(program: str, folder: Path, more: str = "allow_anonymous true") -> Server:
    port, config = free_port(), folder / "mosquitto.conf"
    config.write_text(f"user {getpass.getuser()}\nlistener {port} 127.0.0.1\n{more}\n")
    broker = Server([program, "-c", config], port)
    broker.url = f"mqtt://127.0.0.1:{port}"
    return broker


def nginx(program: str, folder: Path, port: int, servers: str) -> Server:
    """`port` is the one that the last of the servers listens on."""
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    scratch = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    config = folder / "nginx.conf"
    config.write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}\n"
        f"http {{ access_log off; {scratch}\n{servers}\n}}"
    )
    return Server([program, "-e", "stderr", "-c", config], port)


@contextmanager
def pgbouncer(program: str, postgres: "Postgres"):
    """It lends a connection for one transaction at a time, and wipes it after each."""
    with tempfile.TemporaryDirectory(prefix="earmuff-pgbouncer-") as folder:
        port, config = free_port(), Path(folder) / "pgbouncer.ini"
        config.write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=earmuff\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_reset_query_always = 1\n"
        )
        with Server([program, *["-u", "nobody"] * (os.geteuid() == 0), config], port) as pooler:
            yield pooler


class Postgres(Server):
    """`stop` is an immediate shutdown, after which it recovers as from a crash."""

    def __init__(self, initdb: str) -> None:
        # PostgreSQL will not run as root, and another user cannot enter pytest's folders.
        self._folder = tempfile.mkdtemp(prefix="earmuff-postgres-")
        as_user = []
        if os.geteuid() == 0:
            shutil.chown(self._folder, "nobody")
            # Popen's `user` would fork, and gRPC's fork handlers can abort the child.
            as_user = ["setpriv", "--reuid=nobody"]
        tools, port, data = Path(initdb).resolve().parent, free_port(), f"{self._folder}/data"
        self.tools = tools
        create = [initdb, data, "-U", "earmuff", "-A", "trust", "-E", "UTF8", "--locale=C", "-N"]
        subprocess.run([*as_user, *create], check=True, stdout=subprocess.DEVNULL, cwd=self._folder)
        probe = [tools / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port), "-U", "earmuff"]
        super().__init__(
            [*as_user, tools / "postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", ""],
            port,
            lambda: subprocess.run([*probe, "-d", "postgres"]).returncode == 0,
            signal.SIGQUIT,
            cwd=self._folder,
        )

    def __exit__(self, *_) -> None:
        self.stop()
        shutil.rmtree(self._folder)

    def new_database(self) -> str:
        import psycopg

        name, server = f"test_{os.urandom(4).hex()}", f"postgresql://earmuff@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


class Subscriber:
    """Collects (topic, payload) of everything on a broker."""

    def __init__(self, port: int) -> None:
        self.messages, subscribed = [], threading.Event()
        self.client = client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.on_connect = lambda *_: client.subscribe("#", 1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, m: self.messages.append((m.topic, m.payload.decode()))
        client.connect("127.0.0.1", port)
        client.loop_start()
        assert subscribed.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, *_) -> None:
        self.client.disconnect()
        self.client.loop_stop()

    def on(self, topic: str) -> list[str]:
        return [payload for where, payload in list(self.messages) if where == topic]


class Receiver(http.server.ThreadingHTTPServer):
    """A webhook. It answers `status` once `answering` is set, and keeps (headers, body).

    `answer` may decide instead: it takes the event, and gives a status, or that and headers.
    """

    request_queue_size = 256

    def __init__(self, answer=None) -> None:
        super().__init__(("127.0.0.1", 0), _Post)
        self.answer = answer or (lambda _: self.status)
        self.url = f"http://127.0.0.1:{self.server_port}/hook/secret-path"
        self.status, self.answering = 204, threading.Event()
        self.tried, self.taken = [], []
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def events(self) -> list[dict]:
        return [json.loads(body)["data"] for _, body in list(self.taken)]

    def __exit__(self, *_) -> None:
        self.answering.set()
        self.shutdown()
        self.server_close()


class _Post(http.server.BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        post = dict(self.headers), self.rfile.read(int(self.headers["Content-Length"]))
        self.server.tried.append(post)
        event = json.loads(post[1])["data"]
        answer = self.server.answer(event)
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        self.server.answering.wait()
        if status < 300:
            self.server.taken.append(post)
        with suppress(ConnectionError):
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()

    def log_message(self, *_) -> None:
        pass
