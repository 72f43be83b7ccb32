"""The `bearing` alarm. A change is a `watch`, damage a `warning`, and damage that cannot wait `danger`."""

from dataclasses import replace
from itertools import pairwise

from bearingwatch.monitor import alarms, clock, entry, evidence, history, sentences
from bearingwatch.monitor.evidence import Judged
from bearingwatch.monitor.state import HOUR_S, Service, Standing, Update, need, waveforms_of
from bearingwatch.monitor.streaks import Streak
from bearingwatch.wire.schemas import Alarm, Outcome, Severity, Verdict
from bearingwatch_model.detector import Assessor, Finding, Tuning, is_notable
from bearingwatch_model.vibration.growth import DAY_S

# A watch closes after this many streaks' worth of normal snapshots.
CALM_STREAKS = 2
# A watch is told when it has stood for a week, or for a day at this rise.
STANDING_S, LOUD_STANDING_S, LOUD_DB = 7 * DAY_S, DAY_S, 9.0
# After a service the bearing gets this long to settle, or this many snapshots; and each further time thrice as long.
SETTLING_S, SETTLING_SNAPSHOTS, LONGEST_SETTLING_S = 36 * HOUR_S, 30, 14 * DAY_S
# A call-out this long after a service is a new one.
LINKED_S = 60 * DAY_S
# A level is the median of three snapshots, so it takes this many to show what a service did.
SHOWN_AFTER = 3
# A history up to this long is gone through after each late snapshot, and a longer one as it grows by an eighth.
QUICK_REVIEW = 300
# The newest snapshots can complete a case that late ones began, so this many after them are reviewed too.
REVIEWED_AFTER = 20


def climb(update: Update, judged: Judged) -> None:
    """For each snapshot of a running machine."""
    sensor, ladder, own = update.sensor, update.sensor.recent.ladder, update.sensor.recent.clock
    _, new, assessment, (time, elapsed_s, _, place) = judged
    anomaly, length, since = assessment.is_anomaly(), 0, time
    if assessment.distance is not None:
        streak = ladder.streak
        length, since = streak.add_late(time, anomaly, place, _is_anomaly) if place else streak.add(time, anomaly)
        new.streak, sensor.streak = length, streak.length
    if not place:
        own.running, own.age_s = time, own.age_s + elapsed_s
        ladder.calm = ladder.calm + 1 if assessment.distance is not None and not anomaly else 0
    if time < ladder.answered:
        return
    _note_for_review(update, judged)
    if not place:
        _note_settling(update, judged)

    alarm = sensor.alarms.get("bearing")
    if assessment.damage and not _is_settling(update, assessment.damage):
        _call_out(update, judged, assessment.damage, since if length else time)
    elif alarm is None:
        if length >= sensor.settings.streak and not (assessment.damage or _is_settling(update, None)):
            _raise(update, judged, assessment.change(judged.reading.shape.rate_hz), "watch", since)
            ladder.calm = 0
    elif alarm.severity == "watch" and not place:
        _keep_watch(update, judged, alarm)


def review(update: Update, tuning: Tuning, at_once: bool) -> None:
    """Late snapshots show growth, or a run of impacts, only in their place among the others."""
    sensor, ladder, count = update.sensor, update.sensor.recent.ladder, history.length(update)
    if not (sensor.shape and ladder.notable > ladder.answered):
        sensor.unreviewed = 0
    elif at_once or count <= QUICK_REVIEW or 8 * sensor.unreviewed >= count:
        sensor.unreviewed, fitted = 0, sensor.recent.clock.fitted
        rows = map(entry.decode, need(update.kept.history, "history"))
        entries = [each for each in rows if each.trace and each.time >= fitted]
        gaps_s = [0.0, *(later.time - earlier.time for earlier, later in pairwise(entries))]
        assessor = Assessor(sensor.recent.memory, update.kept.model, sensor.settings.baseline, tuning)
        found = assessor.review(zip(gaps_s, (each.trace for each in entries), strict=False), sensor.shape.rate_hz)
        news = [(entries[index], damage) for index, damage in found if entries[index].time > ladder.answered]
        if news and not _is_settling(update, (worst := max(news, key=lambda pair: pair[1].danger))[1]):
            _call_out(update, worst[0], worst[1], news[0][0].time)


def note_answer(update: Update, alarm: Alarm, outcome: Outcome) -> None:
    sensor, recent, ladder = update.sensor, update.sensor.recent, update.sensor.recent.ladder
    called_out, now = alarm.severity != "watch", clock.present(recent.clock, update.now)
    if outcome == "no_fault":
        recent.memory.accept(damage=called_out)
        sensor.accepted_db, ladder.service = recent.memory.accepted_db(), None if called_out else ladder.service
        ladder.standing = {pattern: each for pattern, each in ladder.standing.items() if pattern != alarm.pattern}
    elif called_out:
        recent.memory.start_afresh()
        times = ladder.service.times + 1 if ladder.service and alarm.previous else 1
        ladder.service = Service(alarm.id, recent.clock.age_s, 0, times, alarm.severity == "danger")
    if called_out:
        ladder.answered, ladder.doubted = now, False
        sensor.closed_waveforms, sensor.recent_waveforms = waveforms_of(alarm), []
    ladder.streak, sensor.streak = Streak(answered=now), 0


def _is_anomaly(verdict: Verdict) -> bool | None:
    return None if verdict.score is None else verdict.anomaly


