"""A recording through the service's own engine, with no Redis."""

import time
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from bearingwatch.monitor import commands, engine
from bearingwatch.monitor.entry import Entry
from bearingwatch.monitor.judging import Repeat
from bearingwatch.monitor.state import Kept, Reading, Sensor, Update
from bearingwatch.wire.schemas import Alarm, Event, Verdict
from bearingwatch.wire.settings import Settings
from bearingwatch_model import detector
from bearingwatch_model.devices import Device
from bearingwatch_model.errors import BearingwatchError, InputError
from bearingwatch_model.recordings.ahead import CHUNK_SAMPLES
from bearingwatch_model.vibration.archive import KeptSpectra
from bearingwatch_model.vibration.snapshot import Snapshot

CHUNK_SNAPSHOTS = 256


class Step(NamedTuple):
    verdict: Verdict
    entry: Entry
    reading: Reading


def read_in_chunks(snapshots: Iterable[Snapshot], device: Device, arrival: float = 0.0) -> Iterator[list[Reading]]:
    remaining = iter(snapshots)
    for first in remaining:
        chunk = [first, *islice(remaining, min(CHUNK_SAMPLES // first.samples.size, CHUNK_SNAPSHOTS - 1))]
        yield engine.read(chunk, arrival, device)


class Replay:
    """One sensor in memory. `events`, `alarms` and `waveforms` follow as `judge` is consumed."""

    def __init__(
        self,
        name: str,
        model: detector.Model,
        settings: Settings | None = None,
        trainer: detector.Trainer | None = None,
    ) -> None:
        self.sensor = Sensor(name, settings or Settings())
        self.events: list[Event] = []
        self.alarms: dict[str, Alarm] = {}
        self.waveforms: dict[str, Reading] = {}
        self.spectra: dict[float, KeptSpectra] = {}
        self.times, self.dated = array("d"), True
        """Of each snapshot by its number, and whether all of them had a timestamp."""
        # The clock stands still, so that how fast a replay runs changes nothing.
        self.now = time.time()
        self._model, self._trainer = model, trainer or detector.Trainer()
        self._kept = Kept(history=[], waiting=[], closed=self.alarms, waveforms=self.waveforms)
        self._entries: dict[int, Entry] = {}
        self._updates = self._taken = self._judged = 0
        if model.target:
            self.command(engine.install(model))

    def judge(self, snapshots: Iterable[Snapshot]) -> Iterator[Step]:
        """Yield each snapshot's final verdict. It has a timestamp only if the snapshot had."""
        for readings in read_in_chunks(snapshots, self._trainer.device, self.now):
            yield from self.judge_readings(readings)

    def judge_readings(self, readings: Sequence[Reading]) -> Iterator[Step]:
        self._entries.clear()
        for reading, result in zip(readings, self._run(readings), strict=True):
            self._taken += 1
            if isinstance(result, BearingwatchError):
                raise InputError(f"snapshot {self._taken}: {str(result).partition(';')[0]}", result.field)
            first = result.first if isinstance(result, Repeat) else result
            assert isinstance(first, Entry)
            entry = self._entries.get(first.number, first)
            verdict = entry.verdict(self.sensor.id, duplicate=isinstance(result, Repeat))
            if reading.timestamp is None:
                verdict.timestamp = None
            if not verdict.duplicate:
                self.times.append(entry.time)
                self.dated &= reading.timestamp is not None
            self._judged += verdict.score is not None
            yield Step(verdict, entry, reading)

    def command(self, command: commands.Command) -> None:
        [result] = self._run([command])
        if isinstance(result, BearingwatchError):
            raise result

    def findings(self) -> list[str]:
        """What came of the snapshots so far, in sentences."""
        lines = [f"Snapshot {event.number:,}: {_told(event)}" for event in self.events]
        if not self.sensor.model:
            done = f"{self.sensor.learned} of {self.sensor.settings.baseline} running snapshots"
            judged = "Verdicts were only provisional" if self._judged else "No change could be judged"
            return [*lines, f"{judged}: the baseline took {done}, and no more came."]
        return lines or [f"No alarm: {self._judged:,} snapshots were judged."]

    def _run(self, items: Sequence[Reading | commands.Command]) -> list[engine.Result]:
        # Ids come from the count of updates alone, so that a replay's output is repeatable.
        self._updates += 1
        sensor, kept = self.sensor, self._kept
        update = Update(sensor, kept, self.now, f"replay-{self._updates}-")
        results = engine.run(update, items, self._trainer.tuning)
        kept.waiting = [*(() if update.released else kept.waiting or ()), *update.deferred]
        self._entries |= {entry.number: entry for entry in update.entries}
        self.events += update.events
        self.alarms |= update.alarms
        self.waveforms |= update.waveforms
        self.spectra = {at: each for at, each in (self.spectra | update.spectra).items() if each}
        for name in self.waveforms.keys() - sensor.waveforms():
            del self.waveforms[name]
        if sensor.adapting:
            [model] = self._trainer.adapt(self._model, [sensor.recent.memory])
            self.command(commands.Adapted(sensor.adapting, model.to_bytes()))
        return results


def _told(event: Event) -> str:
    alarm = event.alarm
    if event.name == "raised":
        return f"{alarm.kind} alarm raised as {alarm.severity}: {alarm.summary}"
    if event.name == "escalated":
        return f"{alarm.kind} alarm escalated to {alarm.severity}: {alarm.summary}"
    if event.name == "standing":
        return "the watch has stood long enough to be notified."
    return f"{alarm.kind} alarm {event.name}{' by itself' * (alarm.resolution == 'recovered')}."
