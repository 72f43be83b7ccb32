"""Measuring from host memory and fleet adaptation, on the CPU or a GPU. It needs only `model/`:

PYTHONPATH=model python benchmarks/device.py [--device cuda]
"""

import argparse
import os
import statistics
import time
from dataclasses import replace
from functools import partial

os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np
import torch

from bearingwatch_model import detector
from bearingwatch_model.devices import CPU, choose_device
from bearingwatch_model.recordings.simulator import SimulatedBearing

BASELINE = 100
# Channels, samples, and the snapshots in each batch that is timed.
BATCHES = (2, 2560, (1, 16, 128, 1000)), (3, 25600, (1, 16, 512)), (3, 100_000, (1, 128))


def median_s(action, device, repeats=5):
    def once():
        start = time.perf_counter()
        action()
        if device != CPU:
            torch.cuda.synchronize()
        return time.perf_counter() - start

    once()
    return statistics.median(once() for _ in range(repeats))


def adaptation(device):
    bearing, memory = SimulatedBearing(0), detector.Memory()
    learner = detector.Assessor(memory, None, BASELINE)
    for measurement in detector.measure([bearing.snapshot(300 + index) for index in range(BASELINE)]):
        learner.learn(heard := detector.Heard(measurement, bearing.rate_hz), learner.duty(heard))
    source, trainer = detector.load_model(), detector.Trainer(device)
    for count in 1, 1000:
        took_s = median_s(partial(trainer.adapt, source, [memory] * count), device, 1 + 4 // count)
        print(f"adapting {count:,} together: {took_s:.3f} s")


def measuring(device, channels, samples, counts):
    """A GPU is set beside one core, and beside copying the same samples from ordinary and from pinned memory."""
    bearing = SimulatedBearing(0, samples=samples, channels=channels)
    pool = [bearing.snapshot(300 + index) for index in range(8)]
    for count in counts:
        batch = [replace(pool[index % 8], samples=pool[index % 8].samples.copy()) for index in range(count)]
        times_s = {"one core": median_s(partial(detector.measure, batch), CPU, 1 + 16 // count)}
        if device != CPU:
            host = torch.from_numpy(np.stack([each.samples for each in batch]))
            times_s["GPU"] = median_s(partial(detector.measure, batch, device), device)
            times_s["copy"] = median_s(partial(host.to, device), device)
            times_s["pinned copy"] = median_s(partial(host.pin_memory().to, device), device)
        print(f"{count:,} of {channels} × {samples:,}:", *(f"{name} {s * 1e3:.2f} ms;" for name, s in times_s.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])
    device = choose_device(parser.parse_args().device)
    print("CPU" if device == CPU else torch.cuda.get_device_name())
    adaptation(device)
    for each in BATCHES:
        measuring(device, *each)


if __name__ == "__main__":
    main()
