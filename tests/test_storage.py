"""What is kept of a sensor is bounded, and nothing is kept that no sensor refers to."""

import asyncio
import time
from dataclasses import replace

import pytest

from bearingwatch import limits, store
from bearingwatch.ingest import pipeline
from bearingwatch.monitor import commands
from bearingwatch.store.database import Shard
from bearingwatch_model.devices import CPU
from harness import BASELINE, CALL_OUT, PREFIX, Bearing, RedisServer, Service, quick_alarm

DAY_S = 86400
SPEEDS_RPM = (900, 1350, 1800)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("storage")) as running:
        yield running


@pytest.fixture
def alone(own):
    """A service with no sensors. Those that a test makes must leak nothing, and be deleted without a trace."""
    yield own
    assert own.strays() == set()
    for sensor in list(own.client.sensors()):
        own.client.delete(sensor.id)
    assert {key.decode().removeprefix(PREFIX) for key in own.redis().keys(f"{PREFIX}*")} <= {"events", "up"}


def used_bytes(service):
    """Every key counts, so a lone sensor bears the whole of the hashes, the indexes and the events."""
    redis = service.redis()
    return sum(redis.memory_usage(key, samples=0) for key in redis.scan_iter())


@pytest.mark.slow
def test_a_year_with_three_speeds_and_three_call_outs_takes_under_a_megabyte_and_keeps_its_trend(alone):
    """Only the last weeks are sent at the full rate, since they alone are kept in full."""
    bearings, start = [Bearing(rpm=rpm) for rpm in SPEEDS_RPM], time.time() - 366 * DAY_S
    alone.client.configure("pump", baseline=60)
    for day in range(365):
        bearing, rpm, fails = bearings[day % 3], SPEEDS_RPM[day % 3], day % 100 == 99
        count = 144 if day >= 344 else 2 * CALL_OUT if fails else 2
        snapshots = enumerate((bearing.faulty if fails else bearing.healthy)(count, rpm=rpm))
        verdicts = alone.send(
            "pump", (replace(each, timestamp=start + (day + n / count) * DAY_S) for n, each in snapshots)
        )
        if verdicts[-1].state == "adapting":
            alone.settle("pump")
        if fails:
            alone.client.resolve(verdicts[-1].alarm, "serviced", "Ana", "Greased, and the guard was tightened.")
    assert [(alarm.kind, alarm.resolution) for alarm in alone.client.alarms("pump")] == [("bearing", "serviced")] * 3

    print(f"{used_bytes(alone):,} bytes")
    assert used_bytes(alone) < 1_000_000
    history, taken = list(alone.client.history("pump")), alone.client.sensor("pump").snapshots
    recent = [each.number for each in history[-limits.RECENT_VERDICTS :]]
    assert recent == list(range(taken - limits.RECENT_VERDICTS + 1, taken + 1))
    assert (history[-1].timestamp - history[0].timestamp).days >= 364
    assert len({each.timestamp.date() for each in history}) >= 365


def test_a_sensor_that_was_heard_once_takes_a_few_kilobytes(alone):
    before, snapshots = used_bytes(alone), Bearing(samples=25600, channels=3).healthy(20)
    assert [each.number for each in alone.client.send_many((f"typo-{n}", s) for n, s in enumerate(snapshots))] == [
        1
    ] * 20
    print(f"{(used_bytes(alone) - before) / 20:,} bytes")
    assert used_bytes(alone) - before < 20 * 20_000


@pytest.mark.slow
def test_the_trend_has_a_cap(alone):
    count = limits.TREND_VERDICTS + 50
    start = time.time() - count * limits.TREND_STEP_S
    snapshots = Bearing(samples=256, channels=1).healthy(count)
    alone.send("pump", (replace(each, timestamp=start + n * limits.TREND_STEP_S) for n, each in enumerate(snapshots)))
    alone.settle("pump")
    assert alone.redis().hlen(f"{PREFIX}thinned:pump") == limits.TREND_VERDICTS


def test_every_closed_alarm_is_kept_but_only_the_last_call_out_with_its_waveform(alone):
    raised = []
    for _ in range(13):
        raised.append(quick_alarm(alone, "pump"))
        alone.client.resolve(raised[-1], "serviced")
    assert [alarm.id for alarm in alone.client.alarms()] == raised[::-1]

    bearing, call_outs = alone.monitor("fan"), []
    for _ in range(2):
        call_outs.append(alone.send("fan", bearing.faulty(40))[-1].alarm)
        alone.client.resolve(call_outs[-1], "serviced")
    assert [alone.http.get(f"/v1/alarms/{each}/waveform").status_code for each in call_outs] == [404, 200]
    assert alone.http.get(f"/v1/alarms/{call_outs[0]}/plots").json()["signals"] is None


