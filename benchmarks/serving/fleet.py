"""Monitored sensors in a durable Redis, and requests for them that never repeat."""

import asyncio
import base64
import itertools
import json
from collections import Counter
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from bearingwatch import store
from bearingwatch.ingest.batch import Batches
from bearingwatch.monitor.engine import install
from bearingwatch.offline import training
from bearingwatch.store import queries
from bearingwatch.wire import frames
from bearingwatch_model import detector
from bearingwatch_model.devices import CPU
from bearingwatch_model.recordings.simulator import SimulatedBearing

KEY = "benchmark"
RATE_HZ = 25600
SENSORS, BASELINE = 1000, 100
# A sensor gets these in turn. The same one again and again would be a frozen channel, which is not scored.
KINDS = 21
_visits = Counter()
_serials = itertools.count(int(np.random.default_rng().integers(10**8)))


class Size(NamedTuple):
    channels: int
    samples: int

    def __str__(self):
        return f"{self.channels} × {self.samples:,}"

    def sensor(self, number):
        return f"s{self.samples}-{number:05}"


SMALL, USUAL, LARGE, HUGE = SIZES = Size(1, 1024), Size(2, 2560), Size(2, 32768), Size(3, 100_000)
MIXTURE = (SMALL,) * 40 + (USUAL,) * 50 + (LARGE,) * 9 + (HUGE,)


@cache
def snapshots(size, count=KINDS, first=300):
    bearing = SimulatedBearing(0, rate_hz=RATE_HZ, samples=size.samples, channels=size.channels)
    return [replace(bearing.snapshot(first + index), rpm=None) for index in range(count)]


def baseline(size):
    return snapshots.__wrapped__(size, BASELINE, 1000)


def create(url, size, count=SENSORS):
    """Each sensor gets a stored model of its own, so none is shared in any cache."""
    healthy = training.healthy(baseline(size), BASELINE, CPU)
    model = training.with_target(detector.load_model(), healthy, detector.Trainer())

    async def run():
        async with store.connect(url) as database:
            command, batches = install(model), Batches(database, 10**6)
            for start in range(0, count, 500):
                names = map(size.sensor, range(start, min(count, start + 500)))
                await batches.run(database.home, {name: [command] for name in names})

    asyncio.run(run())


async def stored(url):
    """How many snapshots the fleet has taken. Duplicates do not count."""
    async with store.connect(url) as database:
        return sum([sensor.taken async for page in queries.fleet(database) for sensor in page])


@cache
def _record(size, kind):
    """A frame's record for a sensor, as the parts before and after the sensor's number and the first two samples."""
    record = frames.to_frame([(size.sensor(99999), snapshots(size)[kind])])[len(frames.MAGIC) :]
    samples = snapshots(size)[kind].samples.tobytes()
    return *record[: -len(samples)].split(b"99999"), samples[8:]


class Requests:
    """Makes each request as parts to write. ASCII digits are tiny float32 numbers, so a serial begins the samples."""

    def __init__(self, form, sizes, sensors=SENSORS, per_request=1, share=(0, 1)):
        """`share` gives one of several processes its own part of the sensors, as its number and their count."""
        self.per_request, self._form = per_request, getattr(self, f"_{form}")
        random = np.random.default_rng(0)
        numbers = random.permutation(sensors)[share[0] :: share[1]].tolist()
        self._turns = zip(itertools.cycle([sizes[i] for i in random.permutation(len(sizes))]), itertools.cycle(numbers))

    def __call__(self):
        path, media_type, body = self._form()
        head = b"POST %s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Type: application/%s\r\n"
        return [(head + b"Content-Length: %d\r\n\r\n") % (path, KEY.encode(), media_type, sum(map(len, body))), *body]

    def frame(self):
        parts = [frames.MAGIC]
        for _ in range(self.per_request):
            size, number, kind, serial = self._next()
            before, after, samples = _record(size, kind)
            parts += b"%s%05d%s%s" % (before, number, after, serial), samples
        return parts

    def _next(self):
        _visits[turn := next(self._turns)] += 1
        return *turn, _visits[turn] % KINDS, b"%08d" % (next(_serials) % 10**8)

    def _binary(self):
        size, number, kind, serial = self._next()
        path = f"/v1/sensors/{size.sensor(number)}/snapshots?sample_rate={RATE_HZ}&channels={size.channels}"
        return path.encode(), b"octet-stream", [serial, _record(size, kind)[2]]

    def _json(self):
        size, number, kind, serial = self._next()
        start = b'{"sample_rate":%d,"samples":[[0.%s,0.%s' % (RATE_HZ, serial[:4], serial[4:])
        return f"/v1/sensors/{size.sensor(number)}/snapshots".encode(), b"json", [start, _json_rest(size, kind)]

    def _frame(self):
        return b"/v1/snapshots", b"octet-stream", self.frame()

    def _base64(self):
        size, number, kind, serial = self._next()
        fields = f'"sensor":"{size.sensor(number)}","query":"sample_rate={RATE_HZ}&channels={size.channels}"'
        start = b'{%s,"samples":"%s' % (fields.encode(), base64.b64encode(serial + bytes(4)))
        return b"/predict", b"json", [start, _base64_rest(size, kind)]


@cache
def _json_rest(size, kind):
    """Four decimals, which is finer than a 16-bit sensor's steps."""
    channels = snapshots(size)[kind].samples.astype(float).round(4).tolist()
    channels[0] = channels[0][2:]
    return b"," + json.dumps(channels, separators=(",", ":")).encode()[2:] + b"}"


@cache
def _base64_rest(size, kind):
    return base64.b64encode(snapshots(size)[kind].samples.tobytes()[12:]) + b'"}'
