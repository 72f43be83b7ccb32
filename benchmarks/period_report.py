"""Time a month's report, and the export of all alarms, for a large fleet with a year of alarms.

The alarms are copies of a real one, with its diagnosis. Each sensor has sent one snapshot, so every one of them gets
a row among the unwatched, which makes the longest page.
"""

import asyncio
import random
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched
from tempfile import TemporaryDirectory

import click
import msgspec

from bearingwatch import store
from bearingwatch.client import Client
from bearingwatch.monitor.state import moment
from bearingwatch.offline.replay import Replay
from bearingwatch.runtime import supervisor
from bearingwatch.runtime.config import Config
from bearingwatch.wire.schemas import Action, Alarm
from bearingwatch.wire.settings import Settings
from bearingwatch_model.detector import load_model
from bearingwatch_model.recordings.simulator import GEOMETRY, SimulatedBearing
from bearingwatch_model.vibration.growth import DAY_S
from console import populate

CALLED_OUT = 0.1


def year_of_alarms(sensors: int, count: int) -> Iterator[Alarm]:
    replay = Replay("pump", load_model(), Settings(baseline=20, geometry=GEOMETRY))
    list(replay.judge(map(SimulatedBearing(0, samples=12_800, fault="outer", onset=25, growth=0).snapshot, range(40))))
    real, chance, now = replay.sensor.alarms["bearing"], random.Random(0), time.time()
    assert real.evidence and real.latest
    for number in range(count):
        began = now - chance.uniform(1, 365) * DAY_S
        first, last = moment(began), moment(min(now, began + chance.uniform(0, 20) * DAY_S))
        called = chance.random() < CALLED_OUT
        yield replace(
            real,
            id=f"{number:012x}",
            sensor=f"sensor-{chance.randrange(sensors)}",
            severity="warning" if called else "watch",
            status="resolved",
            since=first,
            raised_at=first,
            evidence=replace(real.evidence, timestamp=first),
            latest=replace(real.latest, timestamp=last),
            resolved=Action(last, "Ana"),
            resolution=chance.choice(["replaced", "serviced", "no_fault"]) if called else "recovered",
        )


async def store_alarms(url: str, alarms: Iterator[Alarm]) -> None:
    async with store.connect(url) as database:
        home = database.home
        for some in batched(alarms, 500, strict=False):
            await home.together(
                *(("SET", f"{home.prefix}alarm:{each.id}", msgspec.json.encode(each)) for each in some),
                *(("ZADD", f"{home.prefix}alarms", 0, each.id) for each in some),
            )


@click.command()
@click.option("--sensors", default=10_000)
@click.option("--alarms", default=50_000)
def main(sensors: int, alarms: int) -> None:
    with (
        TemporaryDirectory() as folder,
        supervisor.running(Config(data_dir=folder, port=0, quiet=True)) as service,
        Client(service.url, service.key) as client,
    ):
        populate(client, sensors)
        asyncio.run(store_alarms(f"unix://{folder}/redis.sock", year_of_alarms(sensors, alarms)))
        for name, fetch in [("report", client.report)] * 3 + [("export", client.export_alarms)]:
            start = time.perf_counter()
            size = len(fetch())
            click.echo(f"{name}: {time.perf_counter() - start:.1f} s, {size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