def _note_for_review(update: Update, judged: Judged) -> None:
    sensor, ladder, trace = update.sensor, update.sensor.recent.ladder, judged.entry.trace
    if notable := is_notable(trace):
        ladder.notable = max(ladder.notable, judged.timing.time)
    if judged.timing.place and trace:
        sensor.unreviewed, ladder.unsure = sensor.unreviewed + 1, REVIEWED_AFTER
    elif notable and ladder.unsure:
        sensor.unreviewed, ladder.unsure = sensor.unreviewed + 1, ladder.unsure - 1


def _note_settling(update: Update, judged: Judged) -> None:
    ladder = update.sensor.recent.ladder
    if service := ladder.service:
        service.age_s = service.age_s if service.snapshots else update.sensor.recent.clock.age_s
        service.snapshots += 1
        if (damage := judged.assessment.damage) and _is_settling(update, damage):
            ladder.answered = judged.timing.time  # Or a review would report later what is passed over now.


def _is_settling(update: Update, damage: Finding | None) -> bool:
    if (service := update.sensor.recent.ladder.service) is None:
        return False
    unshown = service.snapshots <= SHOWN_AFTER
    if damage and damage.danger:
        return service.in_danger and unshown
    patience_s = min(SETTLING_S * 3 ** min(service.times - 1, 3), LONGEST_SETTLING_S)
    early = update.sensor.recent.clock.age_s - service.age_s < patience_s
    return unshown or (early and (service.times > 1 or service.snapshots < SETTLING_SNAPSHOTS))


def _call_out(update: Update, seen: Judged | entry.Entry, damage: Finding, since: float) -> None:
    alarm = update.sensor.alarms.get("bearing")
    severity: Severity = "danger" if damage.danger else "warning"
    if alarm is None or alarm.severity == "watch":
        _raise(update, seen, damage, severity, since)
    elif severity == "danger" != alarm.severity:
        alarms.escalate(update, _refreshed(update, seen, alarm, damage, diagnose=True), severity)
    elif isinstance(seen, Judged) and not seen.timing.place:
        alarms.record(update, _refreshed(update, seen, alarm, damage, evidence.is_diagnosis_due(update, alarm)))
    update.sensor.recent.ladder.doubted |= alarm is None or alarm.severity == "watch"


def _raise(update: Update, seen: Judged | entry.Entry, finding: Finding, severity: Severity, since: float) -> None:
    """A call-out that grows out of a watch takes over its alarm, with the evidence of the damage."""
    sensor, service = update.sensor, update.sensor.recent.ladder.service
    found = evidence.gather(update, seen, finding)
    if severity != "watch":
        found = evidence.diagnosed(update, seen, found)
    summary = sentences.bearing(finding, found, sensor.settings, severity)
    linked = service and severity != "watch" and sensor.recent.clock.age_s - service.age_s < LINKED_S
    alarm = sensor.alarms.get("bearing") or alarms.new(update, "bearing", severity, summary, since)
    alarm = replace(
        alarm,
        summary=summary,
        first_summary=summary,
        evidence=found,
        latest=None,
        pattern=finding.pattern,
        previous=service.alarm if service and linked else None,
    )
    if alarm.severity == severity:
        alarms.record(update, alarm, "raised")
    else:
        alarms.escalate(update, replace(alarm, status="open"), severity)
    evidence.keep_waveform(update, seen, alarm)


def _refreshed(update: Update, seen: Judged | entry.Entry, alarm: Alarm, finding: Finding, diagnose: bool) -> Alarm:
    found, before = evidence.gather(update, seen, finding), alarm.latest or alarm.evidence
    found = replace(found, diagnosis=before.diagnosis if before else None)
    if diagnose and (newer := evidence.diagnosed(update, seen, found)).diagnosis:
        # A few snapshots may leave unclear what earlier ones have shown.
        named = found.diagnosis and found.diagnosis.fault != "unclear"
        found = found if named and newer.diagnosis.fault == "unclear" else newer
    severity = "danger" if finding.danger else alarm.severity
    summary = sentences.bearing(finding, found, update.sensor.settings, severity)
    return replace(alarm, summary=summary, latest=found, pattern=finding.pattern)


def _keep_watch(update: Update, judged: Judged, alarm: Alarm) -> None:
    sensor, ladder = update.sensor, update.sensor.recent.ladder
    if ladder.calm >= CALM_STREAKS * sensor.settings.streak:
        alarms.close(update, alarm, "recovered")
    elif judged.assessment.is_anomaly():
        change = judged.assessment.change(judged.reading.shape.rate_hz)
        # A pattern near the border of two kinds must not count as each in turn.
        pattern = alarm.pattern or change.pattern
        alarm = alarms.record(update, replace(_refreshed(update, judged, alarm, change, False), pattern=pattern))
        standing = ladder.standing.setdefault(pattern, Standing())
        # A stop, or a sensor that was away, is no time under watch.
        elapsed_s = min(judged.timing.elapsed_s, 2 * max(HOUR_S, sensor.health.spacing_s))
        standing.seconds += elapsed_s
        standing.loud_seconds += elapsed_s * (change.size_db >= LOUD_DB)
        if not standing.told and (standing.seconds >= STANDING_S or standing.loud_seconds >= LOUD_STANDING_S):
            standing.told = True
            if "vibration" not in sensor.alarms:  # That has brought someone to the machine already.
                alarms.record(update, alarm, "standing")
