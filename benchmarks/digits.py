"""The DAAD paper's digit experiment: MNIST to USPS, each digit normal in turn. See docs/digits.md.

Images are (digits, n, 16, 16) throughout: the ten normal digits are ten problems, trained side by side.
"""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn

from bearingwatch_model import daad
from bearingwatch_model.daad.encoders import LEAK
from bearingwatch_model.daad.objective import squared_distances
from bearingwatch_model.daad.optimisation import ADAM_EPSILON
from bearingwatch_model.errors import ModelError

DIGITS = 10
SIDE = 16
DIMENSIONS = 32
TARGET_SIZES = (500, 20)
HELD_OUT_PER_DIGIT = 100
# The paper's AUC levels off at about this step.
STEPS = 200
HALF_BATCH = 32
TUNING_SEED = 0
SEEDS = (1, 2, 3, 4, 5)
LEARNING_RATES = (1e-3, 3e-3, 1e-2, 3e-2)
OUTSIDE_SHARES = (1.0, 0.1, 0.01)
MMD_WEIGHTS = (0.01, 1.0)
WEIGHT_DECAYS = (1e-6, 1e-2)


class Labelled(NamedTuple):
    """`images` is (n, 16, 16) and `labels` is (n,)."""

    images: Tensor
    labels: Tensor


class Data(NamedTuple):
    source: Tensor
    target: Tensor
    held_out: Labelled
    test: Labelled


class Setting(NamedTuple):
    learning_rate: float
    outside: float
    """The share that a sphere may leave out. At 1 the loss is the mean squared distance: one-class Deep SVDD."""
    regulariser: float
    """The weight of the MMD term in DAAD, and the weight decay in Deep SVDD."""


class Result(NamedTuple):
    aucs: np.ndarray
    """One for each normal digit, in per cent."""
    spread: float
    """The embeddings' standard deviation over their root mean square, for the digit where that is least."""


