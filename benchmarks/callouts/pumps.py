"""The pump stories as an analyst lives them: the fault's name, the days to danger, and what answers do."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import NamedTuple

from bearingwatch.monitor import commands
from bearingwatch.monitor.state import Reading, moment
from bearingwatch.notify.outbox import is_told
from bearingwatch.offline.replay import Replay
from bearingwatch.wire.schemas import Action, Alarm, Outcome
from bearingwatch.wire.settings import Settings
from bearingwatch_model.vibration.growth import DAY_S

from . import playing

# From the open `bearing` alarm and the number of answers so far, the answer to give now.
Answering = Callable[[Alarm, int], Outcome | None]


class Lived(NamedTuple):
    """Times are in days."""

    events: list[tuple[float, str, Alarm]]
    named: tuple[float, str] | None
    ranges: list[tuple[float, tuple[float, float] | None]]
    """The days to danger that were shown at each snapshot of a warning."""

    def first(self, *severities: str) -> float | None:
        days = (day for day, _, alarm in self.events if alarm.kind == "bearing" and alarm.severity in severities)
        return next(days, None)

    def told(self) -> list[str]:
        return [f"{alarm.pattern} on day {day:.1f}" for day, name, alarm in self.events if is_told(name, alarm)]

    def forecast(self) -> tuple[int, int, int]:
        """How often a range could have been shown, how often it was, and how often it held."""
        danger = self.first("danger")
        shown = [(day, span) for day, span in self.ranges if span]
        return (
            len(self.ranges),
            len(shown),
            sum(bool(danger) and low <= danger - day <= high for day, (low, high) in shown),
        )


def live(readings: Sequence[Reading], settings: Settings, answering: Answering = lambda *_: None) -> Lived:
    sensor, events, named, ranges, answers = Replay("pump", playing.starter(), settings), [], None, [], 0
    for reading in readings:
        list(sensor.judge_readings([copy(reading)]))
        day, growth = (reading.timestamp - playing.START) / DAY_S, sensor.sensor.growth
        if alarm := sensor.sensor.alarms.get("bearing"):
            diagnosis = (alarm.latest or alarm.evidence).diagnosis
            named = named or ((day, diagnosis.fault) if diagnosis and diagnosis.fault != "unclear" else None)
            ranges += [(day, growth and growth.days_to_danger)] * (alarm.severity == "warning")
            if outcome := answering(alarm, answers):
                sensor.command(commands.Resolve(alarm.id, outcome, Action(moment(sensor.now), "analyst")))
                answers += 1
        events += [(day, event.name, event.alarm) for event in sensor.events[len(events) :]]
    return Lived(events, named, ranges)


def story(name: str, readings: Sequence[Reading], settings: Settings) -> tuple[list[object], tuple[int, int, int]]:
    """A row of the table, and the forecast's counts."""
    lived, answered = live(readings, settings), ""
    if name == "pump-wear-cavitation":
        again = live(readings, settings, lambda alarm, answers: None if answers else "no_fault")
        days = [f"{day:.1f}" for day, event, alarm in again.events if (event, alarm.severity) == ("raised", "watch")]
        answered = f"no_fault: watches on days {', '.join(days)}; call-out on day {again.first(*playing.CALL_OUTS):.1f}"
    if name == "pump-spall":
        again = live(readings, settings, lambda alarm, _: "serviced" if alarm.severity == "warning" else None)
        calls = [f"{day:.1f}{' linked' * bool(a.previous)}" for day, event, a in again.events if event == "raised"]
        answered = f"serviced each time: calls on days {', '.join(calls)}; danger on day {again.first('danger'):.1f}"
    part = lived.named and f"{lived.named[1]} on day {lived.named[0]:.1f}"
    return [
        name,
        "; ".join(lived.told()),
        part,
        "{1} of {0} shown, {2} held".format(*lived.forecast()),
        answered,
    ], lived.forecast()
