"""The service's own counters, which every process of a replica adds to. Sensors' gauges are in `api`."""

import logging
from collections import Counter as Tally
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import get_args

from prometheus_client import Counter, Gauge, Histogram

from bearingwatch.wire.schemas import Event, EventName, Kind, Severity, State, Verdict

SNAPSHOTS = Counter("bearingwatch_snapshots", "Snapshots answered, by state, or duplicate or refused.", ["outcome"])
ALARM_EVENTS = Counter("bearingwatch_alarm_events", "Alarm events.", ["event", "kind", "severity"])
ADAPTATIONS = Counter("bearingwatch_adaptations", "Adaptations of a sensor, done or failed.", ["result"])
REQUESTS = Counter("bearingwatch_http_requests", "HTTP requests.", ["route", "status"])
LATENCY = Histogram(
    "bearingwatch_http_request_duration_seconds",
    "From a request's headers to its answer's.",
    ["route"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5),
)
BATCH = Histogram("bearingwatch_batch_size", "Snapshots committed together.", buckets=[2**n for n in range(13)])
QUEUE_DEPTH = Gauge("bearingwatch_queue_depth", "Snapshots and commands in the pipeline.", multiprocess_mode="livesum")
SUBSCRIBERS = Gauge("bearingwatch_subscribers", "Open alarm streams.", multiprocess_mode="livesum")

# A series that first appears at 1 shows no increase, so each begins at 0.
OUTCOMES = {outcome: SNAPSHOTS.labels(outcome) for outcome in (*get_args(State), "duplicate", "refused")}
_EVENTS = {labels: ALARM_EVENTS.labels(*labels) for labels in product(*map(get_args, (EventName, Kind, Severity)))}
ADAPTED, NOT_ADAPTED = ADAPTATIONS.labels("done"), ADAPTATIONS.labels("failed")

log = logging.getLogger("bearingwatch.alarms")


def count_request(route: str, status: int, took_s: float) -> None:
    requests, latency = _series(route, status)
    requests.inc()
    latency.observe(took_s)


@cache
def _series(route: str, status: int) -> tuple[Counter, Histogram]:
    return REQUESTS.labels(route, status), LATENCY.labels(route)


def count_batch(outcomes: Sequence[object]) -> None:
    tally = Tally("duplicate" if each.duplicate else each.state for each in outcomes if isinstance(each, Verdict))
    for outcome, count in tally.items():
        OUTCOMES[outcome].inc(count)
    if tally:
        BATCH.observe(tally.total())


def count_events(events: Sequence[Event]) -> None:
    for event in events:
        alarm = event.alarm
        _EVENTS[event.name, alarm.kind, alarm.severity].inc()
        facts = {"sensor": alarm.sensor, "alarm": alarm.id, "severity": alarm.severity}
        log.info("%s alarm %s", alarm.kind, event.name, extra=facts)
