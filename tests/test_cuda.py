"""The CUDA path against the CPU's. It needs only `model/`, and runs on Python 3.12:

PYTHONPATH=model:tests python -m pytest --noconftest -c /dev/null tests/test_cuda.py
"""

import numpy as np
import pytest
import torch

from assessed import assess, heard, watching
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
