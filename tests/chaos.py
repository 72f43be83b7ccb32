"""A fleet streams over HTTP and MQTT through two replicas on a Redis Cluster, while things go wrong.

    python tests/chaos.py --kills 500 --seed 1

Processes are killed, disks and memory fill up, slots move, the broker restarts, replies are lost, and snapshots come
twice or as backlogs. The seed fixes the bearings and the order of the blows. What each interrupts is left to chance.
"""

import argparse
import json
import random
import sys
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from bearingwatch.client import Client, ServiceError
from bearingwatch.wire.frames import to_frame
from bearingwatch_model.recordings.simulator import SimulatedBearing
from chaos_checks import check
from chaos_plant import LOST_TO_REPLICAS, PATIENCE_S, Plant
from harness import BASELINE, KEY, until
from link import LossyLink

SENSORS, GATEWAYS = 100, 4
"""The last gateway speaks MQTT."""
VICTIMS = ("redis", "learner", "replica", "api", "mqtt", "disk")
# One of these comes with every second kill.
TROUBLES = ("moved slots", "full memories", "broker restarts")
# Each bout has a new fleet, so that the whole of its history is still kept when it is checked.
BOUT_KILLS = 50
# The chance, in each round, that a sensor goes offline, and the most snapshots that it then holds back.
OFFLINE, LONGEST_BACKLOG = 0.03, 60
RESENT, LOST_TO_CLIENTS = 0.1, 0.05
# The share of repairs after which a sensor must be adapted again.
REPLACED = 0.1
ROUND_S = 0.5


class Machine:
    """A bearing that fails, is repaired and fails again, and all that the service has said of it."""

    def __init__(self, name, seed):
        self.name, self._random = name, random.Random(seed)
        self._bearings = [SimulatedBearing(seed, fault=fault, growth=0) for fault in (None, "outer")]
        self._fails_at = BASELINE + self._random.randrange(20)
        self._fault_gain = self._random.choice([1, 4])  # The louder fault escalates.
        self.made = []
        """The time of each snapshot so far, and whether it was of the fault."""
        self.numbers, self.firsts, self.repairs = defaultdict(set), Counter(), {}
        self.alarm, self.sent = None, []
        self._backlog, self._offline_until = [], 0

    def make(self):
        timestamp = max(time.time(), self.made[-1][0] + 0.01 if self.made else 0)  # Each is known by its own.
        self.made.append((round(timestamp, 3), len(self.made) >= self._fails_at))
        return len(self.made) - 1

    def round(self, last, figures):
        """What is sent now: two new snapshots, unless it is offline, and some of its backlog."""
        chance, new = self._random, [self.make(), self.make()]
        if not self._backlog and chance.random() < OFFLINE:
            self._offline_until = len(self.made) + chance.randrange(2, LONGEST_BACKLOG)
        if len(self.made) < self._offline_until and not last:
            self._backlog += new
            if len(self.made) + 2 >= self._offline_until:
                chance.choice([list.sort, list.reverse, chance.shuffle])(self._backlog)
            return []
        count = len(self._backlog) if last else chance.randrange(LONGEST_BACKLOG)
        late, self._backlog = self._backlog[:count], self._backlog[count:]
        figures["sent late"] += len(late)
        self.sent += new + late
        resent = [chance.choice(self.sent[-10:]) for _ in new if chance.random() < RESENT]
        figures["resent"] += len(resent)
        return new + late + resent

    def snapshot(self, index):
        timestamp, faulty = self.made[index]
        snapshot = self._bearings[faulty].snapshot(300 + index)
        return replace(snapshot, samples=snapshot.samples * (self._fault_gain if faulty else 1), timestamp=timestamp)

    def hear(self, index, verdict):
        self.numbers[index].add(verdict.number)
        self.firsts[index] += not verdict.duplicate
        if not verdict.duplicate:
            self.alarm = verdict.alarm

    def tend(self, client):
        if not self.alarm or self._random.random() < 0.7:
            return
        outcome = "replaced" if self._random.random() < REPLACED else "serviced"
        client.acknowledge(self.alarm)
        try:
            client.request("POST", f"/v1/alarms/{self.alarm}/resolve", repeatable=True, json={"resolution": outcome})
        except ServiceError as error:
            assert error.status == 409, error  # The first reply was lost.
        self.repairs[len(self.sent)] = next(each for each in client.alarms(self.name) if each.id == self.alarm)
        self.alarm = None
        self._fails_at = len(self.made) + BASELINE * (outcome == "replaced") + self._random.randrange(40)


