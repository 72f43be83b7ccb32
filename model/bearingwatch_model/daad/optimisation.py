"""Alternating optimisation: the radii with the weights fixed, then the weights with the radii fixed."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import torch
from torch import Tensor, nn

from bearingwatch_model.daad.networks import StackedMLP, initial_weights
from bearingwatch_model.daad.objective import Objective, squared_distances
from bearingwatch_model.errors import ModelError

DISCRIMINATOR_WIDTH = 16
# Adam's usual 1e-8 blows rounding noise in a near-zero gradient up to a full step, and results then differ
# between devices and batch sizes.
ADAM_EPSILON = 1e-3
ADAM_BETAS = (0.9, 0.999)


class Batch(NamedTuple):
    """Inputs shaped (problems, n, ...), with the same n in both domains."""

    source: Tensor
    target: Tensor
    anomalies: Tensor | None = None


@dataclass(frozen=True)
class Schedule:
    """The learning rate falls linearly to zero, so the last batches leave little noise in the weights."""

    steps: int
    learning_rate: float
    weight_decay: float = 0.0


def fit(
    encoder: nn.Module,
    draw: Callable[[], Batch],
    objective: Objective,
    schedule: Schedule,
    generator: torch.Generator,
    on_step: Callable[[], object] = lambda: None,
) -> Tensor:
    """Train `encoder`, which maps inputs to (problems, n, dimensions), and return the radii (problems, 2)."""
    if biases := [name for name, _ in encoder.named_parameters() if "bias" in name]:
        raise ModelError(f"the encoder has bias terms ({', '.join(biases)}), with which its sphere collapses")
    with torch.no_grad():
        domains, _ = _embed(encoder, draw())
        radii = squared_distances(domains, domains.mean(2)).quantile(1 - objective.outside, dim=-1).sqrt()
    problems, _, _, dimensions = domains.shape
    discriminator = StackedMLP(initial_weights([dimensions, DISCRIMINATOR_WIDTH, 1], generator), problems)
    discriminator.to(domains)
    weights: list[Tensor] = [*encoder.parameters(), *discriminator.parameters()]
    descend_radii, descend_weights = _adam([radii.requires_grad_()], 0.0), _adam(weights, schedule.weight_decay)

    for step in range(schedule.steps):
        learning_rate = schedule.learning_rate * (1 - step / schedule.steps)
        domains, anomalies = _embed(encoder, draw())
        fixed = domains.detach()
        descend_radii(objective.spheres(squared_distances(fixed, fixed.mean(2)), radii), learning_rate)
        descend_weights(objective.loss(domains, anomalies, radii.detach(), discriminator), learning_rate)
        on_step()
    return radii.detach().abs()


def _embed(encoder: nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
    """Return both domains as (problems, 2, n, dimensions), and the anomalies."""
    n = batch.source.shape[1]
    embeddings = encoder(torch.cat([part for part in batch if part is not None], 1))
    return embeddings[:, : 2 * n].unflatten(1, (2, n)), embeddings[:, 2 * n :]


def _adam(tensors: list[Tensor], weight_decay: float) -> Callable[[Tensor, float], None]:
    """Adam, written out: the first use of `torch.optim` imports the compiler, which doubles a replay's start-up."""
    means, squares = ([torch.zeros_like(tensor) for tensor in tensors] for _ in range(2))
    steps, (first, second) = count(1), ADAM_BETAS

    def descend(losses: Tensor, learning_rate: float) -> None:
        for tensor in tensors:
            tensor.grad = None
        torch.autograd.backward(losses.sum())
        step = next(steps)
        with torch.no_grad():
            for tensor, mean, square in zip(tensors, means, squares, strict=True):
                if tensor.grad is not None:
                    gradient = tensor.grad.add(tensor, alpha=weight_decay)
                    mean.lerp_(gradient, 1 - first)
                    square.mul_(second).addcmul_(gradient, gradient, value=1 - second)
                    scale = (square.sqrt() / (1 - second**step) ** 0.5).add_(ADAM_EPSILON)
                    tensor.addcdiv_(mean, scale, value=-learning_rate / (1 - first**step))

    return descend
