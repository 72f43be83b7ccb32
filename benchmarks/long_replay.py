"""`replay` of hourly one-second, three-axis snapshots, against their features alone.

python -m benchmarks.long_replay [--rate 25600] [--years 1 10]
"""

import argparse
import os
import time
from datetime import datetime, timedelta
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np
from benchmarks.commands import run

from bearingwatch_model.detector import measure
from bearingwatch_model.recordings.simulator import SimulatedBearing

FIRST, HOURS_A_YEAR = datetime(2015, 1, 1), 8760
# A prime, so that it keeps step with no day or week.
POOL = 211


def write(folder, pool, hours):
    """A dated file for each hour. Each pass over the pool has another gain, so that no snapshot repeats."""
    for hour in range(hours):
        samples = pool[hour % POOL].samples * (1 + hour // POOL * 1e-5)
        np.save(folder / f"{FIRST + timedelta(hours=hour):%Y-%m-%d_%H-%M-%S}.npy", samples)


def features_s(pool, hours):
    """For half of the hours, from a tenth of that. It is taken before and after the replay."""
    start = time.process_time()
    for some in batched(range(hours // 20), 240, strict=False):
        measure([pool[hour % POOL] for hour in some])
    return (time.process_time() - start) * 10


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=25600)
    parser.add_argument("--years", type=int, nargs="+", default=[1])
    options = parser.parse_args()
    bearing = SimulatedBearing(7, rate_hz=options.rate, samples=options.rate, channels=3)
    pool = [bearing.snapshot(300 + index) for index in range(POOL)]
    for hours in (years * HOURS_A_YEAR for years in options.years):
        with TemporaryDirectory(dir=Path(__file__).parent) as folder:
            write(Path(folder), pool, hours)
            alone_s = features_s(pool, hours)
            took_s, peak_mb = run("replay", folder, "--sample-rate", options.rate, "--rpm", pool[0].rpm, repeats=1)
            alone_s += features_s(pool, hours)
        print(f"{hours:,} snapshots: {took_s:.1f} s and {peak_mb:.0f} MB; the features alone: {alone_s:.1f} s")


if __name__ == "__main__":
    main()
