"""Scoring from host memory and fleet adaptation, on the CPU or a GPU. It needs only `model/`:

PYTHONPATH=model python benchmarks/device.py [--device cuda]
"""

import argparse
import os
import time
from copy import deepcopy

os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np
import torch

from bearingwatch_model import detector
from bearingwatch_model.recordings.simulator import SimulatedBearing

SENSORS, BASELINE = 1000, 100


def fastest_s(action, device, repeats=3):
    def once():
        start = time.perf_counter()
        action()
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    return min(once() for _ in range(1 + repeats))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu", choices=["cpu", "cuda"])
    device = parser.parse_args().device
    print(torch.cuda.get_device_name() if device == "cuda" else "CPU, one core")

    bearing, memory = SimulatedBearing(0), detector.Memory()
    snapshots = [bearing.snapshot(300 + index) for index in range(BASELINE + SENSORS)]
    learner = detector.Assessor(memory, None, BASELINE)
    for measurement in detector.measure(snapshots[:BASELINE], device):
        learner.learn(heard := detector.Heard(measurement, bearing.rate_hz), learner.duty(heard))
    source, trainer = detector.load_model(), detector.Trainer(device)
    for count in (1, 256, SENSORS) if device == "cuda" else (1, 256):
        took_s = fastest_s(lambda count=count: trainer.adapt(source, [memory] * count), device, 1 + 9 // count)
        print(f"adapting {count:,} sensors together: {took_s:.3f} s, {1000 * took_s / count:.1f} ms each")

    [model] = trainer.adapt(source, [memory])
    memory.adopt(model)
    assessors = [detector.Assessor(deepcopy(memory), deepcopy(model), BASELINE) for _ in range(SENSORS)]
    batch = snapshots[BASELINE:]

    def score():
        for assessor, measurement in zip(assessors, detector.measure(batch, device), strict=True):
            assessor.assess(heard := detector.Heard(measurement, bearing.rate_hz), assessor.duty(heard))

    host = torch.from_numpy(np.stack([each.samples for each in batch]))
    actions = {"measuring and assessing": score, "measuring alone": lambda: detector.measure(batch, device)}
    if device == "cuda":
        pinned = host.pin_memory()
        actions |= {"copying alone": lambda: host.to(device), "copying alone, pinned": lambda: pinned.to(device)}
    for name, action in actions.items():
        took_s = fastest_s(action, device)
        print(f"{name}: {SENSORS / took_s:,.0f} snapshots/s, {host.nbytes / took_s / 1e9:.2f} GB/s")


if __name__ == "__main__":
    main()
