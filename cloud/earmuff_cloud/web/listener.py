"""Takes TLS and plain text on one port.

So a proxy on the same machine goes on working when a login turns TLS on, and any other client that
speaks plain text can be told what is wrong.
"""

import asyncio
import socket
import ssl
from contextlib import suppress

from aiohttp import web

_TLS_HANDSHAKE = b"\x16"
_FIRST_BYTE_SECONDS = 60


async def accept(bound: socket.socket, server: web.Server, context: ssl.SSLContext | None) -> None:
    """Runs until it is cancelled."""
    loop = asyncio.get_running_loop()
    bound.setblocking(False)
    async with asyncio.TaskGroup() as group:
        while True:
            try:
                connection, _ = await loop.sock_accept(bound)
            except OSError:  # as when no descriptor is free
                await asyncio.sleep(0.1)
            else:
                group.create_task(_hand_over(connection, server, context))


async def _hand_over(
    connection: socket.socket, server: web.Server, context: ssl.SSLContext | None
) -> None:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    with connection, suppress(OSError):  # time-outs and failed handshakes too
        loop.add_reader(connection, readable.set)
        try:
            async with asyncio.timeout(_FIRST_BYTE_SECONDS):
                await readable.wait()
        finally:
            loop.remove_reader(connection)
        secure = connection.recv(1, socket.MSG_PEEK) == _TLS_HANDSHAKE
        await loop.connect_accepted_socket(
            server, connection.dup(), ssl=context if secure else None
        )
