"""Each way of sending, against the batch route's rate on the same default service: `python -m benchmarks.senders`.

The snapshots are 2 × 2,560. MQTT's wait at the broker, one to a message, so that no publisher takes a core.
"""

import statistics
import sys
import time
from collections import defaultdict
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import numpy as np
import uvloop
from benchmarks.serving import fleet, load
from benchmarks.serving.fleet import USUAL, Requests

from broker import Mosquitto
from harness import KEY, RedisServer, Service, cli, until

SENSORS, SNAPSHOTS, ROUNDS = 500, 8000, 3
_gains = (1 + number * 1e-6 for number in count())


def fresh():
    pool = fleet.snapshots(USUAL)
    return [replace(each := pool[n % len(pool)], samples=each.samples * next(_gains)) for n in range(SNAPSHOTS)]


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def batch_route(service):
    result = uvloop.run(load.run(service.options["port"], Requests("frame", (USUAL,), SENSORS, 100), 8, 3))
    return 100 * result.statuses[200] / result.seconds


def client(service):
    pairs = [(USUAL.sensor(number % SENSORS), each) for number, each in enumerate(fresh())]
    return SNAPSHOTS / seconds(lambda: list(service.client.send_many(pairs)))


def send(service, folder):
    """With its start-up."""
    np.save(run := folder / "run.npy", np.stack([each.samples for each in fresh()]))
    words = "send", run, "--sensor", USUAL.sensor(0), "--sample-rate", fleet.RATE_HZ, "--url", service.url
    return SNAPSHOTS / seconds(lambda: cli(*words, "--api-key", KEY))


def mqtt(service, broker):
    requests = Requests("frame", (USUAL,), SENSORS)
    with service.paused("mqtt"), broker.client() as publisher:
        for _ in range(SNAPSHOTS):
            frame = b"".join(requests.frame())
            sensor = frame.split(b'"')[3].decode()
            receipt = publisher.publish(f"bearingwatch/{sensor}/snapshots", frame, qos=1)
        until(receipt.is_published)
        before = service.client.sensor(sensor).snapshots

    def done():
        time.sleep(0.05)
        return service.client.sensor(sensor).snapshots == before + SNAPSHOTS // SENSORS

    return SNAPSHOTS / seconds(lambda: until(done))


def main(folder):
    fleet.KEY, rates = KEY, defaultdict(list)
    with (
        RedisServer(folder) as redis,
        Mosquitto(folder, max_queued_messages=SNAPSHOTS) as broker,
        Service(folder, redis_url=redis.url, mqtt_url=broker.url) as service,
    ):
        redis.client.config_set("auto-aof-rewrite-percentage", 0)
        fleet.create(redis.url, USUAL, SENSORS)
        for _ in range(ROUNDS):
            rates["batch route"].append(batch_route(service))
            rates["client"].append(client(service))
            rates["send"].append(send(service, folder))
            rates["MQTT"].append(mqtt(service, broker))
    for name, found in rates.items():
        print(f"{name}: {statistics.median(found):,.0f} snapshots/s")


if __name__ == "__main__":
    # Not in the system's temporary folder, which may be memory and would make syncing free.
    with TemporaryDirectory(dir=Path(__file__).parent) as temporary:
        main(Path(temporary))
