"""Small bias-free networks with one set of weights per problem."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from bearingwatch_model.daad.encoders import LEAK


def forward(weights: Sequence[Tensor], inputs: Tensor) -> Tensor:
    """Map (problems, n, in) to (problems, n, out) through weights shaped (problems, in, out)."""
    for weight in weights[:-1]:
        inputs = nn.functional.leaky_relu(torch.bmm(inputs, weight), LEAK)
    return torch.bmm(inputs, weights[-1])


def initial_weights(widths: Sequence[int], generator: torch.Generator) -> list[Tensor]:
    return [torch.randn(inputs, outputs, generator=generator) / inputs**0.5 for inputs, outputs in pairwise(widths)]


class StackedMLP(nn.Module):
    """A perceptron for each problem, all starting from the same `weights`, each shaped (in, out)."""

    def __init__(self, weights: Sequence[Tensor], problems: int = 1) -> None:
        super().__init__()
        self.weights = nn.ParameterList(weight.repeat(problems, 1, 1) for weight in weights)

    def forward(self, inputs: Tensor) -> Tensor:
        return forward(list(self.weights), inputs)
