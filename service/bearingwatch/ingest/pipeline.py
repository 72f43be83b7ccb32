"""From snapshots and commands to stored results. Whatever is waiting makes a batch; no timer holds one back."""

import asyncio
import logging
import random
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from bearingwatch import limits
from bearingwatch.errors import BusyError, InternalError, UnavailableError
from bearingwatch.ingest import metrics
from bearingwatch.ingest.batch import AGAIN, CONFLICT, Batches, Outcome
from bearingwatch.monitor import engine
from bearingwatch.monitor.commands import Command
from bearingwatch.monitor.state import Reading, Update
from bearingwatch.store import Database, Shard
from bearingwatch.tasks import background, halving
from bearingwatch_model.devices import Device, is_out_of_memory
from bearingwatch_model.errors import BearingwatchError
from bearingwatch_model.vibration.snapshot import Snapshot

BATCH_SENSORS = 1000
# More samples than this take over 10 ms to measure, so the event loop is left free meanwhile.
THREAD_SAMPLES = 2**21
MOST_CONFLICTS = 30

log = logging.getLogger(__name__)


class _Request:
    """One caller's items, answered together."""

    __slots__ = ("done", "items", "left", "results")

    def __init__(self, items: Sequence[tuple[str, Snapshot | Command]]) -> None:
        self.items, self.left = items, len(items)
        self.results: list[Outcome | None] = [None] * len(items)
        self.done: asyncio.Future[None] = asyncio.get_running_loop().create_future()


@dataclass(slots=True)
class _Item:
    request: _Request
    index: int
    value: Reading | Command
    conflicts: int = 0


class _Lane:
    """What waits for one shard, in order for each sensor. A shard that is down holds up no other."""

    def __init__(self) -> None:
        self.waiting: dict[str, list[_Item]] = defaultdict(list)
        self.filled = asyncio.Event()

    def take(self) -> dict[str, list[_Item]]:
        """For each sensor, its next command or all its snapshots up to one."""
        taken = {}
        for name in list(self.waiting)[:BATCH_SENSORS]:
            items = self.waiting.pop(name)
            end = next((i for i, item in enumerate(items) if not isinstance(item.value, Reading)), len(items)) or 1
            taken[name] = items[:end]
            if end < len(items):
                self.waiting[name] = items[end:]
        return taken


class Pipeline:
    """Made by `running`."""

    def __init__(self, database: Database, device: Device, most_sensors: int) -> None:
        self.database, self._device = database, device
        self._batches = Batches(database, most_sensors)
        self._arrivals: list[_Request] = []
        self._arrived = asyncio.Event()
        self._lanes = {shard: _Lane() for shard in database.shards}
        self._depth = 0

    async def submit(self, items: Sequence[tuple[str, Snapshot | Command]]) -> list[Outcome]:
        """Return each item's verdict, update or refusal, once it is stored. A sensor's items keep their order."""
        if self._depth and self._depth + len(items) > limits.QUEUE_SNAPSHOTS:
            raise BusyError("the queue is full; send this again in a second")
        if not items:
            return []
        request = _Request(items)
        self._depth += len(items)
        self._arrivals.append(request)
        self._arrived.set()
        await request.done
        return request.results  # type: ignore[return-value]

    async def command(self, sensor: str, command: Command) -> Update:
        [result] = await self.submit([(sensor, command)])
        if isinstance(result, BearingwatchError):
            raise result
        assert isinstance(result, Update)
        return result

    async def _measure_forever(self) -> None:
        while await self._arrived.wait():
            self._arrived.clear()
            requests, self._arrivals = self._arrivals, []
            await self._measure(requests)
            metrics.QUEUE_DEPTH.set(self._depth)
            del requests

    async def _measure(self, requests: list[_Request]) -> None:
        snapshots = [value for request in requests for _, value in request.items if isinstance(value, Snapshot)]
        readings = iter(await halving(self._read, snapshots, _unexpected))
        for request in requests:
            for index, (name, given) in enumerate(request.items):
                value = next(readings) if isinstance(given, Snapshot) else given
                if isinstance(value, BearingwatchError):
                    self._answer(request, index, value)
                else:
                    lane = self._lanes[self.database.shard(name)]
                    lane.waiting[name].append(_Item(request, index, value))
                    lane.filled.set()

    async def _read(self, snapshots: Sequence[Snapshot]) -> Sequence[Reading | BearingwatchError]:
        if sum(snapshot.samples.size for snapshot in snapshots) > THREAD_SAMPLES:
            return await asyncio.to_thread(engine.read, snapshots, time.time(), self._device)
        return engine.read(snapshots, time.time(), self._device)

    async def _commit_forever(self, shard: Shard) -> None:
        lane = self._lanes[shard]
        while await lane.filled.wait():
            lane.filled.clear()
            while lane.waiting:
                await self._commit(shard, lane, lane.take())
            metrics.QUEUE_DEPTH.set(self._depth)

    async def _commit(self, shard: Shard, lane: _Lane, taken: dict[str, list[_Item]]) -> None:
        async def run(names: Sequence[str]) -> Sequence[object]:
            work = {name: [item.value for item in taken[name]] for name in names}
            try:
                outcomes = await self._batches.run(shard, work)
            except UnavailableError as error:
                # All that waits behind them would only wait for the same answer.
                self._refuse([item for items in lane.waiting.values() for item in items], error.with_traceback(None))
                lane.waiting.clear()
                return [error] * len(names)
            return [outcomes[name] for name in names]

        conflicts = 0
        for (name, items), outcome in zip(taken.items(), await halving(run, list(taken), _unexpected), strict=True):
            if isinstance(outcome, BearingwatchError):
                outcome = [outcome] * len(items)
            if isinstance(outcome, list):
                for item, result in zip(items, outcome, strict=True):
                    self._answer(item.request, item.index, result)
                continue
            items[0].conflicts += outcome is CONFLICT
            conflicts += outcome is not AGAIN
            if items[0].conflicts > MOST_CONFLICTS:
                self._refuse(items, BusyError(f"other replicas keep changing {name}; send this again"))
            else:
                lane.waiting[name][:0] = items
        if conflicts == len(taken):
            await asyncio.sleep(random.random() * 0.002)  # So that two replicas fall out of step.

    def _refuse(self, items: list[_Item], error: BearingwatchError) -> None:
        for item in items:
            self._answer(item.request, item.index, error)

    def _answer(self, request: _Request, index: int, result: Outcome) -> None:
        request.results[index] = result
        request.left -= 1
        self._depth -= 1
        if not request.left and not request.done.done():
            request.done.set_result(None)


def _unexpected(error: Exception) -> BearingwatchError:
    if is_out_of_memory(error):
        return UnavailableError("the device is out of memory; send this again")
    log.error("a batch of one failed", exc_info=error)
    return InternalError("the service failed on this request; its log says why")


@asynccontextmanager
async def running(database: Database, device: Device, most_sensors: int) -> AsyncIterator[Pipeline]:
    pipeline = Pipeline(database, device, most_sensors)
    async with background(pipeline._measure_forever(), *map(pipeline._commit_forever, database.shards)):
        yield pipeline
