"""Every server at every size, taking turns."""

import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager

import msgspec
from benchmarks.serving import fleet, release
from benchmarks.serving.fleet import HUGE, LARGE, MIXTURE, SIZES, USUAL, Requests
from benchmarks.serving.servers import BATCHED, CORES, FORMS, RELEASE, environment, serving

from bearingwatch_model.detector.features import measure
from bearingwatch_model.devices import CPU

LOADS = {**{str(size): (size,) for size in SIZES}, "mixture": MIXTURE}
OFFERED_PER_S = 500
PER_BATCH = 100


def connections(sizes):
    return 32 if sizes in ((LARGE,), (HUGE,)) else 256


def per_batch(sizes):
    return max(4, min(PER_BATCH, 2**21 * len(sizes) // sum(size.channels * size.samples for size in sizes)))


def run(url, rounds, seconds, release_url, names=tuple(FORMS), loads=LOADS):
    """All servers are up at once, and all but one are frozen. Short turns let a machine's moods hit each alike."""
    for size in (all_sizes := {size for sizes in loads.values() for size in sizes}):
        fleet.create(url, size)
    rates, others = defaultdict(lambda: defaultdict(list)), defaultdict(lambda: defaultdict(list))
    with ExitStack() as stack:
        bare, servers = stack.enter_context(_bare(url)), []
        for name in names:
            if name == RELEASE and not release.python():
                continue
            servers.append(stack.enter_context(serving(name, release_url if name == RELEASE else url)))
            for size in all_sizes if name == RELEASE else ():
                release.create(servers[-1].port, size)
            servers[-1].freeze()
        for label, sizes in loads.items():
            for number in range(rounds):
                bare(sizes, seconds / 3 if number else seconds)
                rates["the shared work, bare"][label].append(bare(sizes, seconds))
                rates["features alone"][label].append(_features_alone(sizes))
                for server in servers[number:] + servers[:number]:
                    with server.thawed():
                        for way, load in _ways(server.name, sizes).items():
                            server.warm_up(*load, seconds / 3 if number else seconds)
                            rates[way][label].append(server.throughput(*load, seconds))
                        if sizes == (USUAL,) and server.name != BATCHED:
                            _latencies(server, seconds, others[server.name])
    print_table("Snapshots a second", rates)
    print_table(f"At {USUAL}", others)


def _ways(name, sizes):
    """The requests and the number of connections, for each way in which this server is used."""
    ways = {}
    if name != BATCHED:
        ways[name] = Requests(FORMS[name], sizes), connections(sizes)
    if name in ("bearingwatch", RELEASE, BATCHED):
        batches = Requests("frame", sizes, per_request=per_batch(sizes))
        ways[name if name == BATCHED else f"{name}, batch route"] = batches, 8
    if name == "bearingwatch" and sizes == (USUAL,):
        ways[f"{name}, JSON"] = Requests("json", sizes), connections(sizes)
    return ways


def _latencies(server, seconds, found):
    requests = Requests(FORMS[server.name], (USUAL,))
    offered = server.measure(requests, 64, seconds, OFFERED_PER_S)
    found["one client, p50 ms"].append(server.measure(requests, 1, seconds / 2).percentile_ms(50))
    found[f"{OFFERED_PER_S}/s, p50 ms"].append(offered.percentile_ms(50))
    found[f"{OFFERED_PER_S}/s, p99 ms"].append(offered.percentile_ms(99))
    found["largest process, MB"].append(max(server.memory_mb()))
    found["all processes, MB"].append(sum(server.memory_mb()))


@contextmanager
def _bare(url):
    """One more process than cores, so that none stands idle while Redis syncs."""
    command, pipes = [sys.executable, "-m", "benchmarks.serving.peers", "bare"], subprocess.PIPE

    def rate(sizes, seconds):
        for number, worker in enumerate(workers):
            worker.stdin.write(
                msgspec.json.encode([seconds, (number, len(workers)), sizes, 2 * per_batch(sizes)]) + b"\n"
            )
            worker.stdin.flush()
        return sum(float(worker.stdout.readline()) for worker in workers)

    with ExitStack() as stack:
        workers = [
            stack.enter_context(subprocess.Popen(command, stdin=pipes, stdout=pipes, env=environment("bare", url)))
            for _ in range(CORES + 1)
        ]
        for worker in workers:
            worker.stdout.readline()
        yield rate


def _features_alone(sizes):
    """The rate of one core, times the cores."""
    batch = [fleet.snapshots(size)[number % fleet.KINDS] for number, size in enumerate(sizes * (2 * per_batch(sizes)))]
    batch = batch[: max(len(sizes), 2 * per_batch(sizes))]
    measure(batch, CPU)
    done, start = 0, time.perf_counter()
    while time.perf_counter() - start < 0.5:
        done += len(measure(batch, CPU))
    return CORES * done / (time.perf_counter() - start)


def print_table(title, rows):
    """The median of each cell's rounds, in Markdown."""
    columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (1 + len(columns))}")
    for name, cells in rows.items():
        medians = [statistics.median(cells[column]) if column in cells else None for column in columns]
        texts = ["" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in medians]
        print(f"| {name} | {' | '.join(texts)} |", flush=True)