class Encoder(nn.Module):
    """A bias-free convolutional network for each digit, kept apart as groups of channels."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in [(1, 8), (8, 16)]:
            layers += [
                nn.Conv2d(DIGITS * inputs, DIGITS * outputs, 3, stride=2, padding=1, groups=DIGITS, bias=False),
                nn.BatchNorm2d(DIGITS * outputs, affine=False, momentum=1.0),
                nn.LeakyReLU(LEAK),
            ]
        self.convolutions = nn.Sequential(*layers)
        width = outputs * (SIDE // 4) ** 2
        self.projection = nn.Parameter(torch.randn(DIGITS, width, DIMENSIONS) / (width * DIMENSIONS) ** 0.5)

    def forward(self, images: Tensor) -> Tensor:
        maps = self.convolutions(images.transpose(0, 1).contiguous())
        return maps.reshape(len(maps), DIGITS, -1).transpose(0, 1) @ self.projection

    @torch.no_grad()
    def freeze(self, images: Tensor) -> Tensor:
        """Fix the batch normalisation at the statistics of `images`, and return their mean embedding."""
        self.train()(images)
        return self.eval()(images).mean(1)


class Detector(NamedTuple):
    encoder: Callable[[Tensor], Tensor]
    centre: Tensor


Method = Callable[[Tensor, Tensor, Setting], Detector]
Trainer = Callable[[Tensor, Tensor], Detector]


def sample(images: Tensor, n: int) -> Tensor:
    return images[:, torch.randint(images.shape[1], (n,))]


def balanced(source: Tensor, target: Tensor) -> Tensor:
    """Both domains in equal parts, as they are in a batch."""
    rows = torch.arange(max(TARGET_SIZES))
    return torch.cat([images[:, rows % images.shape[1]] for images in (source, target)], 1)


def train_daad(source: Tensor, target: Tensor, setting: Setting) -> Detector:
    encoder = Encoder()
    daad.fit(
        encoder,
        lambda: daad.Batch(sample(source, HALF_BATCH), sample(target, HALF_BATCH)),
        daad.Objective(outside=setting.outside, mmd=setting.regulariser),
        daad.Schedule(STEPS, setting.learning_rate),
        torch.default_generator,
    )
    encoder.freeze(balanced(source, target))
    return Detector(encoder, encoder(target).mean(1))


def train_deep_svdd(source: Tensor, target: Tensor, setting: Setting) -> Detector:
    """Soft-boundary Deep SVDD, blind to domains, with the optimiser and the batches that DAAD has."""
    encoder = Encoder()
    pooled = balanced(source, target)
    centre = encoder.freeze(pooled)
    encoder.train()
    optimiser = torch.optim.Adam(encoder.parameters(), eps=ADAM_EPSILON, weight_decay=setting.regulariser)
    for step in range(STEPS):
        batch = torch.cat([sample(source, HALF_BATCH), sample(target, HALF_BATCH)], 1)
        squared = squared_distances(encoder(batch), centre)
        squared_radius = squared.detach().quantile(1 - setting.outside, dim=1, keepdim=True)
        optimiser.param_groups[0]["lr"] = setting.learning_rate * (1 - step / STEPS)
        optimiser.zero_grad()
        ((squared - squared_radius).relu().mean(1).sum() / setting.outside).backward()
        optimiser.step()
    encoder.freeze(pooled)
    return Detector(encoder, centre)


def without_source(method: Method) -> Method:
    return lambda _, target, setting: method(target, target, setting)


def untrained(_: Tensor, target: Tensor) -> Detector:
    encoder = Encoder()
    return Detector(encoder, encoder.freeze(target))


def pixels(_: Tensor, target: Tensor) -> Detector:
    return Detector(lambda images: images.flatten(2), target.flatten(2).mean(1))


def fill_frame(images: Tensor) -> Tensor:
    """Resample the smallest square round each digit, (n, side, side), to 16 × 16: USPS digits have no margin."""
    side = images.shape[-1]
    inked = torch.stack([images.amax(1), images.amax(2)], 1).gt(0.25).byte()
    start, stop = inked.argmax(-1), side - inked.flip(-1).argmax(-1)
    scale = (stop - start).amax(1)[:, None, None] / side * torch.eye(2)
    shift = (start + stop)[..., None] / side - 1
    grid = nn.functional.affine_grid(torch.cat([scale, shift], 2), [len(images), 1, SIDE, SIDE], align_corners=False)
    return nn.functional.grid_sample(images[:, None], grid, align_corners=False)[:, 0]


def read(path: Path, prefix: str = "") -> Labelled:
    with np.load(path) as arrays:
        return Labelled(torch.tensor(arrays[f"{prefix}images"]) / 255, torch.tensor(arrays[f"{prefix}labels"]))


def load(folder: Path) -> Data:
    mnist, usps = read(folder / "mnist.npz"), read(folder / "usps.npz", "train_")
    source = torch.stack([fill_frame(mnist.images[mnist.labels == digit]) for digit in range(DIGITS)])
    rows = [torch.where(usps.labels == digit)[0] for digit in range(DIGITS)]
    most = max(TARGET_SIZES)
    target = usps.images[torch.stack([row[:most] for row in rows])]
    held_out = torch.cat([row[most : most + HELD_OUT_PER_DIGIT] for row in rows])
    test = read(folder / "usps.npz", "test_")
    return Data(source, target, Labelled(usps.images[held_out], usps.labels[held_out]), test)


def trial(train: Trainer, data: Data, size: int, seed: int, judged: Labelled) -> Result:
    """Under one seed, every method gets the same target images and the same initial weights."""
    torch.manual_seed(seed)
    encoder, centre = train(data.source, data.target[:, torch.randperm(data.target.shape[1])[:size]])
    with torch.no_grad():
        embeddings = encoder(judged.images.expand(DIGITS, -1, -1, -1))
        scores = squared_distances(embeddings, centre)
    for of_one_digit in embeddings:
        daad.check_encoder(of_one_digit)
    aucs = [roc_auc_score(judged.labels != digit, scores[digit]) for digit in range(DIGITS)]
    spreads = (embeddings.var(1).sum(-1) / embeddings.square().sum(-1).mean(1)).sqrt()
    return Result(100 * np.array(aucs), spreads.min().item())


def tune(method: Method, regularisers: tuple[float, ...], data: Data, size: int) -> Setting:
    """The setting with the best mean AUC on the held-out training images."""
    aucs = {}
    for setting in map(Setting._make, product(LEARNING_RATES, OUTSIDE_SHARES, regularisers)):
        try:
            result = trial(partial(method, setting=setting), data, size, TUNING_SEED, data.held_out)
        except ModelError as error:
            click.echo(f"{setting}: {error}", err=True)
        else:
            aucs[setting] = result.aucs.mean()
            click.echo(f"{setting}: held-out AUC {aucs[setting]:.1f}, spread {result.spread:.3f}", err=True)
    return max(aucs, key=aucs.get)


def report(name: str, train: Trainer, data: Data, size: int) -> None:
    results = [trial(train, data, size, seed, data.test) for seed in SEEDS]
    aucs = np.stack([result.aucs for result in results])
    by_seed = aucs.mean(1)
    click.echo(
        f"{name}, {size} target images: AUC {by_seed.mean():.1f} ± {by_seed.std(ddof=1):.1f}, "
        f"least spread {min(result.spread for result in results):.3f}\n"
        f"  by seed {by_seed.round(1)}\n"
        f"  by digit {aucs.mean(0).round(1)}"
    )


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """Compare DAAD with Deep SVDD on FOLDER's mnist.npz and usps.npz."""
    torch.set_num_threads(1)
    data = load(folder)
    for size in TARGET_SIZES:
        for name, method, regularisers in [
            ("DAAD", train_daad, MMD_WEIGHTS),
            ("Deep SVDD on the target alone", without_source(train_deep_svdd), WEIGHT_DECAYS),
            ("Deep SVDD on both domains pooled", train_deep_svdd, WEIGHT_DECAYS),
            ("DAAD with the target as its own source", without_source(train_daad), MMD_WEIGHTS),
        ]:
            setting = tune(method, regularisers, data, size)
            report(name, partial(method, setting=setting), data, size)
            click.echo(f"  {setting}")
        report("Untrained encoder", untrained, data, size)
        report("Pixel distance to the mean target image", pixels, data, size)


if __name__ == "__main__":
    main()
