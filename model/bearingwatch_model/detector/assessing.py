"""One snapshot against all that is known of its sensor: has it changed, is it the bearing, and can it wait?"""

import math
from array import array
from collections.abc import Iterable

import numpy as np

from bearingwatch_model.detector import impacts, speed
from bearingwatch_model.detector.baseline import DB_PER_DECADE, FIRST_VERDICT, Baseline, Duty
from bearingwatch_model.detector.damage import LINES_PER_STEP, SINGLE_IMPACTS_DB, Against, Damage, all_evidence, follow
from bearingwatch_model.detector.findings import RISE_STEP_DB, Assessment, Finding
from bearingwatch_model.detector.impacts import Average
from bearingwatch_model.detector.measurement import (
    BANDS,
    BINS_PER_OCTAVE,
    HEIGHTS,
    LINES_HZ,
    SEEN,
    Floats,
    Heard,
    rows_of,
    to_codes,
)
from bearingwatch_model.detector.memory import PATTERN_OVER, Levels, Memory
from bearingwatch_model.detector.model import SensorModel
from bearingwatch_model.detector.normal import Normal
from bearingwatch_model.detector.tuning import TUNING, Tuning

# A baseline needs no more room from this many snapshots.
FULL_BASELINE = 100
# The sizes of a change suit rates from this up. Below it the bands close in on single shaft harmonics, which wander.
# They get this much more room, times the square of the octaves that the rate is lower.
FULL_RATE_HZ, BAND_ROOM_DB = 20_000.0, 0.25
# Impacts stand out no further than about this, since they then make the noise themselves.
FULL_IMPACTS_DB = 15.0
# An accepted pattern is known again from this far under to this far over its own level.
PATTERN_SLACK_DB = (-3.0, 1.0)
# A trace keeps each rise as the nearest of these steps.
STEPS = np.arange(-128, 128)
STEP_EDGES_DB = ((STEPS[:-1] + 0.5) * RISE_STEP_DB).astype(np.float32)


