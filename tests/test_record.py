"""The record: alarms as a table, and the report for a period."""

import csv
import html
import io
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from bearingwatch.monitor.entry import Entry
from bearingwatch.monitor.state import Sensor, moment
from bearingwatch.web.period import Period
from bearingwatch.web.period_page import page
from bearingwatch.wire.schemas import Action, Alarm, Evidence
from bearingwatch.wire.settings import Settings
from bearingwatch_model.vibration.growth import DAY_S
from harness import BASELINE, Bearing, Service

NEW_YEAR = datetime(2025, 1, 1, tzinfo=UTC)


def day(number):
    return NEW_YEAR.timestamp() + number * DAY_S


def alarm(sensor, severity, called, last, closed=None, resolution=None, **fields):
    first, latest = (Evidence(1, moment(day(each)), None, [], [1], 1, 1, 1, 1) for each in (called, last))
    resolved = Action(moment(day(closed)), "Ana") if resolution else None
    made = Alarm("id", sensor, "bearing", severity, "open", "Impacts.", first.timestamp, first.timestamp)
    return replace(made, **{"evidence": first, "latest": latest} | fields, resolved=resolved, resolution=resolution)


def silence(sensor, start, end):
    return alarm(sensor, "warning", start, start, end, "recovered", kind="sensor", cause="silent", evidence=None)


def period(since, until, *alarms, newest=100):
    found = Period(day(since), day(until))
    for name in dict.fromkeys(each.sensor for each in alarms):
        found.add_sensor(Sensor(name, taken=1000, last=Entry(1000, day(newest), "monitoring", [], b"")))
    for each in alarms:
        found.add_alarm(each)
    return found


def words(markup):
    return " ".join(html.unescape(re.sub(r"(?s)<head>.*</head>|<[^>]*>", " ", markup)).split())


def test_a_month_counts_its_own_calls_and_the_warning_that_the_confirmed_ones_gave():
    text = words(
        page(
            period(
                *(10, 40),
                alarm("over", "warning", 1, 2, 3, "replaced"),
                alarm("earlier", "warning", 5, 11, 12, "replaced"),
                alarm("spall", "danger", 12, 20, 21, "replaced", work_order="WO-7", found="A spall"),
                alarm("dry", "warning", 15, 19, 25, "serviced"),
                alarm("sound", "warning", 16, 17, 17, "no_fault"),
                alarm("open", "warning", 30, 50),
                alarm("later", "danger", 45, 50),
                alarm("valve", "watch", 20, 21, 22, "recovered"),
                alarm("missed", "watch", 20, 21, 22, "replaced"),
            )
        )
    )
    assert "4 call-outs 2 of 3 answered calls confirmed 6.0 days median warning" in text
    assert "(4.0 days to 8.0 days, over 2 calls)" in text
    assert "All 0 1 0 0 8 9" in text
    assert "Work order WO-7 Found: A spall" in text
    assert "stayed a watch: 2, of which 1 closed by themselves. Bearings replaced on a watch alone" in text
    assert re.findall(r"\b(?:over|earlier|later)\b(?= Warning| Danger)", text) == ["earlier"]


@pytest.mark.parametrize(
    ("until", "condition"), [(4, "quiet"), (7, "watch"), (15, "warning"), (25, "danger"), (35, "quiet")]
)
def test_the_fleet_is_shown_as_it_stood_at_the_periods_end(until, condition):
    began = moment(day(5))
    story = alarm("pump", "danger", 10, 29, 30, "replaced", since=began, raised_at=began, escalated_at=moment(day(20)))
    assert period(0, until, story).areas() == {None: {condition: 1}}


def test_a_backlogs_call_belongs_to_the_time_of_its_snapshots():
    late = alarm("pump", "warning", 10, 18, 61, "replaced", raised_at=moment(day(60)))
    assert [(call.ran_s, call.late_s) for call in period(0, 30, late).calls] == [(8 * DAY_S, 50 * DAY_S)]
    assert period(0, 30, late).areas() == {None: {"quiet": 1}}
    assert period(31, 90, late).calls == period(31, 90, late).earlier == []


def test_unwatched_time_counts_once_and_only_inside_the_period():
    month = period(10, 40, silence("pump", 8, 12), silence("pump", 20, 22), silence("pump", 20, 25), newest=38)
    month.add_sensor(Sensor("new", Settings(area="Mill")))
    assert [(each.sensor.id, each.seconds / DAY_S) for each in month.unwatched()] == [("new", 30), ("pump", 2 + 5 + 2)]
    assert month.areas() == {"Mill": {"unwatched": 1}, None: {"unwatched": 1}}
    assert "65.0% of the time unwatched" in words(page(month))


def test_a_recording_that_is_sent_to_the_service_is_on_the_record_at_its_own_time(tmp_path):
    pump, name = Bearing(), "=<script>alert(1)</script>"
    snapshots = pump.healthy(BASELINE + 4) + pump.faulty(24)
    snapshots = [replace(each, timestamp=day(index / 4)) for index, each in enumerate(snapshots)]
    with Service(tmp_path) as service:
        assert "Nobody was called out" in service.http.get("/v1/report").text
        service.client.configure("pump", baseline=BASELINE, name=name, interval=DAY_S / 4)
        service.send("pump", snapshots)
        service.settle("pump")
        [raised] = service.client.alarms()
        service.client.annotate(raised.id, "Jörg", "Heard it, too")
        service.client.resolve(raised.id, "replaced", "Ana", "Done", work_order="WO-7", found="-2 mm spall")

        service.cli("alarms", "--export", tmp_path / "alarms.csv")
        [row] = csv.DictReader(io.StringIO((tmp_path / "alarms.csv").read_text("utf-8-sig")))
        assert [row[column] for column in ("name", "work_order", "found")] == [f"'{name}", "WO-7", "'-2 mm spall"]
        assert re.fullmatch(r"\S+ Jörg: Heard it, too\n\S+ Ana: Done", row["notes"])
        assert (row["shown_at"][:7], row["last_shown_at"]) == ("2025-01", "2025-01-12T18:00:00+00:00")

        service.cli("report", tmp_path / "january.html", "--since", "2024-12-31", "--until", "2025-01-31")
        january = (tmp_path / "january.html").read_text("utf-8")
        warning = (raised.latest.timestamp - raised.evidence.timestamp) / timedelta(days=1)
        assert f"1 call-out 1 of 1 answered calls confirmed {warning:.1f} days median warning" in words(january)
        assert name in words(january)
        assert not re.search("<script|src=|href=|url\\(", january)
        assert "Nobody was called out" in service.http.get("/v1/report").text

        days = service.http.get("/v1/report", params={"since": "2025-01-01", "until": "2025-01-31"})
        assert "2025-01-01 00:00 to 2025-01-31 23:59 UTC" in days.text
        assert "2025-01-01 06:00 to" in service.client.report(datetime.fromisoformat("2025-01-01T06:00+02:00")).decode()
        for query in "since=2025-02-01&until=2025-01-01", "since=2999-01-01", "until=0001-01-01", "since=May":
            assert service.http.get(f"/v1/report?{query}").status_code == 422
        assert "--since 'May'" in service.cli("report", "--since", "May", check=False).stderr
