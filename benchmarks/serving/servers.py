"""Starting each server on loopback, and measuring it."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import uvloop
from benchmarks.serving import fleet, load, release

CORES = len(os.sched_getaffinity(0))
BATCHED = "mosec, batched requests"
RELEASE = "release 0.1.0"
FORMS = {
    "bearingwatch": "binary",
    RELEASE: "binary",
    "mosec": "frame",
    BATCHED: "frame",
    "litserve": "base64",
    "plain": "binary",
}
# Workers, batch size and milliseconds to wait for a batch. Others tried on two cores differed by less than the noise.
PEER_SETTINGS = {
    "mosec": (CORES, 128, 1),
    "litserve": (CORES, 64, 2),
    "plain": (CORES, 0, 0),
    BATCHED: (CORES + 1, 2, 1),
}


def environment(name, url, port=0):
    workers, batch, wait_ms = PEER_SETTINGS.get(name, (0, 0, 0))
    settings = {"PORT": port, "REDIS": url, "WORKERS": workers, "BATCH": batch, "WAIT_MS": wait_ms}
    mosec = {"ADDRESS": "127.0.0.1", "PORT": port, "LOG_LEVEL": "error", "TIMEOUT": 120_000, "CAPACITY": 4096}
    return {
        **os.environ,
        **{f"PEER_{key}": str(value) for key, value in settings.items()},
        **{f"MOSEC_{key}": str(value) for key, value in mosec.items()},
    }


class Server:
    def __init__(self, name, url, port, process):
        self.name, self.url, self.port, self._process = name, url, port, process

    def measure(self, requests, connections, seconds, rate=None):
        """Return the load, having checked that every reply was a 200 and every snapshot in it was stored as new."""

        async def run():
            before = await self._stored()
            result = await load.run(self.port, requests, connections, seconds, rate)
            assert set(result.statuses) == {200}, (self.name, result.statuses)
            assert await self._stored() - before == result.statuses[200] * requests.per_request, self.name
            return result

        return uvloop.run(run())

    async def _stored(self):
        if self.name != RELEASE:
            return await fleet.stored(self.url)
        return release.stored(self.url)

    def warm_up(self, requests, connections, seconds):
        uvloop.run(load.run(self.port, requests, connections, seconds))

    def throughput(self, requests, connections, seconds):
        result = self.measure(requests, connections, seconds)
        return result.statuses[200] * requests.per_request / result.seconds

    def memory_mb(self):
        """The most that each of its processes has held."""
        statuses = (Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2] for pid in self._pids())
        return [int(status.split()[0]) / 1000 for status in statuses if status]

    def freeze(self, how=signal.SIGSTOP):
        for pid in self._pids():
            os.kill(pid, how)

    @contextmanager
    def thawed(self):
        self.freeze(signal.SIGCONT)
        time.sleep(0.2)
        yield
        time.sleep(0.05)
        self.freeze()

    def _pids(self):
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(ProcessLookupError):
                if os.getsid(int(path.name)) == self._process.pid:
                    yield int(path.name)


@contextmanager
def serving(name, url, workers=CORES):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    words = ["benchmarks.serving.peers", name.partition(",")[0]]
    if name in ("bearingwatch", RELEASE):
        words = ["bearingwatch", "serve", f"--port={port}", f"--redis-url={url}", f"--api-key={fleet.KEY}"]
        words.append(f"--workers={workers}")
    process = subprocess.Popen(
        [release.python() if name == RELEASE else sys.executable, "-m", *words],
        env=environment(name, url, port),
        stdout=subprocess.DEVNULL,
        stderr=None if os.environ.get("VERBOSE") else subprocess.DEVNULL,
        start_new_session=True,
    )
    server = Server(name, url, port, process)
    try:
        _wait_until_idle(server, process)
        yield server
    finally:
        server.freeze(signal.SIGCONT)
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(6)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _wait_until_idle(server, process):
    """Every worker has started when the port is open and memory has stopped growing."""
    before = None
    while process.poll() is None:
        time.sleep(1)
        with suppress(OSError), socket.create_connection(("127.0.0.1", server.port)):
            if before and sum(server.memory_mb()) - before < 1:
                return
            before = sum(server.memory_mb())
    raise RuntimeError(f"{server.name} did not start; run again with VERBOSE=1")
