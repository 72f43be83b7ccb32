"""The promises that must hold at the end of a chaos run."""

import json
import re
from collections import Counter, defaultdict
from operator import itemgetter

import msgspec
import pytest

from bearingwatch.offline.replay import Replay
from bearingwatch.wire.schemas import SEVERITIES
from bearingwatch.wire.settings import Settings
from bearingwatch_model.detector import load_model
from chaos_plant import PATIENCE_S, story_line
from harness import BASELINE, until

MARGIN = 0.001


def check_counts(machine, history):
    """Return the machine's snapshots in the order in which they were committed."""
    indexes = {timestamp: index for index, (timestamp, _) in enumerate(machine.made)}
    for verdict in history:
        machine.numbers[indexes[round(verdict.timestamp.timestamp(), 3)]].add(verdict.number)
    assert all(len(numbers) == 1 for numbers in machine.numbers.values()), f"{machine.name}: a snapshot counted twice"
    assert max(machine.firsts.values(), default=0) <= 1, f"{machine.name}: a snapshot was called new twice"
    order = sorted((number, index) for index, [number] in machine.numbers.items())
    expected = list(range(1, len(machine.made) + 1))
    assert [number for number, _ in order] == expected, f"{machine.name}: an accepted snapshot was lost"
    assert [each.number for each in history] == expected, f"{machine.name}: its history has a gap or a repeat"
    return [index for _, index in order]


def check_against_replay(machine, order, history, events, model):
    """Up to its first new bearing. When a backlog is reviewed, and so when an alarm comes, depends on the batches."""
    end = min((sent for sent, alarm in machine.repairs.items() if alarm.resolution == "replaced"), default=len(order))
    if any(machine.made[index][1] for index in order[:BASELINE]):
        return 0  # What joins the baseline then depends on that too.
    replay = Replay(machine.name, model, Settings(baseline=BASELINE))
    verdicts = [step.verdict for step in replay.judge(map(machine.snapshot, order[:end]))]
    assert [each.state for each in history[:end]] == [each.state for each in verdicts], machine.name
    ours, theirs = ([each.distance for each in some] for some in (history[:end], verdicts))
    assert ours == pytest.approx(theirs, abs=MARGIN), machine.name
    assert events or not any(each.severity == "danger" for each in verdicts[:-10]), f"{machine.name}: no alarm came"
    return end


def check_alarms(machine, events):
    """Each is raised once, climbs each step once, and ends once, as its repair or its recovery says."""
    stories = defaultdict(list)
    for event in events:
        stories[event.alarm.id].append(event)
    for story in stories.values():
        told = " ".join(event.name for event in story)
        assert re.fullmatch(r"raised( escalated| acknowledged| standing)*( resolved)?", told), (machine.name, told)
        climbed = [event.alarm.severity for event in story if event.name in ("raised", "escalated")]
        if story[0].alarm.kind == "bearing":
            assert climbed == sorted(set(climbed), key=SEVERITIES.index), (machine.name, climbed)
    ended = [event.alarm.id for event in events if event.name == "resolved"]
    assert Counter(ended) >= Counter(alarm.id for alarm in machine.repairs.values()), machine.name
    kinds = [story[0].alarm.kind for name, story in stories.items() if name not in ended]
    assert len(kinds) == len(set(kinds)), f"{machine.name}: it has two open alarms of a kind"


def check(machines, plant, heard, published, figures):
    client = plant.replicas[0].client
    until(plant.is_settled, "the last models and reviews", PATIENCE_S)
    stored = sorted(plant.stored_events(), key=itemgetter(0))
    until(lambda: len(heard) >= len(stored), "the subscriber to catch up")
    told = sorted((story_line(each.name, msgspec.to_builtins(each.alarm)) for each in heard), key=itemgetter(0))
    assert told == stored, "the subscriber missed or repeated an event"
    until(lambda: {story_line(**json.loads(each.payload)) for each in published[:]} == set(stored), "MQTT's events")

    model = load_model(None)
    for machine in machines:
        history = sorted(client.history(machine.name), key=lambda verdict: verdict.number)
        events = [notice for notice in heard if notice.alarm.sensor == machine.name]
        order = check_counts(machine, history)
        figures["verdicts replayed"] += check_against_replay(machine, order, history, events, model)
        check_alarms(machine, events)
        latest = {each.alarm.id: (each.alarm.status, each.alarm.severity) for each in events}
        listed = {each.id: (each.status, each.severity) for each in client.alarms(machine.name)}
        assert listed == latest, (machine.name, listed.items() ^ latest.items())
        figures["snapshots"] += len(history)
        figures["first replies lost"] += sum(not count for count in machine.firsts.values())
        figures["bearings replaced"] += sum(each.resolution == "replaced" for each in machine.repairs.values())
    figures.update(f"alarms {notice.name}" for notice in heard)
    figures.update(
        f"sensor alarms for {each.alarm.cause}" for each in heard if each.alarm.cause and each.name == "raised"
    )
