"""One batch through the detector and the rules, with no I/O. The service and `replay` both run this."""

from collections.abc import Sequence

import numpy as np

from bearingwatch import limits
from bearingwatch.errors import ConflictError
from bearingwatch.monitor import commands, duplicates, health, history, judging, ladder
from bearingwatch.monitor.commands import Command
from bearingwatch.monitor.entry import Entry
from bearingwatch.monitor.judging import Repeat
from bearingwatch.monitor.state import Reading, Shape, Update
from bearingwatch_model import detector
from bearingwatch_model.devices import Device
from bearingwatch_model.errors import BearingwatchError, InputError
from bearingwatch_model.vibration.snapshot import Snapshot

# A snapshot's verdict or what it repeats, a command's update, or a refusal.
Result = Entry | Repeat | Update | BearingwatchError


def read(batch: Sequence[Snapshot], arrival: float, device: Device) -> list[Reading]:
    return [
        Reading(
            measurement=measurement,
            shape=Shape(len(snapshot.samples), snapshot.samples.shape[1], snapshot.rate_hz),
            digest=duplicates.digest(snapshot),
            arrival=arrival,
            timestamp=snapshot.timestamp,
            rpm=snapshot.rpm,
            regime=snapshot.regime,
            waveform=_waveform(snapshot),
            load=snapshot.load,
            temperature=snapshot.temperature,
            channel_digests=duplicates.channel_digests(snapshot),
            garbage=health.is_garbage(snapshot, measurement),
        )
        for snapshot, measurement in zip(batch, detector.measure(batch, device), strict=True)
    ]


def install(model: detector.Model) -> commands.Install:
    if model.target is None or model.origin is None:
        raise InputError("this model is adapted to no sensor; make one with `train --target`", "body")
    shape = Shape(model.target.channels, model.origin.samples, model.origin.rate_hz)
    return commands.Install(model.target.to_bytes(), shape, model.origin.rpm)


def run(update: Update, items: Sequence[Reading | Command], tuning: detector.Tuning = detector.TUNING) -> list[Result]:
    """Apply snapshots, in order, or one command. This may raise `NotReadError`."""
    results: list[Result] = []
    for item in items:
        try:
            if isinstance(item, Reading):
                results.append(_take(update, item, tuning))
            else:
                for reading in commands.apply(update, item):
                    judging.judge(update, reading, tuning)
                results.append(update)
        except BearingwatchError as error:
            results.append(error.with_traceback(None))  # Or the batch's samples would be kept in a cycle.
    if update.sensor.unreviewed and not update.deleted:
        ladder.review(update, tuning, at_once=isinstance(items[0], commands.Nudge))
    history.settle(update)
    return results


def _take(update: Update, reading: Reading, tuning: detector.Tuning) -> Entry | Repeat:
    sensor = update.sensor
    try:
        if sensor.model and not update.kept.model:
            raise ConflictError(f"its model cannot be read; make a new one with POST /v1/sensors/{sensor.id}/relearn")
        return judging.take(update, reading, tuning)
    except ConflictError as error:
        health.refuse(sensor.health, str(error))
        health.review(update)
        raise


def _waveform(snapshot: Snapshot) -> memoryview:
    kept = snapshot.samples[:, : limits.WAVEFORM_SAMPLES // len(snapshot.samples)]
    return np.ascontiguousarray(kept).data.cast("B")