def test_a_new_label_for_every_snapshot_neither_stops_the_learning_nor_grows_the_state(alone):
    bearing, sizes = Bearing(), []
    for batch in range(3):
        alone.send("mixer", [bearing.healthy(1, regime=f"product-{batch}-{n}")[0] for n in range(100)])
        alone.settle("mixer")
        sizes.append(sum(alone.redis().hstrlen(PREFIX + key, "mixer") for key in ("states", "windows")))
    assert alone.client.sensor("mixer").state == "monitoring"
    assert sizes[2] < 1.1 * sizes[1]


def test_a_replaced_bearing_leaves_no_model_behind(alone):
    alone.client.resolve(alone.call_out("pump"), "replaced")
    assert alone.redis().keys(f"{PREFIX}model:*") == []


def test_a_sensor_whose_model_cannot_be_read_says_so_and_can_be_relearned_or_deleted(alone):
    bearings = {name: alone.monitor(name) for name in ("relearned", "deleted")}
    for key in alone.redis().keys(f"{PREFIX}model:*"):
        alone.redis().setrange(key, 2000, b"damage")
    alone.stop()
    alone.start()
    for name, bearing in bearings.items():
        assert all("relearn" in str(refusal) for refusal in alone.send(name, bearing.healthy(10)))
        assert [alarm.cause for alarm in alone.client.sensor(name).alarms] == ["refused"]

    alone.client.delete("deleted")
    assert alone.client.relearn("relearned").alarms == []
    alone.call_out("relearned", alone.monitor("relearned", bearings["relearned"]))


def test_a_model_that_is_damaged_on_its_way_refuses_only_its_own_sensors_snapshots(alone):
    bearing = Bearing()
    with alone.paused("learner"):
        alone.client.configure("pump", baseline=BASELINE)
        alone.send("pump", bearing.healthy(BASELINE))
        alone.redis().set(*alone.redis().keys(f"{PREFIX}offer:*"), b"damage")
        assert ["damaged" in str(refusal) for refusal in alone.send("pump", bearing.healthy(2))] == [True] * 2
    alone.settle("pump")
    alone.call_out("pump", bearing)


def test_each_commit_may_be_run_twice_and_a_commands_answer_is_not_the_next_batchs(tmp_path, monkeypatch):
    """Redis runs a script again if the connection breaks before its reply."""

    async def twice(shard, name, *words, script=Shard.script):
        await script(shard, name, *words)
        return await script(shard, name, *words)

    async def story():
        async with store.connect(server.url) as database, pipeline.running(database, CPU, 1) as running:
            for each in run[:3]:
                await running.submit([("pump", each)])
            configure = commands.Configure({"streak": 1, "warning_mm_s": 0.001})
            return await running.submit([("pump", configure), *(("pump", each) for each in run[3:])])

    monkeypatch.setattr(Shard, "script", twice)
    run = Bearing(rate_hz=2560).healthy(6)
    with RedisServer(tmp_path) as server:
        update, *verdicts = asyncio.run(story())
        assert (update.sensor.taken, [(each.number, each.duplicate) for each in verdicts]) == (
            3,
            [(n, False) for n in (4, 5, 6)],
        )
        assert (server.client.llen(f"{PREFIX}history:pump"), server.client.xlen(f"{PREFIX}events")) == (6, 1)


def test_a_sensor_in_any_state_is_deleted_without_a_trace(alone):
    bearing = alone.monitor("alarmed")
    alone.client.resolve(alone.call_out("alarmed", bearing), "no_fault")
    assert alone.send("alarmed", bearing.faulty(5, gain=4))[-1].alarm
    alone.send("learning", bearing.healthy(3))
    alone.client.configure("empty")
    with alone.paused("learner"):
        for name in ("adapting", "relearning"):
            alone.client.configure(name, baseline=BASELINE)
            assert alone.send(name, bearing.healthy(BASELINE + 3))[-1].state == "adapting"
        alone.client.relearn("relearning")
        alone.client.delete("adapting")
