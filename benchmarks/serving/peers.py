"""The peers. Each calls our own decoding, scoring and commit code, but checks no key and keeps no metrics of its own.

Run as `python -m benchmarks.serving.peers NAME`, with PEER_PORT, PEER_REDIS, PEER_WORKERS and PEER_WAIT_MS set.
"""

import asyncio
import base64
import gc
import itertools
import os
import sys
import time
from collections import defaultdict
from contextlib import AsyncExitStack, asynccontextmanager

import msgspec
import uvloop

PORT, WORKERS, WAIT_MS = (int(os.environ.get(f"PEER_{name}", 0)) for name in ("PORT", "WORKERS", "WAIT_MS"))
BATCH = int(os.environ.get("PEER_BATCH", 64))


class SharedWork:
    """What every server must do for a batch: measure, read the sensors, judge, commit durably."""

    async def open(self):
        from bearingwatch import store
        from bearingwatch.ingest.batch import Batches
        from bearingwatch.monitor import engine
        from bearingwatch.wire import encodings
        from bearingwatch_model.devices import choose_device

        self.wire, self._engine, self._device = encodings, engine, choose_device("auto")
        self._stack = AsyncExitStack()
        self._database = await self._stack.enter_async_context(store.connect(os.environ["PEER_REDIS"]))
        self._batches = Batches(self._database, 10**6)
        gc.freeze()
        gc.set_threshold(50_000, 20, 100)
        return self

    async def score(self, pairs):
        work, verdicts = defaultdict(list), {}
        readings = self._engine.read([snapshot for _, snapshot in pairs], time.time(), self._device)
        for (sensor, _), reading in zip(pairs, readings, strict=True):
            work[sensor].append(reading)
        while work:
            outcomes = await self._batches.run(self._database.home, work)
            verdicts |= {sensor: iter(outcome) for sensor, outcome in outcomes.items() if isinstance(outcome, list)}
            work = {sensor: items for sensor, items in work.items() if sensor not in verdicts}
        return [next(verdicts[sensor]) for sensor, _ in pairs]


class Blocking:
    def __init__(self):
        self._loop = uvloop.new_event_loop()
        self.work = self._loop.run_until_complete(SharedWork().open())

    def score(self, pairs):
        return self._loop.run_until_complete(self.work.score(pairs))


def plain_app():
    from fastapi import FastAPI, Request, Response

    work = SharedWork()

    @asynccontextmanager
    async def lifespan(_):
        await work.open()
        yield

    app = FastAPI(lifespan=lifespan)

    @app.post("/v1/sensors/{sensor}/snapshots")
    async def score(sensor: str, request: Request):
        snapshot = work.wire.from_raw(await request.body(), work.wire.from_query(request.scope["query_string"]))
        [verdict] = await work.score([(sensor, snapshot)])
        return Response(msgspec.json.encode(verdict), media_type="application/json")

    return app


def plain():
    import uvicorn

    options = {"factory": True, "workers": WORKERS, "log_level": "warning", "timeout_keep_alive": 75}
    uvicorn.run("benchmarks.serving.peers:plain_app", host="127.0.0.1", port=PORT, **options)


if sys.argv[1:2] == ["mosec"]:
    import mosec

    class MosecWorker(mosec.Worker):
        def __init__(self):
            super().__init__()
            self._blocking = Blocking()

        def deserialize(self, data):
            return self._blocking.work.wire.from_frame(data)

        def forward(self, requests):
            verdicts = iter(self._blocking.score([pair for pairs in requests for pair in pairs]))
            return [list(itertools.islice(verdicts, len(pairs))) for pairs in requests]

        def serialize(self, data):
            return msgspec.json.encode(data)


if sys.argv[1:2] == ["litserve"]:
    import litserve

    class LitWorker(litserve.LitAPI):
        def setup(self, device):
            self._blocking = Blocking()

        def decode_request(self, request):
            wire = self._blocking.work.wire
            samples = base64.b64decode(request["samples"])
            return request["sensor"], wire.from_raw(samples, wire.from_query(request["query"].encode()))

        def batch(self, inputs):
            return inputs

        def predict(self, pairs):
            return self._blocking.score(pairs)

        def encode_response(self, verdict):
            return msgspec.to_builtins(verdict)


def serve_mosec():
    server = mosec.Server()
    route = "/v1/snapshots"
    server.append_worker(MosecWorker, num=WORKERS, max_batch_size=BATCH, max_wait_time=WAIT_MS, route=route)
    server.run()


def serve_litserve():
    api = LitWorker(max_batch_size=BATCH, batch_timeout=WAIT_MS / 1000)
    server = litserve.LitServer(api, accelerator="cpu", workers_per_device=WORKERS, fast_queue=True, timeout=120)
    server.run(host="127.0.0.1", port=PORT, log_level="warning", generate_client_file=False)


async def bare():
    """The shared work alone, on frames that are made in place. Prints snapshots a second for each line of sizes."""
    from benchmarks.serving import fleet

    work = await SharedWork().open()
    print("ready", flush=True)
    for line in sys.stdin:
        seconds, share, sizes, per_batch = msgspec.json.decode(
            line, type=tuple[float, list[int], list[fleet.Size], int]
        )
        requests = fleet.Requests("frame", sizes, per_request=per_batch, share=share)
        done, busy_s, start = 0, 0.0, time.perf_counter()
        while time.perf_counter() - start < seconds:
            body, began = b"".join(requests.frame()), time.perf_counter()
            done += len(await work.score(work.wire.from_frame(body)))
            busy_s += time.perf_counter() - began
        print(done / busy_s, flush=True)


if __name__ == "__main__":
    {"plain": plain, "mosec": serve_mosec, "litserve": serve_litserve, "bare": lambda: asyncio.run(bare())}[
        sys.argv[1]
    ]()