def stream(url, machines, publisher, stopping):
    """One gateway. Over HTTP half of each machine's snapshots go to either replica, so they race for every sensor."""

    def send(client, batch):
        verdicts = client.send_many((machine.name, machine.snapshot(index)) for machine, index in batch)
        return list(zip(batch, verdicts, strict=True))

    def over_http(due):
        halves = [[(machine, index) for machine, some in due for index in some[half::2]] for half in range(2)]
        for (machine, index), verdict in chain(*list(pool.map(send, (one, other), halves))):
            assert not isinstance(verdict, ServiceError), verdict
            machine.hear(index, verdict)

    def over_mqtt(due):
        for machine, some in due:
            for index in some:
                frame = to_frame([(machine.name, machine.snapshot(index))])
                publisher.publish(f"bearingwatch/{machine.name}/snapshots", frame, qos=1)
        for machine, _ in due:
            until(partial(has_arrived, machine), f"the snapshots of {machine.name}: one was lost", PATIENCE_S)

    def has_arrived(machine):
        report = one.sensor(machine.name)
        machine.alarm = report.alarm
        return report.snapshots >= len(machine.sent) or time.sleep(0.1)

    figures, last = Counter(), False
    with Client(url, KEY, PATIENCE_S) as one, Client(url, KEY, PATIENCE_S) as other, ThreadPoolExecutor(2) as pool:
        while not last:
            last = stopping.wait(ROUND_S) and len(machines[0].made) >= 3 * BASELINE
            (over_mqtt if publisher else over_http)([(each, each.round(last, figures)) for each in machines])
            for machine in machines:
                machine.tend(one)
    if publisher:
        figures["snapshots over MQTT"] = sum(len(each.sent) for each in machines)
    return figures


def listen(notices, heard):
    with suppress(RuntimeError):  # Its client is closed at the end.
        for notice in notices:
            heard.append(notice)


def run(folder, kills, seed, sensors=SENSORS):
    """Return what happened, in numbers, or fail on the first promise that was broken."""
    chance, figures, heard, stopping = random.Random(seed), Counter(), [], threading.Event()
    machines = [Machine(f"machine-{n}", seed * SENSORS + n) for n in range(sensors)]
    with ExitStack() as stack:
        plant = Plant(stack, folder, seed)
        replicas = plant.replicas
        published = stack.enter_context(plant.broker.listening("bearingwatch/+/alarms", session="listener"))
        publishers = [None] * (GATEWAYS - 1) + [stack.enter_context(plant.broker.client(session="gateway"))]
        front = stack.enter_context(LossyLink([each.options["port"] for each in replicas], 0, seed))
        url = f"http://127.0.0.1:{front.port}"
        for machine in machines:
            replicas[0].client.configure(machine.name, baseline=BASELINE)
        notices = stack.enter_context(Client(url, KEY)).follow()
        threading.Thread(target=listen, args=(notices, heard), daemon=True).start()

        front.loss = LOST_TO_CLIENTS
        plant.lose_replies(LOST_TO_REPLICAS)
        pool = stack.enter_context(ThreadPoolExecutor(GATEWAYS))
        stack.callback(stopping.set)
        gateways = [pool.submit(stream, url, machines[n::GATEWAYS], publishers[n], stopping) for n in range(GATEWAYS)]
        victims, troubles = (
            chain(*(chance.sample(each, len(each)) for _ in range(kills))) for each in (VICTIMS, TROUBLES)
        )
        for number in range(kills):
            for blow in [next(victims), *([next(troubles)] if number % 2 else [])]:
                for ended in wait(gateways, chance.uniform(0.5, 2), FIRST_EXCEPTION).done:
                    ended.result()
                plant.strike(blow)
                figures[f"kills of {blow}" if blow in VICTIMS else blow] += 1
        stopping.set()
        for gateway in gateways:
            figures.update(gateway.result())

        plant.lose_replies(0)
        check(machines, plant, heard, published, figures)
        failures = [line["exception"] for each in replicas for line in each.log() if "exception" in line]
        assert not failures, f"the service logged {len(failures)} exceptions, first:\n{failures[0]}"
        figures["replies to clients cut"] = front.dropped
        figures["replies of Redis cut"] = sum(link.dropped for link in plant.links)
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=BOUT_KILLS)
    parser.add_argument("--seed", type=int, default=1)
    arguments, total = parser.parse_args(), Counter()
    for done in range(0, arguments.kills, BOUT_KILLS):
        count = min(BOUT_KILLS, arguments.kills - done)
        with TemporaryDirectory(prefix="bearingwatch-chaos-") as temporary:
            total.update(run(Path(temporary), count, arguments.seed + done))
        print(f"{done + count} kills are passed", file=sys.stderr)
    print(json.dumps(total, indent=2, sort_keys=True))
