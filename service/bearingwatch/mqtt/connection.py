"""One connection to the broker, driven by the event loop.

A packet id means something only on the connection that it came by. So each connection has a paho client of its
own, which never reconnects, and a message can be acknowledged only through the connection that delivered it.
"""

import asyncio
import socket
import ssl
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from bearingwatch.errors import UnavailableError
from bearingwatch.mqtt.broker import Broker
from bearingwatch.tasks import background, repeat

KEEP_ALIVE_S = 30
# Past this the socket is left unread, and the broker keeps the rest.
INBOX_BYTES = 64_000_000
# What a message costs beside its payload, so that a flood of empty ones fills the inbox too.
MESSAGE_BYTES = 2000


class Connection:
    """Made by `connect`."""

    def __init__(self, client: Client, topics: str, subscribed: Callable[[], None]) -> None:
        self._client, self._topics, self._subscribed = client, topics, subscribed
        self._loop = asyncio.get_running_loop()
        self._inbox: deque[MQTTMessage] = deque()
        self._held_bytes = 0
        self._unconfirmed: set[int] = set()
        self._arrived, self._confirmed = asyncio.Event(), asyncio.Event()
        self._accepted: asyncio.Future[None] = self._loop.create_future()
        self._ended: asyncio.Future[str] = self._loop.create_future()
        connected = client.socket()
        assert isinstance(connected, socket.socket)
        # The broker sends no more until it has our acknowledgements, so they must not wait to fill a packet.
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket, self._descriptor = connected, connected.fileno()
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_message, client.on_publish = self._on_message, self._on_publish
        client.on_socket_close = lambda *_: self._end("the connection was lost")
        self._poll_socket()

    async def ended(self) -> str:
        """Wait for the connection's end, and return the reason."""
        return await asyncio.shield(self._ended)

    async def waiting(self) -> list[MQTTMessage]:
        """All the messages that are not yet acknowledged, oldest first, once there is one."""
        while not self._inbox:
            self._arrived.clear()
            await self._arrived.wait()
        return list(self._inbox)

    def acknowledge(self, count: int) -> None:
        """The oldest messages: MQTT wants acknowledgements in the order of arrival."""
        for _ in range(count):
            message = self._inbox.popleft()
            self._held_bytes -= len(message.payload) + MESSAGE_BYTES
            if not self._ended.done():
                self._client.ack(message.mid, message.qos)
        self._loop.call_soon(self._read)  # What TLS has decrypted already would wake nobody.

    async def publish(self, messages: Iterable[tuple[str, bytes]]) -> None:
        """Return when the broker has acknowledged them all."""
        self._unconfirmed.update(self._client.publish(topic, payload, qos=1).mid for topic, payload in messages)
        self._poll_socket()
        while self._unconfirmed:
            if self._ended.done():
                raise UnavailableError("the MQTT broker did not confirm some alarm events; they will be sent again")
            self._confirmed.clear()
            await self._confirmed.wait()

    def _on_connect(self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if reason.is_failure:
            self._end(f"it refused the connection: {reason}")
        else:
            self._client.subscribe(self._topics, qos=1)
            self._accepted.set_result(None)

    def _on_subscribe(self, _client: Client, _data: Any, _mid: int, granted: list[ReasonCode], _more: Any) -> None:
        if granted[0].value == 1:
            self._subscribed()
        else:
            self._end(f"it refused a subscription to {self._topics} at QoS 1")

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        self._inbox.append(message)
        self._held_bytes += len(message.payload) + MESSAGE_BYTES
        self._arrived.set()

    def _on_publish(self, _client: Client, _data: Any, mid: int, *_: Any) -> None:
        self._unconfirmed.discard(mid)
        self._confirmed.set()

    def _read(self) -> None:
        if not self._ended.done() and self._held_bytes < INBOX_BYTES:
            self._client.loop_read()
            if isinstance(self._socket, ssl.SSLSocket) and not self._ended.done() and self._socket.pending():
                self._loop.call_soon(self._read)
        self._poll_socket()

    def _write(self) -> None:
        self._client.loop_write()
        self._poll_socket()

    async def _keep_alive(self) -> None:
        self._client.loop_misc()
        self._poll_socket()

    def _poll_socket(self) -> None:
        if self._ended.done():
            return
        try:
            if self._held_bytes < INBOX_BYTES:
                self._loop.add_reader(self._descriptor, self._read)
            else:
                self._loop.remove_reader(self._descriptor)
            if self._client.want_write():
                self._loop.add_writer(self._descriptor, self._write)
            else:
                self._loop.remove_writer(self._descriptor)
        except RuntimeError:  # uvloop gives up a socket that is reset, even if paho has yet to read as far as that.
            self._end("the connection was lost")

    def _end(self, reason: str) -> None:
        if not self._ended.done():
            self._ended.set_result(reason)
            self._confirmed.set()
            self._loop.remove_reader(self._descriptor)
            self._loop.remove_writer(self._descriptor)

    def _close(self) -> None:
        self._end("it was closed")
        self._client.disconnect()
        self._socket.close()
        # The client and this refer to each other, and cycles are seldom collected.
        self._inbox.clear()


@asynccontextmanager
async def connect(broker: Broker, subscribed: Callable[[], None]) -> AsyncIterator[Connection]:
    """Resume our session, and enter once the broker accepts it. Raises `OSError` if it does not."""
    client = Client(
        CallbackAPIVersion.VERSION2, broker.client_id, clean_session=False, reconnect_on_failure=False, manual_ack=True
    )
    if broker.user is not None:
        client.username_pw_set(broker.user, broker.password)
    if broker.tls:
        client.tls_set_context(broker.tls)
    await asyncio.to_thread(client.connect, broker.host, broker.port, KEEP_ALIVE_S)
    if client.socket() is None:
        raise ConnectionError("the connection was lost")
    connection = Connection(client, broker.topic("+", "snapshots"), subscribed)
    try:
        async with background(repeat(connection._keep_alive, 1.0)):
            outcomes: list[asyncio.Future[Any]] = [connection._accepted, connection._ended]
            await asyncio.wait(outcomes, return_when=asyncio.FIRST_COMPLETED)
            if connection._accepted.done():
                yield connection
        if not connection._accepted.done():
            raise ConnectionError(await connection.ended())
    finally:
        connection._close()
