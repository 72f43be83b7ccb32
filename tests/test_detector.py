from dataclasses import replace

import numpy as np
import pytest
import torch

from assessed import assess, heard, learned
from bearingwatch_model import daad, detector
from bearingwatch_model.daad.networks import initial_weights
from bearingwatch_model.detector import file
from bearingwatch_model.detector.features import analyse
from bearingwatch_model.detector.measurement import SEEN
from bearingwatch_model.errors import ModelError
from bearingwatch_model.recordings.simulator import SimulatedBearing

TRAINER = detector.Trainer()
BRIEF = detector.Trainer(training=daad.Schedule(steps=20, learning_rate=1e-2))


def features(seed, count, channels=2):
    bearing = SimulatedBearing(seed, channels=channels, fault="outer", onset=100, growth=10)
    return heard([bearing.snapshot(index) for index in range(count)])


def distances(model, some):
    return [each.distance for each in assess(detector.Assessor(detector.Memory(None), model, 100), some)]


@pytest.fixture(scope="module")
def starter():
    return detector.load_model()


def test_the_seed_decides_the_model():
    runs = [learned(features(0, 60)), learned(features(1, 60))]
    first, again, other = (BRIEF.train(runs, 30, seed).encoder for seed in (1, 1, 2))
    assert all(map(np.array_equal, first.arrays().values(), again.arrays().values(), strict=True))
    assert not np.array_equal(first.centre, other.centre)


def test_sensors_adapted_together_get_the_models_they_get_alone(starter):
    runs, sizes = [features(0, 120, 1), features(1, 120, 2), features(2, 120, 3)], (20, 100, 57)
    baselines = [learned(run[:size]) for run, size in zip(runs, sizes, strict=True)]
    for run, baseline, together in zip(runs, baselines, TRAINER.adapt(starter, baselines), strict=True):
        [alone] = TRAINER.adapt(starter, [baseline])
        np.testing.assert_allclose(distances(together, run), distances(alone, run), atol=0.001)


def test_a_stored_model_gives_the_same_distances(starter):
    run = features(0, 120)
    [model] = TRAINER.adapt(starter, [learned(run[:100])])
    found = distances(model, run)
    assert distances(detector.SensorModel.from_bytes(model.to_bytes()), run) == found
    assert max(found[:100]) < 1 < min(found[110:])


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("weight1", 0.0, "collapsed"),
        ("radius", 0.0, "collapsed"),
        ("weight0", torch.nan, "not finite"),
        ("centre", torch.inf, "not finite"),
        ("clusters", torch.nan, "not finite"),
    ],
)
def test_a_collapsed_or_non_finite_model_is_refused(starter, name, value, complaint):
    tensors = {**starter.encoder.arrays(), "clusters": starter.clusters, "shares": starter.shares}
    tensors[name] = np.full_like(tensors[name], value)
    with pytest.raises(ModelError, match=complaint):
        detector.Model.from_bytes(file.write(file.Contents({"source": tensors})))


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-100], lambda data: data[:-1] + bytes([data[-1] ^ 1])],
    ids=["empty", "cut short", "one bit flipped"],
)
def test_a_damaged_file_is_refused_by_name(starter, tmp_path, damage):
    (path := tmp_path / "pump.safetensors").write_bytes(damage(starter.to_bytes()))
    with pytest.raises(ModelError, match=r"pump\.safetensors.*damaged"):
        detector.load_model(path)


def test_a_model_from_a_later_release_asks_for_an_upgrade(starter, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(file, "FORMAT", file.FORMAT + 1)
        data = starter.to_bytes()
    with pytest.raises(ModelError, match="upgrade"):
        detector.Model.from_bytes(data)


class OneDevice(torch.overrides.TorchFunctionMode):
    """Some operations on `meta` let a CPU tensor in where a GPU would not."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        given = [each for arg in args for each in (arg if isinstance(arg, list | tuple) else [arg])]
        devices = {each.device.type for each in given if isinstance(each, torch.Tensor) and each.dim()}
        assert len(devices) < 2 or function.__name__ in ("to", "_has_compatible_shallow_copy_type"), function
        return function(*args, **(kwargs or {}))


def test_measuring_and_fitting_stay_on_the_device_of_their_inputs():
    generator = torch.Generator().manual_seed(0)
    network = daad.StackedMLP(initial_weights([SEEN, 8, 4], generator), 3).to("meta")
    batch = daad.Batch(*torch.empty(3, 3, 16, SEEN, device="meta"))
    with OneDevice():
        measured = analyse(torch.empty(3, 2, 25600, device="meta"), torch.empty(3, device="meta"), 25600, 62.0)
        radii = daad.fit(network, lambda: batch, BRIEF.objective, replace(BRIEF.training, steps=2), generator)
    assert {tensor.device.type for tensor in (*measured, radii)} == {"meta"}
