"""A period's report as one HTML file for printing, with no script and nothing to fetch."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from importlib.metadata import version
from importlib.resources import files
from statistics import median

lazy import jinja2

from bearingwatch.monitor.clock import RECORDING_SPACING_S
from bearingwatch.monitor.state import HOUR_S
from bearingwatch.offline.timeline import Timeline
from bearingwatch.web.period import CONDITIONS, Period, Stretch
from bearingwatch.wire.schemas import Alarm, Cause
from bearingwatch_model.vibration.growth import DAY_S

CAUSES: dict[Cause | None, str] = {
    None: "too few snapshots to judge",
    "silent": "no snapshots",
    "flat": "flat signal",
    "stuck": "repeated samples",
    "garbage": "garbage samples",
    "refused": "snapshots refused",
    "stopped": "long standstill",
    "adaptation": "no model",
    "learning": "baseline unfinished",
}


def page(period: Period, zone: tzinfo | None = UTC, note: str | None = None) -> str:
    """Times are shown in `zone`. `note` says where the data came from."""
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {
        "time": lambda seconds: f"{datetime.fromtimestamp(seconds, zone):%Y-%m-%d %H:%M}",
        "span": span,
        "seen": _seen,
        "count": "{:,}".format,
    }
    template = environment.from_string((files("bearingwatch.web") / "period.html").read_text(encoding="utf-8"))
    calls, areas, unwatched = sorted(period.calls, key=lambda call: call.at), period.areas(), period.unwatched()
    bearings = [call for call in calls if call.alarm.kind == "bearing"]
    confirmed = [call.ran_s for call in bearings if call.is_confirmed()]
    standing = [call.ran_s for call in bearings if not call.alarm.resolved]
    sensor_s = len(period.members) * (period.until - period.since)
    return template.render(
        period=period,
        note=note,
        made=datetime.now(zone),
        version=version("bearingwatch"),
        conditions=CONDITIONS,
        causes=CAUSES,
        areas=areas,
        fleet=sum(areas.values(), Counter[str]()),
        calls=calls,
        earlier=sorted(period.earlier, key=lambda call: call.at),
        outcomes=Counter(call.alarm.resolution for call in calls),
        confirmed=_spread(confirmed),
        standing=_spread(standing),
        unwatched=unwatched,
        unwatched_share=sum(each.seconds for each in unwatched) / sensor_s if sensor_s else 0.0,
    )


def replayed(timelines: Sequence[Timeline]) -> Period:
    """From the first snapshot of any sensor to the last."""
    period = Period(min(each.first for each in timelines), max(each.last for each in timelines))
    for each in timelines:
        period.add_sensor(each.sensor, each.last)
        for start, end in each.silences:
            period.add_stretch(each.sensor.id, Stretch(start, end, "silent"))
        for alarm in each.alarms:
            period.add_alarm(alarm)
    return period


def replay_note(timelines: Sequence[Timeline], failed: Sequence[str]) -> str:
    note = "A replay of recordings: nobody answered these alarms."
    if undated := sum(not each.dated for each in timelines):
        note += (
            f" Recordings with no times ({undated:,}) are shown as ending now, with their snapshots the sensor's"
            f" interval apart, or else {span(RECORDING_SPACING_S)}."
        )
    return note + f" These could not be replayed, and are left out: {', '.join(failed)}." * bool(failed)


def span(seconds: float) -> str:
    if seconds >= 2 * DAY_S:
        return f"{seconds / DAY_S:,.1f} days"
    return f"{seconds / HOUR_S:.1f} hours" if seconds >= HOUR_S else f"{seconds / 60:.0f} min"


def _seen(alarm: Alarm) -> str:
    """After its first sentence a bearing's summary only explains and advises, which every row would repeat."""
    return re.split(r"(?<=\.) (?=[A-Z][a-z]* )", alarm.summary)[0] if alarm.kind == "bearing" else alarm.summary


def _spread(seconds: list[float]) -> dict[str, float] | None:
    if not seconds:
        return None
    return {"calls": len(seconds), "median": median(seconds), "least": min(seconds), "most": max(seconds)}
