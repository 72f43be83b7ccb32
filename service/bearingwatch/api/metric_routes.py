"""Probes and `/metrics`. Sensors' gauges come from Redis, so they are right on every replica and go with their sensor.

They are written here and not by prometheus-client, which would hold the interpreter for a second on a large fleet.
"""

from collections.abc import Iterator
from itertools import product
from typing import get_args

from fastapi import APIRouter, Response
from prometheus_client import CollectorRegistry, generate_latest, multiprocess

from bearingwatch.api.context import Context, Given, needs
from bearingwatch.errors import UnavailableError, UnwritableError
from bearingwatch.monitor.state import Sensor
from bearingwatch.store import Database, private_server, queries
from bearingwatch.wire.schemas import Kind, Severity, State
from bearingwatch_model.vibration.growth import DAY_S

router = APIRouter(tags=["operations"])
GAUGES = {
    "sensor_info": "A sensor's names.",
    "sensor_state": "1 for the state that the sensor is in.",
    "sensor_alarm_level": "The sensor's worst open alarm: 0 for none or a watch, 1 for warning, 2 for danger.",
    "sensor_open_alarm": "1 for each alarm that is not resolved, with its sensor's names.",
    "sensor_streak": "Anomalies in a row.",
    "sensor_distance_ratio": "The last snapshot's distance from the centre over the radius; over 1 is an anomaly.",
    "sensor_rms_g": "The last snapshot's RMS acceleration in its loudest channel.",
    "sensor_velocity_meters_per_second": "The last snapshot's RMS velocity to 1,000 Hz, from 10 Hz or, if slow, 2 Hz.",
    "sensor_temperature_celsius": "The temperature that came with the last snapshot.",
    "sensor_weekly_growth_db": "How fast the bearing's level grows, in dB a week.",
    "sensor_time_to_danger_seconds": "The earliest and the latest that a rising trend reaches danger.",
    "sensor_last_heard_timestamp_seconds": "When the last new snapshot came.",
    "sensors": "Sensors in each state.",
    "open_alarms": "Alarms that are not resolved.",
    "adaptation_jobs": "Sensors that wait for a model.",
    "redis_up": "1 if Redis answered this scrape.",
    "redis_writable": "1 if Redis would take a write.",
    "redis_memory_ratio": "The fullest master's memory over its maxmemory, or over its machine's if it has none.",
    "redis_disk_ratio": "How full the private Redis's disk is; from 1 on it takes no writes.",
}
ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
# A watch is no call-out, and a rule that fires on any level over 0 must not page for one.
LEVELS = {"watch": 0, "warning": 1, "danger": 2}


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@router.get("/readyz")
async def ready(given: Given) -> dict[str, str]:
    """Redis would take a write too."""
    try:
        await given.database.check_writable()
    except UnwritableError:
        raise
    except UnavailableError:
        raise UnavailableError("Redis is not available") from None  # No key is needed here, so no address is told.
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, dependencies=[needs("read")])
async def scrape(given: Given) -> Response:
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    try:
        series = await _series(given.database) | await _room(given)
    except UnavailableError:
        series = {"redis_up": ["bearingwatch_redis_up 0\n"]}
    text = "".join(
        f"# HELP bearingwatch_{name} {GAUGES[name]}\n# TYPE bearingwatch_{name} gauge\n{''.join(lines)}"
        for name, lines in series.items()
    )
    return Response(generate_latest(registry) + text.encode(), media_type="text/plain; version=0.0.4; charset=utf-8")


async def _room(context: Context) -> dict[str, list[str]]:
    values = {"redis_writable": 1, "redis_memory_ratio": await context.database.memory_ratio()}
    try:
        await context.database.check_writable()
    except UnwritableError:
        values["redis_writable"] = 0
    if context.redis_folder:
        values["redis_disk_ratio"] = private_server.disk_ratio(context.redis_folder)
    return {name: [f"bearingwatch_{name} {value:.4g}\n"] for name, value in values.items()}


async def _series(database: Database) -> dict[str, list[str]]:
    series: dict[str, list[str]] = {name: [] for name in GAUGES}
    states = dict.fromkeys(get_args(State), 0)
    alarms = dict.fromkeys(product(get_args(Kind), get_args(Severity)), 0)
    async for page in queries.fleet(database):
        for sensor in page:
            states[sensor.state] += 1
            for alarm in sensor.alarms.values():
                alarms[alarm.kind, alarm.severity] += 1
            for name, labels, value in _gauges(sensor):
                series[name].append(f'bearingwatch_{name}{{sensor="{sensor.id}"{labels}}} {value}\n')
    for state, count in states.items():
        series["sensors"].append(f'bearingwatch_sensors{{state="{state}"}} {count}\n')
    for (kind, severity), count in alarms.items():
        series["open_alarms"].append(f'bearingwatch_open_alarms{{kind="{kind}",severity="{severity}"}} {count}\n')
    series["adaptation_jobs"].append(f"bearingwatch_adaptation_jobs {await queries.count(database, 'jobs')}\n")
    series["redis_up"].append("bearingwatch_redis_up 1\n")
    return series


def _gauges(sensor: Sensor) -> Iterator[tuple[str, str, object]]:
    settings, alarms = sensor.settings, sensor.alarms.values()
    names = _labels(name=settings.name, area=settings.area, machine=settings.machine)
    yield "sensor_info", names, 1
    yield "sensor_state", f',state="{sensor.state}"', 1
    yield "sensor_alarm_level", "", max((LEVELS[alarm.severity] for alarm in alarms), default=0)
    for alarm in alarms:
        # With the names here, an alert needs no join, which would fail while replicas disagree about a new name.
        facts = _labels(kind=alarm.kind, severity=alarm.severity, status=alarm.status)
        yield "sensor_open_alarm", names + facts + _labels(cause=alarm.cause, pattern=alarm.pattern), 1
    yield "sensor_streak", "", sensor.streak
    if sensor.last:
        last = sensor.last.verdict(sensor.id)
        if last.distance is not None:
            yield "sensor_distance_ratio", "", f"{last.distance:.5g}"
        yield "sensor_rms_g", "", f"{max(last.rms):.5g}"
        yield "sensor_velocity_meters_per_second", "", f"{last.velocity / 1000:.5g}"
        if last.temperature is not None:
            yield "sensor_temperature_celsius", "", f"{last.temperature:.5g}"
    if growth := sensor.growth:
        yield "sensor_weekly_growth_db", "", growth.db_per_week
        for bound, days in zip(("earliest", "latest"), growth.days_to_danger or (), strict=False):
            yield "sensor_time_to_danger_seconds", f',bound="{bound}"', round(days * DAY_S)
    if sensor.health.heard_at:
        yield "sensor_last_heard_timestamp_seconds", "", int(sensor.health.heard_at)


def _labels(**texts: str | None) -> str:
    return "".join(f',{label}="{text.translate(ESCAPES)}"' for label, text in texts.items() if text)
