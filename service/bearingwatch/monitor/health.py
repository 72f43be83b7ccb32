"""Trouble with the sensor itself. Its alarm closes when it recovers."""

import re
from dataclasses import replace

from bearingwatch.monitor import alarms
from bearingwatch.monitor.state import Health, Reading, Sensor, Update
from bearingwatch.wire.schemas import Cause
from bearingwatch_model.detector import Measurement
from bearingwatch_model.vibration.growth import DAY_S
from bearingwatch_model.vibration.snapshot import Snapshot

BAD_SIGNALS = 5
REPEATS = 10
REFUSALS = 10
FAILURES = 3
SILENT_INTERVALS = 3
SHORTEST_SILENCE_S = 600
# Until a second snapshot tells.
ASSUMED_INTERVAL_S = 3600
# A trouble that a person has resolved, and that goes on, is raised again after this long.
REMINDER_S = DAY_S
# The smallest full scale is 2 g. Gravity and an offset stay under the second figure.
FULL_SCALE_G, RAIL_G = 1.5, 3.5
# Kurtosis less the squared skewness is 1 for two values, 1.5 for a tone, 1.8 for random counts and 3 for noise.
TWO_VALUED, EVENLY_SPREAD = 1.25, 2.1
LOOKED_AT = 4096


def is_garbage(snapshot: Snapshot, measurement: Measurement) -> bool:
    """A broken converter or bus gives random counts, flips between two values, or sits at its rail with some noise."""
    if measurement.white and abs(snapshot.samples[:, :LOOKED_AT].mean(1)).min(initial=RAIL_G) >= RAIL_G:
        return max(measurement.rms_g) > 0
    if max(measurement.rms_g) < FULL_SCALE_G / 2 or not (measurement.white or measurement.crest_factor < 3):
        return False
    for channel, rms_g in zip(snapshot.samples[:, :LOOKED_AT], measurement.rms_g, strict=True):
        if rms_g >= FULL_SCALE_G / 2:
            scaled = (channel - channel.mean()) / (channel.std() or 1)
            spread = (scaled**4).mean() - (scaled**3).mean() ** 2
            if spread < (EVENLY_SPREAD if measurement.white else TWO_VALUED):
                return True
    return False


def hear(health: Health, reading: Reading, late: bool) -> bool:
    """Note a snapshot that is not a duplicate. Return whether its signal is too bad to be judged or learned."""
    if health.heard_at is not None:
        wait_s = max(0.0, reading.arrival - health.heard_at)
        # A gateway may upload hourly, so long waits are forgotten slowly; but an outage is no new interval.
        known_s = wait_s if health.pause_s is None else health.pause_s
        health.pause_s = max(min(wait_s, 4 * max(known_s, SHORTEST_SILENCE_S)), known_s - wait_s / 10)
    health.heard_at, health.silent = reading.arrival, False
    health.refusals, health.refusal = 0, None
    if late:  # It says nothing of how the sensor is now.
        frozen, health.late_channel_digests = _is_frozen(reading, health.late_channel_digests), reading.channel_digests
    else:
        frozen, health.channel_digests = _is_frozen(reading, health.channel_digests), reading.channel_digests
        health.repeats, health.repeated_at = 0, reading.timestamp
        health.frozen = health.frozen + 1 if frozen else 0
        health.garbage = health.garbage + 1 if reading.garbage else 0
        _note_channels(health, reading)
    return frozen or reading.garbage or (reading.rpm != 0 and not any(reading.measurement.rms_g))


def hear_again(health: Health, reading: Reading) -> None:
    """Note a copy of the newest snapshot. A resend keeps its timestamp, while a stuck sensor's moves on."""
    if reading.timestamp != health.repeated_at:
        health.repeats, health.repeated_at = health.repeats + 1, reading.timestamp
    _note_channels(health, reading)
    if health.flats:
        health.heard_at, health.silent = reading.arrival, False


def refuse(health: Health, message: str) -> None:
    same = re.sub(r"\d", "", message) == re.sub(r"\d", "", health.refusal or "")
    health.refusals, health.refusal = health.refusals + 1 if same else 1, message


def note_spacing(health: Health, gap_s: float) -> None:
    if gap_s > 0:
        spacing_s = health.spacing_s or gap_s
        health.spacing_s = spacing_s + (min(gap_s, 4 * spacing_s) - spacing_s) / 8