class Assessor:
    """One sensor's memory and model. `assess` changes the memory."""

    __slots__ = ("_memory", "_model", "_needed", "_tuning")

    def __init__(self, memory: Memory, model: SensorModel | None, needed: int, tuning: Tuning = TUNING) -> None:
        self._memory, self._model, self._needed, self._tuning = memory, model, needed, tuning

    def duty(self, heard: Heard) -> Duty:
        shift, lines, baseline = self._memory.shift(heard.rpm), heard.measurement.lines, self._memory.baseline
        if shift is None and lines and self._model and self._model.normal.lined:
            shift = self._model.normal.follow_speed(heard.measurement)
        elif shift is None and lines and baseline and baseline.lined:
            shift = speed.Tones.of(to_codes(baseline.mean_lines()[: len(LINES_HZ)])).follow(lines)
        return Duty(shift or 0, heard.load, heard.regime, shift is None)

    def usual_level_g(self, duty: Duty) -> float:
        """How loud the machine should at least be at this duty; 0 before it has run."""
        if self._model:
            return self._model.normal.expect(duty).least_g
        if (baseline := self._memory.baseline) and baseline.rows:
            return float(10 ** ((baseline.running_db() + DB_PER_DECADE * min(0.0, duty.decades) * 1.5) / 20))
        return 0.0

    def assess(self, heard: Heard, duty: Duty, may_learn: bool = True) -> Assessment:
        memory, model, tuning = self._memory, self._model, self._tuning
        memory.note_speed(heard.rpm, duty.shift)
        lines = speed.shifted(rows_of(heard.measurement.lines), round(duty.shift))
        normal, trusted = (model.normal, True) if model else self._provisional()
        rises_db = distance = None
        steps: list[int] = []
        if normal:
            rises_db = normal.rises_db(heard.measurement.powers(), duty)
            if not model or normal.snapshots < FULL_BASELINE:
                rises_db -= tuning.few_snapshots_db * _unseen(normal.snapshots, provisional=not model)
            worst_db: Floats = np.maximum.reduce(rises_db)
            distance = self._distance(rises_db, worst_db, heard.rate_hz) if trusted else None
            steps = STEPS.take(STEP_EDGES_DB.searchsorted(worst_db)).tolist()
        anomaly = distance is not None and distance > 1

        # Before a baseline is complete, a surge is as likely to be the machine's first start.
        usual_g = model.normal.expect(duty).surge_from_g if model else math.inf
        surge_db = 20 * math.log10(max(1.0, heard.measurement.level_g / usual_g))
        evidence = Damage(memory, tuning)
        against = Against(normal if trusted else None, bool(model), surge_db, anomaly)
        found, single, suspect = evidence.impacts(heard, lines[1:], duty, against)
        if steps:
            steps += min(127, round(single.strength_db * 4)), single.line // LINES_PER_STEP, min(127, round(surge_db))
            if not heard.late:
                follow(memory.levels, steps, heard.elapsed_s, tuning)
        trace = array("b", steps).tobytes()
        damage = found if heard.late else all_evidence(memory.levels, found, heard.rate_hz, tuning)

        if anomaly and rises_db is not None:
            memory.anomalies = [*memory.anomalies[1 - PATTERN_OVER :], rises_db.astype(np.float16).tobytes()]
        doubtful = damage or suspect or (anomaly and (model or single.strength_db >= SINGLE_IMPACTS_DB))
        learned = memory.is_learning() and may_learn and not doubtful
        if learned and self.learn(heard, duty):
            return Assessment()
        if not (model or learned or normal):
            memory.suspect = memory.suspect or Baseline()
            memory.suspect.add(heard.measurement.features_db(), None, duty, FIRST_VERDICT)
        score = None if distance is None else (distance**2 - 1) * (model.encoder.radius**2 if model else 1)
        provisional = not model and distance is not None
        return Assessment(damage, distance, score, rises_db, trace, provisional, learned, round(duty.shift))

    def learn(self, heard: Heard, duty: Duty) -> bool:
        """Add to the baseline. Return whether this, or the baseline's start, was a standstill, which is forgotten."""
        memory, features_db = self._memory, heard.measurement.features_db()
        assert memory.baseline
        if memory.baseline.is_standstill(features_db, duty):
            return True
        if heard.rpm and not self._model and memory.shift(heard.rpm) is None:
            memory.first_rpm = None  # That may be the wrong one of the two. If not, the next snapshot puts it back.
        memory.note_speed(heard.rpm, duty.shift)
        lines = speed.shifted(rows_of(heard.measurement.lines), round(duty.shift))
        heights = HEIGHTS.take(lines.ravel()) if len(lines) else None
        memory.baseline.add(features_db, heights, duty, self._needed)
        if forgotten := memory.baseline.forget_standstill():
            memory.impacts, memory.levels, memory.anomalies = Average(), Levels(), []
        return forgotten

    def growth_db(self, assessment: Assessment) -> tuple[float, float]:
        """How far the bearing has grown, and at what figure that is danger. Impacts grow first, and then the floor."""
        memory, tuning = self._memory, self._tuning
        grown_db, impacts_db = max(floor.grown_db for floor in memory.levels.floors), 0.0
        if not (assessment.damage and assessment.damage.pattern == "impacts"):
            return grown_db, tuning.danger_db
        if self._model and self._model.normal.lined and memory.impacts.codes:
            comb = impacts.strongest(rows_of(memory.impacts.codes), self._model.normal.lines[1:])
            impacts_db = max(0.0, comb.strength_db - tuning.impacts_db)
        return grown_db + impacts_db, tuning.wear_db + max(impacts_db, FULL_IMPACTS_DB - tuning.impacts_db)

    def impacts_db(self, hz: float, assessment: Assessment) -> float:
        """How far impacts at about this rate stand over the noise, in the last ten snapshots or so."""
        line = round(BINS_PER_OCTAVE * math.log2(hz / LINES_HZ[0])) - assessment.shift
        return round(impacts.height_db(rows_of(self._memory.impacts.codes), line), 1)

    def review(self, traces: Iterable[tuple[float, bytes]], rate_hz: float) -> list[tuple[int, Finding]]:
        return Damage(self._memory, self._tuning).review(traces, rate_hz)

    def _provisional(self) -> tuple[Normal | None, bool]:
        """The normal so far, and whether it is of healthy snapshots."""
        for baseline in self._memory.baseline, self._memory.suspect:
            if baseline and baseline.snapshots >= FIRST_VERDICT:
                return Normal.fit(baseline, self._tuning), baseline is self._memory.baseline
        return None, False

    def _distance(self, rises_db: Floats, worst_db: Floats, rate_hz: float) -> float:
        """From the nearest normal: the baseline, or a pattern that was accepted."""
        options = [worst_db[:SEEN].copy()]
        for pattern in self._memory.patterns:
            pattern_db = np.frombuffer(pattern, np.float16).reshape(rises_db.shape).clip(0)
            beyond_db = rises_db.clip(0) - pattern_db
            slack_db = beyond_db.clip(PATTERN_SLACK_DB[0], pattern_db.clip(0, PATTERN_SLACK_DB[1]))
            options.append(abs(beyond_db - slack_db).max(0)[:SEEN])
        if rate_hz < FULL_RATE_HZ:
            for each in options:
                each[:BANDS] -= BAND_ROOM_DB * min(3.0, math.log2(FULL_RATE_HZ / rate_hz)) ** 2
        if self._model:
            return min([self._model.encoder.distance(np.maximum(each, 0)) for each in options])
        return min(float((each / self._tuning.damage_db).max(initial=0)) for each in options)


def _unseen(snapshots: int, provisional: bool) -> float:
    """In shares of `few_snapshots_db`. An unfinished baseline has not even seen the time that it is meant to."""
    return 2 / math.sqrt(snapshots) if provisional else 1 / math.sqrt(snapshots) - 1 / math.sqrt(FULL_BASELINE)
