"""Models, which check themselves when made: a collapsed or non-finite one cannot exist."""

import math
from dataclasses import dataclass
from importlib import resources
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from bearingwatch_model.daad.encoders import LEAK, check_encoder
from bearingwatch_model.detector import file
from bearingwatch_model.detector.measurement import FEATURES, LINES_HZ, OVERALL, SEEN, Floats
from bearingwatch_model.detector.normal import Normal, Terms
from bearingwatch_model.errors import ModelError

WIDTHS = (SEEN, 32, 16)
STARTER = "starter.safetensors"
NORMAL_ARRAYS = ("centre", "covariance", "slopes_db", "reference", "lines")


@dataclass(frozen=True)
class Encoder:
    """Weights that take rises in dB, and the sphere round what they make of healthy ones."""

    weights: tuple[Floats, Floats]
    centre: Floats
    radius: float

    def __post_init__(self) -> None:
        if [each.shape for each in (*self.weights, self.centre)] != [*pairwise(WIDTHS), WIDTHS[-1:]]:
            raise ModelError("the model's tensors have the wrong shapes")
        if not all(np.isfinite(each).all() for each in self.arrays().values()):
            raise ModelError("the model is not finite")
        check_encoder(self.embed(np.eye(SEEN, dtype=np.float32)))
        if self.radius <= 0:
            raise ModelError("the model has collapsed: its sphere holds nothing")

    def embed(self, rises_db: Floats) -> Floats:
        """So small a network takes less time than one call of torch, or one copy to a device."""
        hidden = rises_db.dot(self.weights[0])
        return np.asarray(np.maximum(hidden, LEAK * hidden).dot(self.weights[1]))

    def distance(self, rises_db: Floats) -> float:
        offset = self.embed(rises_db) - self.centre
        return math.sqrt(offset.dot(offset)) / self.radius

    def arrays(self) -> file.Arrays:
        layers = {f"weight{layer}": weight for layer, weight in enumerate(self.weights)}
        return {**layers, "centre": self.centre, "radius": np.array(self.radius, np.float32)}

    @classmethod
    def of(cls, arrays: file.Arrays) -> Self:
        return cls((arrays["weight0"], arrays["weight1"]), arrays["centre"], float(arrays["radius"].sum()))


@dataclass(frozen=True)
class SensorModel:
    """One sensor's adaptation."""

    encoder: Encoder
    normal: Normal

    def __post_init__(self) -> None:
        normal, terms = self.normal, 2 + len(self.normal.terms.regimes)
        features = (*normal.reference.shape[1:2], FEATURES)
        shapes = [getattr(normal, name).shape for name in NORMAL_ARRAYS]
        if shapes != [(terms,), (terms, terms), (terms, *features), (3, *features), (len(normal.lines), len(LINES_HZ))]:
            raise ModelError("the model's baseline has the wrong shape")
        finite = all(np.isfinite(getattr(normal, name)).all() for name in NORMAL_ARRAYS)
        if not (finite and (normal.reference[0] >= 0).all() and (normal.reference[1:] > 0).all()):
            raise ModelError("the model's baseline is not finite")

    @property
    def channels(self) -> int:
        return len(self.normal.reference[0])

    @property
    def snapshots(self) -> int:
        return self.normal.snapshots

    @property
    def level_g(self) -> float:
        return math.sqrt(self.normal.reference[2, :, OVERALL].max())

    def contents(self) -> file.Contents:
        normal = self.normal
        groups = {"target": self.encoder.arrays(), "normal": {name: getattr(normal, name) for name in NORMAL_ARRAYS}}
        return file.Contents(groups, fitted=file.Fitted(*normal.terms, normal.snapshots, normal.lined))

    def to_bytes(self) -> bytes:
        return file.write(self.contents())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with file.opened(data) as contents:
            return cls.of(contents)

    @classmethod
    def of(cls, contents: file.Contents) -> Self:
        if not (fitted := contents.fitted):
            raise ModelError("the model is adapted to no sensor")
        terms = Terms(fitted.mean_load, fitted.unit_load, fitted.regimes)
        arrays = {name: contents.groups["normal"][name] for name in NORMAL_ARRAYS}
        return cls(Encoder.of(contents.groups["target"]), Normal(terms, fitted.snapshots, fitted.lined, **arrays))


@dataclass(frozen=True)
class Model:
    """What `train` makes. `clusters` summarises the source's rises as means and spreads, (k, 2, SEEN)."""

    encoder: Encoder
    clusters: Floats
    shares: Floats
    seed: int
    target: SensorModel | None = None
    origin: file.Origin | None = None

    def __post_init__(self) -> None:
        if self.shares.ndim != 1 or self.clusters.shape != (len(self.shares), 2, SEEN):
            raise ModelError("the model's source summary has the wrong shape")
        if not (np.isfinite(self.clusters).all() and (self.shares >= 0).all() and 0 < self.shares.sum() < np.inf):
            raise ModelError("the model's source summary is not finite")

    def to_bytes(self) -> bytes:
        contents = self.target.contents() if self.target else file.Contents({})
        contents.groups["source"] = {**self.encoder.arrays(), "clusters": self.clusters, "shares": self.shares}
        return file.write(contents._replace(seed=self.seed, origin=self.origin))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with file.opened(data) as contents:
            source, target = contents.groups["source"], SensorModel.of(contents) if contents.origin else None
            return cls(Encoder.of(source), source["clusters"], source["shares"], contents.seed, target, contents.origin)


def load_model(path: Path | None = None) -> Model:
    """Open a model file, or the packaged starter model."""
    source = path or resources.files("bearingwatch_model") / STARTER
    try:
        return Model.from_bytes(source.read_bytes())
    except ModelError as error:
        raise ModelError(f"{source}: {error}") from None
