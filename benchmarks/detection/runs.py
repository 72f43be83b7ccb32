"""The recordings, through the loader and the judge that lie beside them."""

import importlib.util
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import click
import numpy as np
from msgspec import structs

from bearingwatch.monitor.state import Reading
from bearingwatch.offline import training
from bearingwatch.offline.replay import read_in_chunks
from bearingwatch_model import detector
from bearingwatch_model.devices import CPU
from bearingwatch_model.vibration.snapshot import Snapshot

SOURCE_PREFIX = "phm-1_"
SOURCE_SNAPSHOTS = 500


@dataclass(frozen=True)
class Run:
    """`samples` is (snapshots, channels, samples), in g. `facts` holds the labels, which no detector is shown."""

    name: str
    samples: np.ndarray
    rate_hz: float
    facts: dict
    judge: Callable[[dict, np.ndarray], dict]

    @property
    def baseline(self) -> int:
        return self.facts["baseline"]

    def snapshots(self) -> Iterator[Snapshot]:
        return (Snapshot(np.ascontiguousarray(samples, np.float32), self.rate_hz) for samples in self.samples)

    @cached_property
    def readings(self) -> list[Reading]:
        readings = [reading for chunk in read_in_chunks(self.snapshots(), CPU, time.time()) for reading in chunk]
        return [structs.replace(reading, waveform=None) for reading in readings]

    @cached_property
    def memory(self) -> detector.Memory:
        """All of it as a baseline."""
        return training.healthy(self.snapshots(), len(self.samples), CPU).memory

    def outcome(self, anomalies: np.ndarray) -> dict:
        return self.judge(self.facts, anomalies)

    def with_baseline(self, baseline: int) -> Run:
        shorter = replace(self, facts={**self.facts, "baseline": baseline})
        vars(shorter)["readings"] = self.readings
        return shorter


class Recordings:
    def __init__(self, module) -> None:
        self._module, self._catalogue = module, module.catalogue()

    @classmethod
    def open(cls, folder: Path) -> Recordings:
        if not (path := folder / "recordings.py").is_file():
            raise click.ClickException(f"there is no {path}; docs/detection.md says what it must hold")
        spec = importlib.util.spec_from_file_location("recordings", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return cls(module)

    def run(self, name: str, snapshots: int | None = None) -> Run:
        facts = self._catalogue[name]
        return Run(name, self._module.load(name)[:snapshots], facts["sample_rate"], facts, self._module.judge)

    @cached_property
    def labelled(self) -> list[Run]:
        return [self.run(name) for name, facts in self._catalogue.items() if "due_by" in facts]

    @cached_property
    def sources(self) -> list[Run]:
        return [self.run(name, SOURCE_SNAPSHOTS) for name in sorted(self._catalogue) if name.startswith(SOURCE_PREFIX)]
