"""The detector alone, with no service. This imports only `model/`, so the CUDA tests can use it."""

import msgspec
import numpy as np

from bearingwatch_model import detector
from bearingwatch_model.detector.measurement import rows_of
from bearingwatch_model.devices import CPU


def heard(snapshots, device=CPU, elapsed_s=3600.0):
    return [
        detector.Heard(
            each, one.rate_hz, one.rpm, one.load, one.regime, elapsed_s, False, one.samples.shape[1] / one.rate_hz
        )
        for one, each in zip(snapshots, detector.measure(snapshots, device), strict=True)
    ]


def learned(some):
    memory = detector.Memory()
    assessor = detector.Assessor(memory, None, len(some))
    for each in some:
        assessor.learn(each, assessor.duty(each))
    return memory


def watching(baseline, device=CPU):
    """An assessor that has been adapted to these snapshots, and its memory."""
    memory = learned(baseline)
    [model] = detector.Trainer(device).adapt(detector.load_model(), [memory])
    memory.adopt(model)
    return detector.Assessor(memory, model, len(baseline)), memory


def assess(assessor, some):
    return [assessor.assess(each, assessor.duty(each)) for each in some]


def assert_alike(found, expected):
    """Measurements, to within rounding."""
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one.powers(), other.powers(), 1e-3)
        np.testing.assert_allclose(rows_of(one.lines), rows_of(other.lines).astype(int), atol=1)
        np.testing.assert_allclose(*(np.hstack(msgspec.structs.astuple(each)[2:]) for each in (one, other)), 1e-3)