def note_state(health: Health, time: float, stopped: bool) -> None:
    health.stopped_since = (health.stopped_since or time) if stopped else None
    health.stopped_s = time - (health.stopped_since or time)


def allowed_silence_s(sensor: Sensor) -> float:
    health = sensor.health
    usual_s = ASSUMED_INTERVAL_S if health.pause_s is None else max(health.pause_s, health.spacing_s)
    return max(SHORTEST_SILENCE_S, SILENT_INTERVALS * (sensor.settings.interval or usual_s))


def has_fallen_silent(sensor: Sensor, now: float, up_since: float) -> bool:
    health = sensor.health
    if health.heard_at is None or health.silent:
        return False
    return now - max(health.heard_at, up_since) > allowed_silence_s(sensor)


def is_reminder_due(sensor: Sensor, now: float) -> bool:
    return now - (sensor.health.dismissed_at or now) >= REMINDER_S


def review(update: Update) -> None:
    """Raise or close the `sensor` alarm, or tell that it has another cause now."""
    sensor, health = update.sensor, update.sensor.health
    cause, summary = _trouble(sensor)
    if cause == health.trouble and not is_reminder_due(sensor, update.now):
        return
    health.trouble, health.dismissed_at = cause, None
    if (alarm := sensor.alarms.get("sensor")) and cause:
        alarms.escalate(update, replace(alarm, cause=cause, summary=summary, status="open"), alarm.severity)
    elif alarm:
        alarms.close(update, alarm, "recovered")
    elif cause:
        since = health.heard_at if cause in ("silent", "stuck", "refused") else None
        alarm = alarms.new(update, "sensor", "warning", summary, since or update.now)
        alarms.record(update, replace(alarm, cause=cause), "raised")


def _is_frozen(reading: Reading, before: list[int]) -> bool:
    channels = zip(reading.channel_digests, before, reading.measurement.rms_g, strict=False)
    same = [new == old for new, old, rms_g in channels if rms_g]
    return any(same) and not all(same)


def _note_channels(health: Health, reading: Reading) -> None:
    live = [rms_g > 0 for rms_g in reading.measurement.rms_g]
    if live == health.live_channels and any(live):
        health.flats = 0
        return
    # A copy from before a relearn may have had other channels.
    before = health.live_channels if len(health.live_channels) == len(live) else live
    # A channel that never carried a signal is only padding.
    health.live_channels = [now or ever for now, ever in zip(live, before, strict=True)]
    flat = reading.rpm != 0 and (live != health.live_channels or not any(live))
    health.flats = health.flats + 1 if flat else 0


def _trouble(sensor: Sensor) -> tuple[Cause | None, str]:
    health, longest_stop = sensor.health, sensor.settings.longest_stop
    # The worst comes first: nothing arrives, nothing is taken, and then what is taken is of no use.
    if health.refusals >= REFUSALS or (health.silent and health.refusal):
        return "refused", f"The sensor's snapshots are being refused: {health.refusal}."
    # Copies are not heard, so a sensor that is stuck would also seem silent.
    if health.silent and not health.repeats:
        return "silent", "No new snapshot has come for three intervals. Check the sensor and its gateway."
    if health.flats >= BAD_SIGNALS:
        return "flat", "A channel's signal is flat. Check the sensor and its cable."
    if health.repeats >= REPEATS or health.silent:
        return "stuck", "The sensor sends the same snapshot again and again. Check the gateway."
    if health.frozen >= BAD_SIGNALS:
        return "stuck", "One channel repeats the same samples while the others change. Check the sensor."
    if health.garbage >= BAD_SIGNALS:
        return "garbage", "The samples lie at the sensor's full scale, and are no vibration. Check the sensor."
    if health.failures >= FAILURES:
        return "adaptation", f"The sensor's model cannot be adapted, so it is not watched: {health.failure}."
    if longest_stop and health.stopped_s > longest_stop:
        return "stopped", "The machine seems to have stood still for too long. If it runs, the sensor has come off."
    if health.unlearned >= sensor.settings.baseline:
        return "learning", "The baseline cannot be finished, since damage is kept out of it. Answer the call-out."
    return None, ""
