"""The servers of the chaos run, and the blows that they take."""

import json
import os
import random
import resource
import signal
import subprocess
import time
from itertools import chain

from bearingwatch.store import records
from broker import Mosquitto
from harness import Cluster, Service, until
from link import LossyLink

LOST_TO_REPLICAS = 0.01
PATIENCE_S = 300


class Plant:
    """All that can be harmed. Each blow returns when it is over."""

    def __init__(self, stack, folder, seed):
        self.cluster, self.broker = stack.enter_context(Cluster(folder)), stack.enter_context(Mosquitto(folder))
        self.links = [stack.enter_context(LossyLink([node.port], 0, seed)) for node in self.cluster.nodes]
        for node, link in zip(self.cluster.nodes, self.links, strict=True):
            node.configure(cluster_announce_port=link.port)
        options = {"redis_url": f"redis://127.0.0.1:{self.links[0].port}", "mqtt_url": self.broker.url}
        self.replicas = [stack.enter_context(Service(folder / name, **options)) for name in "ab"]
        self._chance = random.Random(seed)
        until(self._subscriber, "the subscription")

    def lose_replies(self, share):
        for link in self.links:
            link.loss = share

    def strike(self, blow):
        chance, replica = self._chance, self._chance.choice(self.replicas)
        key = chance.choice(sorted(key for node in self.cluster.nodes for key in node.client.keys("*:states"))).decode()
        node = self.cluster.holder(key)
        match blow:
            case "redis":
                node.kill()
                time.sleep(chance.random())
                mend(node).start()
            case "disk":  # The limit falls in the middle of a write, and Redis ends there.
                size = max(path.stat().st_size for path in node.folder.glob("*/*.incr.aof")) + chance.randrange(10**5)
                resource.prlimit(node.process.pid, resource.RLIMIT_CORE, (0, 0))
                resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (size, size))
                node.process.wait(PATIENCE_S)
                mend(node).start()
            case "replica":
                replica.kill()
                self.lose_replies(0)  # A replica that cannot examine Redis does not start.
                replica.start()
                self.lose_replies(LOST_TO_REPLICAS)
            case "moved slots":
                with self.cluster.moving(key, chance.choice([n for n in self.cluster.nodes if n is not node])) as move:
                    for _ in range(3):
                        move(lambda _: chance.random() < 0.5)
                        time.sleep(chance.random())
            case "full memories":
                node.client.config_set("maxmemory", 1)
                time.sleep(chance.uniform(1, 2))
                node.client.config_set("maxmemory", 0)
            case "broker restarts":
                self.broker.stop()
                self.broker.start()
            case role:
                replica = until(self._subscriber, "the subscription", PATIENCE_S) if role == "mqtt" else replica
                os.kill(until(lambda: dict(replica.children()).get(role)), signal.SIGKILL)
                time.sleep(2)
        until(lambda: all(node.client.cluster("info")["cluster_state"] == "ok" for node in self.cluster.nodes))
        replica.client.request("GET", "/readyz")

    def is_settled(self):
        """A model that comes, or a backlog that the next sweep reviews, may still change an alarm."""
        rows = [
            row for node in self.cluster.nodes for key in node.client.keys("*:states") for row in node.client.hvals(key)
        ]
        return not any(each.adapting or each.unreviewed for each in map(records.sensor, rows)) or time.sleep(0.2)

    def stored_events(self):
        streams = [node.client.xrange(key) for node in self.cluster.nodes for key in node.client.keys("*:events")]
        return [story_line(row[b"name"].decode(), json.loads(row[b"alarm"])) for _, row in chain(*streams)]

    def _subscriber(self):
        time.sleep(0.2)
        return next((each for each in self.replicas if each.metric("bearingwatch_mqtt_connected")), None)


def mend(node):
    """As the manual says to do before an outside Redis is started again."""
    words = ["redis-check-aof", "--fix", "appendonlydir/appendonly.aof.manifest"]
    subprocess.run(words, cwd=node.folder, input=b"y\n", check=True, capture_output=True)
    return node


def story_line(event, alarm):
    return alarm["sensor"], event, alarm["id"], alarm["severity"]
