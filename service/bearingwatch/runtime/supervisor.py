"""The parent process: it owns the port and the private Redis, and keeps the workers running. It imports no torch."""

import logging
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from prometheus_client import multiprocess

from bearingwatch.errors import UnavailableError
from bearingwatch.runtime import folder, logs
from bearingwatch.runtime.config import Config
from bearingwatch.store.private_server import PrivateRedis, private_redis, try_lock
from bearingwatch_model.errors import InputError

READY = "ready"
DRAIN_S = 4.0
RESTART_S = 1.0
BACKLOG = 4096
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

log = logging.getLogger(__name__)


class _Worker:
    def __init__(self, role: str, config: Config, listener: socket.socket | None, metrics_dir: str) -> None:
        self.role, self._config, self._metrics_dir = role, config, metrics_dir
        self._descriptors = [listener.fileno()] if listener else []
        self._start()

    def _start(self) -> None:
        self._started = time.monotonic()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "bearingwatch.runtime.worker", self.role, *map(str, self._descriptors)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            pass_fds=self._descriptors,
            env={**os.environ, "PROMETHEUS_MULTIPROC_DIR": self._metrics_dir},
            process_group=0,  # Ctrl-C is for the parent alone, which stops things in order.
        )
        assert self.process.stdin
        with suppress(BrokenPipeError):
            self.process.stdin.write(msgspec.json.encode(self._config) + b"\n")

    def report(self) -> str:
        """`READY`, or why the worker could not start."""
        assert self.process.stdout
        return self.process.stdout.readline().decode().strip() or f"the {self.role} process ended; the log says why"

    def revive(self) -> None:
        if self.process.poll() is None or time.monotonic() - self._started < RESTART_S:
            return
        report = self.report()
        reason = "" if report == READY or self.process.returncode < 0 else f": {report}"
        log.error("the %s process ended with status %s and is restarted%s", self.role, self.process.returncode, reason)
        self.process.communicate()
        multiprocess.mark_process_dead(self.process.pid, self._metrics_dir)  # type: ignore[no-untyped-call]
        self._start()


class Service:
    """A running replica. Call `tend` every so often."""

    def __init__(self, config: Config, workers: list[_Worker], redis: PrivateRedis | None) -> None:
        self.url = config.url()
        self.key = config.api_key or ""
        self._workers, self._redis = workers, redis

    def tend(self) -> None:
        if self._redis and self._redis.ensure():
            log.error("Redis had ended and is restarted")
        for worker in self._workers:
            worker.revive()


@contextmanager
def running(config: Config) -> Iterator[Service]:
    """Enter once every worker is ready. A signal to stop ends the block with `SystemExit`."""
    logs.set_up("supervisor", config.quiet)
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Under nohup, stay.
            signal.signal(number, _stop)
    with ExitStack() as stack:
        data_dir, redis = Path(config.data_dir), None
        if not (config.redis_url and config.api_key):
            data_dir = folder.create(data_dir)
        if not config.redis_url and stack.enter_context(try_lock(data_dir)) is None:
            raise InputError(f"another bearingwatch is using {data_dir}; stop it, or give another --data-dir")
        listeners = [stack.enter_context(each) for each in _listen(config.host, config.port, config.workers)]
        key = folder.admin_key(data_dir, config.api_key)
        if not config.redis_url:
            redis = stack.enter_context(private_redis(data_dir))
        url, port = redis.url if redis else config.redis_url, listeners[0].getsockname()[1]
        config = msgspec.structs.replace(config, api_key=key, redis_url=url, port=port, private_redis=bool(redis))

        metrics_dir = stack.enter_context(TemporaryDirectory(prefix="bearingwatch-metrics-"))
        workers: list[_Worker] = []
        stack.callback(_drain, workers, listeners[:])
        for role in config.roles():
            workers.append(_Worker(role, config, listeners.pop() if role == "api" else None, metrics_dir))  # noqa: PERF401
        for worker in workers:
            if (report := worker.report()) != READY:
                raise UnavailableError(report)
        yield Service(config, workers, redis)


def _stop(*_: object) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    raise SystemExit(0)


def _listen(host: str, port: int, count: int) -> list[socket.socket]:
    """A socket for each worker, so that the kernel spreads connections evenly."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        # Bound once without sharing, or a second service would silently take half of the first one's requests.
        with socket.create_server((host, port), family=family) as probe:
            port = probe.getsockname()[1]
        return [
            socket.create_server((host, port), family=family, backlog=BACKLOG, reuse_port=True) for _ in range(count)
        ]
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise InputError(f"cannot listen on {host}:{port}: {cause}; give another --host or --port") from None


def _drain(workers: list[_Worker], listeners: list[socket.socket]) -> None:
    for listener in listeners:
        listener.close()
    for worker in workers:
        worker.process.terminate()
    deadline = time.monotonic() + DRAIN_S
    for worker in workers:
        with suppress(subprocess.TimeoutExpired):
            worker.process.wait(max(0.0, deadline - time.monotonic()))
        worker.process.kill()
        worker.process.communicate()
