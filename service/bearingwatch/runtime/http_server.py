"""One HTTP worker."""

import asyncio
import socket
import ssl
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

import uvicorn

from bearingwatch import limits
from bearingwatch.api import app
from bearingwatch.api.alarm_stream import AlarmStream
from bearingwatch.api.context import Context
from bearingwatch.api.keyring import Keyring
from bearingwatch.api.middleware import Middleware
from bearingwatch.ingest.pipeline import Pipeline
from bearingwatch.runtime import one_packet
from bearingwatch.runtime.config import Config
from bearingwatch.runtime.supervisor import BACKLOG
from bearingwatch.store import events
from bearingwatch.tasks import background
from bearingwatch_model.errors import InputError

DRAIN_S = 3
# libuv accepts one connection from each listening descriptor in a turn of the loop. Under load a turn is long, and with
# one descriptor new connections would wait in the kernel for seconds, where they get neither a verdict nor a 429.
ACCEPTS = 32


async def serve(config: Config, pipeline: Pipeline, listener: socket.socket, ready: Callable[[], None]) -> None:
    database, loop = pipeline.database, asyncio.get_running_loop()
    alarm_stream = AlarmStream(database, await events.newest(database), config.max_subscribers)
    keyring, folder = Keyring(database, config.api_key or ""), Path(config.data_dir) if config.private_redis else None
    context = Context(database, pipeline, keyring, alarm_stream, config.max_sensors, folder)

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            loop.call_soon_threadsafe(alarm_stream.close)
            super().handle_exit(sig, frame)

    options = uvicorn.Config(
        Middleware(app.create(context), context),
        http=one_packet.Protocol,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        backlog=BACKLOG,
        timeout_keep_alive=limits.IDLE_S,
        timeout_graceful_shutdown=DRAIN_S,
        ssl_certfile=config.tls_cert,
        ssl_keyfile=config.tls_key,
    )
    try:
        options.load()
    except ssl.SSLError:
        raise InputError("--tls-cert and --tls-key must be a PEM certificate and its key, with no password") from None
    server = Server(options)
    async with background(alarm_stream.read_forever(), _close_idle(server.server_state.connections)):
        ready()
        await server.serve([listener, *(listener.dup() for _ in range(ACCEPTS - 1))])


async def _close_idle(connections: set[Any]) -> None:
    """uvicorn times a connection only from an answer to the next byte, so not one that never completes a request."""
    while True:
        idle = {each: each.cycle for each in connections if not each.cycle or each.cycle.response_complete}
        await asyncio.sleep(limits.IDLE_S)
        for connection, last in idle.items():
            if connection in connections and connection.cycle is last:
                connection.shutdown()
