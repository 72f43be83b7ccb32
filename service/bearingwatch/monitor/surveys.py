"""The slower looks at a sensor, a few times a day: its shaft's orders, its spectra, and how fast it grows."""

from dataclasses import asdict, replace

import numpy as np

from bearingwatch import limits
from bearingwatch.monitor import evidence, limit_alarms, sentences
from bearingwatch.monitor.evidence import Judged
from bearingwatch.monitor.state import HOUR_S, Update
from bearingwatch.wire.schemas import Outcome
from bearingwatch_model.detector import Assessor
from bearingwatch_model.vibration import archive
from bearingwatch_model.vibration.growth import DAY_S, growth
from bearingwatch_model.vibration.shaft import shaft_orders
from bearingwatch_model.vibration.shaft_faults import BASELINE_READINGS, MIN_RECENT, ShaftRecord
from bearingwatch_model.vibration.snapshot import Snapshot

# Growth is followed through this many levels, at least this far apart: over two weeks.
LEVELS, LEVEL_GAP_S = 128, 2.9 * HOUR_S
# The baseline's waveform is taken anew at these shares of it. By the last, any standstill at its start has shown.
WAVEFORM_SHARES = (0.2, 0.9)


def survey(update: Update, judged: Judged, assessor: Assessor) -> None:
    """For each snapshot of a running machine."""
    sensor, surveys, time = update.sensor, update.sensor.recent.surveys, judged.timing.time
    learned, needed = sensor.recent.memory.learned(), sensor.settings.baseline
    if judged.assessment.learned and learned in (max(2, int(share * needed)) for share in WAVEFORM_SHARES):
        _keep_baseline(update, judged)
    if judged.timing.place:
        return
    # A machine that runs by day and stands by night leaves its running snapshots in the thinned history.
    if new_step := (step := int(time // limits.TREND_STEP_S)) != surveys.step:
        surveys.step = step
        update.thin(judged.entry)
    if sensor.model or sensor.recent.ladder.doubted:  # The room that a provisional normal gives up is no growth.
        _follow_growth(update, judged, assessor, new_step)

    for_baseline = judged.assessment.learned and learned % max(1, needed // BASELINE_READINGS) == 0
    changing = judged.assessment.is_anomaly() and sensor.streak < MIN_RECENT
    if (new_step or for_baseline or changing) and sensor.taken > 1 and (snapshot := judged.reading.snapshot()):
        _follow_shaft(update, judged, snapshot, assessor)
        if not surveys.spectra or time // DAY_S > surveys.spectra[-1] // DAY_S:
            kept = archive.thinned([*surveys.spectra, time])
            update.spectra |= dict.fromkeys(set(surveys.spectra) - set(kept))
            update.spectra[time], surveys.spectra = archive.kept_spectra(snapshot, sensor.settings.rpm), kept
        if new_step and sensor.model and not (sensor.baseline_waveform or sensor.alarms or changing):
            _keep_baseline(update, judged)  # Its model was made elsewhere.


def note_answer(update: Update, outcome: Outcome) -> None:
    """To a `vibration` alarm. After `no_fault`, the shaft as it is now becomes its baseline."""
    surveys = update.sensor.recent.surveys
    surveys.shaft = ShaftRecord((outcome == "no_fault" and surveys.shaft.recent) or surveys.shaft.baseline)


def _keep_baseline(update: Update, judged: Judged) -> None:
    if judged.reading.waveform is not None:
        name = update.sensor.baseline_waveform = update.new_id()
        update.waveforms[name] = judged.reading


def _follow_growth(update: Update, judged: Judged, assessor: Assessor, new_step: bool) -> None:
    sensor, surveys, time = update.sensor, update.sensor.recent.surveys, judged.timing.time
    due = time - int.from_bytes(surveys.times[-4:], "little") >= LEVEL_GAP_S
    if not (judged.assessment.trace and (due or new_step)):
        return
    level_db, danger_db = assessor.growth_db(judged.assessment)
    if due:
        surveys.times = surveys.times[4 - 4 * LEVELS :] + int(time).to_bytes(4, "little")
        surveys.growth_db = surveys.growth_db[2 - 2 * LEVELS :] + np.float16(level_db).tobytes()
    if (called_out := sensor.recent.ladder.doubted) or new_step:
        times, levels_db = np.frombuffer(surveys.times, "<u4"), np.frombuffer(surveys.growth_db, np.float16)
        in_danger = called_out and "bearing" in sensor.alarms and sensor.alarms["bearing"].severity == "danger"
        sensor.growth = growth(times, levels_db, None if in_danger else danger_db)


def _follow_shaft(update: Update, judged: Judged, snapshot: Snapshot, assessor: Assessor) -> None:
    sensor, settings, surveys = update.sensor, update.sensor.settings, update.sensor.recent.surveys
    if (orders := shaft_orders(snapshot, snapshot.rpm or settings.rpm)) is None:
        return
    judged.entry.orders = {"1x": round(orders.at(1), 3), "2x": round(orders.at(2), 3)} | {
        f"{name} {part}".strip(): assessor.impacts_db(order * orders.rpm / 60, judged.assessment)
        for name, each in settings.fault_orders().items()
        for part, order in asdict(each).items()
        if order
    }
    if limit_alarms.is_answered(sensor, "vibration", judged.timing.time):
        return
    if len(readings := surveys.shaft.baseline) < BASELINE_READINGS and judged.assessment.is_anomaly():
        # What has changed is no baseline, so the readings so far must do.
        if not (readings and sensor.model):
            return
        surveys.shaft = ShaftRecord((readings * BASELINE_READINGS)[:BASELINE_READINGS])
    surveys.shaft = surveys.shaft.after(orders)
    if fault := surveys.shaft.fault(settings.passes or ()):
        seen = fault.fault, sentences.shaft(fault), replace(evidence.gather(update, judged), shaft=fault)
        limit_alarms.report(update, judged, "vibration", seen, "warning", judged.timing.time)
