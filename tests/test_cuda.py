"""The CUDA path against the CPU's. It needs only `model/`, and runs on Python 3.12:

PYTHONPATH=model:tests python -m pytest --noconftest -c /dev/null tests/test_cuda.py
"""

import numpy as np
import pytest
import torch

from assessed import assert_alike, assess, heard, watching
from bearingwatch_model.detector import features
from bearingwatch_model.devices import CPU
from bearingwatch_model.recordings.simulator import SimulatedBearing

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.mark.parametrize("samples", [2560, 32768])
def test_a_gpu_gives_the_cpus_assessments(samples):
    bearing = SimulatedBearing(3, samples=samples, fault="inner", onset=200)
    snapshots = [bearing.snapshot(index) for index in range(300)]
    found = []
    for device in CPU, "cuda":
        some = heard(snapshots, device)
        found.append(assess(watching(some[:100], device)[0], some[100:]))

    np.testing.assert_allclose(*([each.distance for each in side] for side in found), rtol=0.01, atol=0.01)
    on_cpu, on_gpu = ([bool(each.damage) for each in side].index(True) for side in found)
    assert on_cpu > 100
    assert abs(on_gpu - on_cpu) <= 1


@pytest.mark.parametrize("samples", [256, 3001, 25600, 600_000])
def test_a_gpu_measures_what_the_cpu_does_in_any_number_of_pieces(samples, monkeypatch):
    snapshots = [SimulatedBearing(seed, samples=samples, fault="outer", onset=0).snapshot(50) for seed in range(7)]
    monkeypatch.setattr(features, "GPU_PIECE_SAMPLES", 2 * snapshots[0].samples.size)
    assert_alike(features.measure(snapshots, "cuda"), features.measure(snapshots))
