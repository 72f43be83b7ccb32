"""From recordings to a model file's contents: what `train` does."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from bearingwatch.monitor import standstill
from bearingwatch.monitor.state import Shape
from bearingwatch.offline.replay import read_in_chunks
from bearingwatch_model import detector
from bearingwatch_model.devices import Device
from bearingwatch_model.vibration.snapshot import Snapshot


class Healthy(NamedTuple):
    memory: detector.Memory
    shape: Shape | None


def healthy(snapshots: Iterable[Snapshot], most: int, device: Device) -> Healthy:
    """A baseline of the first `most` snapshots that were not taken at standstill."""
    memory, shape = detector.Memory(), None
    # The whole of a source run is kept, where a sensor's baseline would be thinned.
    assessor = detector.Assessor(memory, None, 1)
    for reading in chain.from_iterable(read_in_chunks(snapshots, device)):
        heard = detector.Heard(reading.measurement, reading.shape.rate_hz, reading.rpm, reading.load, reading.regime)
        if not standstill.is_stopped(reading, assessor.usual_level_g(duty := assessor.duty(heard))):
            assessor.learn(heard, duty)
            shape = reading.shape
        if memory.learned() >= most:
            break
    return Healthy(memory, shape)


def with_target(model: detector.Model, target: Healthy, trainer: detector.Trainer) -> detector.Model:
    """Add the adaptation to one sensor, which can then be watched from its first snapshot."""
    assert target.shape
    [adapted] = trainer.adapt(model, [target.memory])
    origin = detector.Origin(float(target.shape.rate_hz), target.shape.samples, target.memory.first_rpm)
    return replace(model, target=adapted, origin=origin)
