"""Train the source model, and adapt it to sensors. Both are one DAAD fit, from other weights and for other steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bearingwatch_model import daad
from bearingwatch_model.daad.networks import initial_weights
from bearingwatch_model.daad.objective import squared_distances
from bearingwatch_model.detector import source
from bearingwatch_model.detector.baseline import Baseline
from bearingwatch_model.detector.measurement import SEEN
from bearingwatch_model.detector.memory import Memory
from bearingwatch_model.detector.model import WIDTHS, Encoder, Model, SensorModel
from bearingwatch_model.detector.normal import Normal
from bearingwatch_model.detector.tuning import TUNING, Tuning
from bearingwatch_model.devices import CPU, Device
from bearingwatch_model.errors import InputError

BATCH = 64
PROBES = 1024
# This many sensors' tensors stay in a processor's cache.
PIECE_SENSORS, GPU_PIECE_SENSORS = 32, 1024


@dataclass(frozen=True)
class Trainer:
    device: Device = CPU
    tuning: Tuning = TUNING
    objective: daad.Objective = daad.Objective(margin=500.0)  # noqa: RUF009
    training: daad.Schedule = daad.Schedule(steps=1000, learning_rate=1e-2, weight_decay=1e-3)  # noqa: RUF009
    adaptation: daad.Schedule = daad.Schedule(steps=40, learning_rate=2e-3, weight_decay=1e-3)  # noqa: RUF009
    on_step: Callable[[], object] = lambda: None

    def train(self, runs: Sequence[Memory], baseline: int = 100, seed: int = 0) -> Model:
        """Fit healthy runs as the source domain. The first `baseline` snapshots of each stand in for a target."""
        wholes = [run.baseline for run in runs if run.baseline and run.baseline.rows]
        if (count := sum(len(whole.rows) for whole in wholes)) < source.SMALLEST_CLUSTER:
            raise InputError(f"training needs at least {source.SMALLEST_CLUSTER} running snapshots, not {count}")
        generator = torch.Generator().manual_seed(seed)
        firsts = [Baseline(baseline, whole.rows[:baseline], whole.duties[:baseline]) for whole in wholes]
        normals = [Normal.fit(first, self.tuning) for first in firsts]
        starts, drifts = (torch.cat(list(map(_rises, normals, part, strict=True))) for part in (firsts, wholes))
        summary = source.summarise(drifts, generator)
        [encoder] = self._fit(initial_weights(WIDTHS, generator), summary, [starts], self.training, generator)
        return Model(encoder, summary[0].numpy(), summary[1].numpy(), seed)

    def adapt(self, model: Model, memories: Sequence[Memory]) -> list[SensorModel]:
        """Adapt `model` to each baseline in one computation. Each result is the one that baseline would get alone."""
        if len(memories) > (piece := PIECE_SENSORS if self.device == CPU else GPU_PIECE_SENSORS):
            starts = range(0, len(memories), piece)
            return [each for start in starts for each in self.adapt(model, memories[start : start + piece])]
        baselines = [memory.baseline or Baseline() for memory in memories]
        normals = [Normal.fit(baseline, self.tuning) for baseline in baselines]
        first, last = model.encoder.weights
        weights = [torch.tensor(first * self.tuning.damage_db[:, None]), torch.tensor(last)]
        summary = torch.tensor(model.clusters), torch.tensor(model.shares)
        targets = list(map(_rises, normals, baselines, strict=True))
        encoders = self._fit(weights, summary, targets, self.adaptation, torch.Generator().manual_seed(model.seed))
        return [SensorModel(*pair) for pair in zip(encoders, normals, strict=True)]

    def _fit(
        self,
        weights: Sequence[Tensor],
        summary: tuple[Tensor, Tensor],
        targets: Sequence[Tensor],
        schedule: daad.Schedule,
        generator: torch.Generator,
    ) -> list[Encoder]:
        """Fit with rises in units of the smallest damage, which suits the optimiser; the encoders returned take dB."""
        unit_db, device = torch.tensor(self.tuning.damage_db), self.device
        pool = (torch.cat(list(targets)).relu() / unit_db).to(device)
        sizes = torch.tensor([len(target) for target in targets])
        starts = sizes.cumsum(0) - sizes

        # All sensors share each random draw, made on the CPU, so neither company nor device changes a result.
        def draw(n: int = BATCH) -> daad.Batch:
            rows = starts[:, None] + torch.randint(2**31, (n,), generator=generator) % sizes[:, None]
            target = pool[rows.to(device)]
            shared = source.draw(*summary, n, generator).relu() / unit_db, _smallest_damage(n, generator)
            healthy, damaged = (rises.to(device).expand_as(target) for rises in shared)
            return daad.Batch(healthy, target, damaged)

        network = daad.StackedMLP(weights, len(targets)).to(device)
        fitted = daad.fit(network, draw, self.objective, schedule, generator, self.on_step)
        network.requires_grad_(False)
        _, target, damaged = map(network, draw(PROBES))
        centres = target.mean(1)
        short_of_damage = squared_distances(damaged, centres).quantile(self.tuning.damage_inside, dim=1).sqrt()
        radii = torch.maximum(short_of_damage, self.tuning.radius_room * fitted[:, 1]).tolist()
        first, last = (weight.cpu() for weight in network.weights)
        layers = zip((first / unit_db[:, None]).numpy(), last.numpy(), strict=True)
        return [Encoder(*each) for each in zip(layers, centres.cpu().numpy(), radii, strict=True)]


def _rises(normal: Normal, baseline: Baseline) -> Tensor:
    """The worst channel's, (snapshots, SEEN)."""
    powers = 10 ** (baseline.features_db() / 10)
    return torch.tensor(np.array(list(map(normal.rises_db, powers, baseline.duties, strict=True))).max(1)[:, :SEEN])


def _smallest_damage(n: int, generator: torch.Generator) -> Tensor:
    """Rises in which one feature just reaches its damage level, and up to half of the others get part of the way."""
    sizes, chances = torch.rand(2, n, SEEN, generator=generator)
    others: Tensor = sizes * (chances < torch.rand(n, 1, generator=generator) / 2)
    return others.scatter(1, torch.randint(SEEN, (n, 1), generator=generator), 1.0)
