"""A child of the supervisor, in one role. It prints one line, `READY` or why not, and ends when its parent does."""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import uvloop

from bearingwatch import store
from bearingwatch.errors import UnwritableError
from bearingwatch.runtime import logs
from bearingwatch.runtime.config import Config
from bearingwatch.runtime.supervisor import READY
from bearingwatch.store import Database
from bearingwatch.tasks import background
from bearingwatch_model.errors import BearingwatchError
lazy from bearingwatch.ingest import imports, learner, pipeline
lazy from bearingwatch.mqtt import broker
lazy from bearingwatch.mqtt.bridge import Bridge
lazy from bearingwatch.notify import targets, webhooks
lazy from bearingwatch.notify.delivery import Delivery
lazy from bearingwatch.runtime import devices, http_server
lazy from bearingwatch.store.event_readers import Reader
lazy from bearingwatch_model.detector import load_model
lazy from bearingwatch_model.devices import Device


def ready() -> None:
    gc.freeze()
    print(READY, flush=True)


@asynccontextmanager
async def _scoring(config: Config, database: Database) -> AsyncIterator[tuple[pipeline.Pipeline, Device]]:
    device = devices.working(config.device)
    async with pipeline.running(database, device, config.max_sensors) as running, background(devices.watch(device)):
        yield running, device


async def _api(config: Config, database: Database) -> None:
    async with _scoring(config, database) as (running, _):
        await http_server.serve(config, running, socket.socket(fileno=int(sys.argv[2])), ready)


async def _learner(config: Config, database: Database) -> None:
    model = load_model(Path(config.model) if config.model else None)
    async with _scoring(config, database) as (running, device), background(imports.finish_forever(running)):
        # The first use of `learner` imports torch, which is to be done before we are ready.
        learning = learner.learn_forever(running, model, device)
        ready()
        await learning


async def _mqtt(config: Config, database: Database) -> None:
    address = broker.configured(config.mqtt_url or "", config.mqtt_ca_file, config.mqtt_prefix, config.mqtt_client_id)
    async with _scoring(config, database) as (running, _):
        bridge = Bridge(address, running)
        await _register(bridge.reader)
        await _until_stopped(bridge.run_forever())


async def _notifier(config: Config, database: Database) -> None:
    url = config.public_url or config.url()
    deliveries: list[Delivery | webhooks.Feed] = [
        *(Delivery(database, target, url) for target in targets.configured(config.notify)),
        *(webhooks.Feed(database, hook, url) for hook in webhooks.configured(config.webhook, config.webhook_secret)),
    ]
    for delivery in deliveries:
        await _register(delivery.reader)
    await _until_stopped(*(delivery.run_forever() for delivery in deliveries))


async def _register(reader: Reader) -> None:
    with suppress(UnwritableError):  # Then no event is being written either, and it registers when it first leads.
        await reader.register()


async def _until_stopped(*work: Coroutine[Any, Any, None]) -> None:
    """Work that is cancelled gives up its lease, so the next process need not wait for that to run out."""
    stopped = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopped.set)
    async with background(*work):
        ready()
        await stopped.wait()
    os._exit(0)  # Without waiting for a thread that is stuck on a dead peer.


ROLES = {"api": _api, "learner": _learner, "mqtt": _mqtt, "notifier": _notifier}


async def _run(role: str, config: Config) -> None:
    assert config.redis_url
    async with store.connect(config.redis_url) as database:
        await database.check_rights()
        await database.mark_format()
        await ROLES[role](config, database)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    # What is imported lives for ever, and a request makes no cycles: collecting often would only stall scoring.
    gc.set_threshold(50_000, 20, 100)
    role, config = sys.argv[1], msgspec.json.decode(sys.stdin.buffer.readline(), type=Config)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    logs.set_up(role, config.quiet)
    try:
        uvloop.run(_run(role, config))
    except* (BearingwatchError, OSError) as errors:
        error: BaseException = errors
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        print(f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error, flush=True)
    except* Exception:
        logging.getLogger("bearingwatch").exception("the process failed")
    os._exit(1)


if __name__ == "__main__":
    main()
