"""What the detector sees of a snapshot: levels, floors and envelope lines. This heavy part runs on the device."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise

import numpy as np

from bearingwatch_model.detector.lines import fastest_shaft_hz, lines
from bearingwatch_model.detector.measurement import (
    BAND_EDGES,
    CARRIERS,
    FLOOR_EDGES,
    FLOOR_OF_NOISE,
    FRAME,
    Measurement,
)
from bearingwatch_model.devices import CPU, Device
from bearingwatch_model.vibration.arrays import (
    Array,
    cast,
    ifft,
    largest,
    library,
    parts,
    placed,
    power,
    rfft,
    smallest,
    times,
    total,
    windows,
)
from bearingwatch_model.vibration.indicators import indicators
from bearingwatch_model.vibration.snapshot import Snapshot

# One knock is no fault, while repeated ones are. This many half-overlapping frames cover a knock.
KNOCK_FRAMES = 3
# Slower modulation comes from the shaft and the load, and would hide the bearing's lines.
SLOWEST_LINE_HZ = 50.0
# Sensor noise is white up to the sensor's own filter, so only these bins are compared.
WHITE_EDGES = (1, 16, 32, 48, 64, 80)
# Smaller pieces pay for too many calls, and larger ones leave a processor's cache. A GPU takes far larger ones.
PIECE_SAMPLES, GPU_PIECE_SAMPLES = 2**19, 2**26
# The share of each end of a snapshot that is faded, so that a tone does not spread over the whole spectrum.
FADE = 0.05
# More samples than this would only make lines narrower than their axis can show.
LONGEST_LINED = 2**19
SILENCE = 1e-20

# glibc maps and unmaps every buffer that is larger than any it has freed, up to 32 MB, and hands memory back beyond
# twice that size. The page faults would cost a quarter of a batch's time.
np.empty(2**25 - 2**16, np.uint8)


def measure(snapshots: Sequence[Snapshot], device: Device = CPU) -> list[Measurement]:
    """Measure any mixture of snapshots, in one pass for each shape and rate."""
    groups = defaultdict(list)
    for index, snapshot in enumerate(snapshots):
        groups[snapshot.samples.shape, snapshot.rate_hz, fastest_shaft_hz(snapshot.rpm)].append(index)
    measured = {}
    for ((channels, length), rate_hz, fastest_hz), indices in groups.items():
        pieces = len(indices) * channels * length / (PIECE_SAMPLES if device == CPU else GPU_PIECE_SAMPLES)
        step = math.ceil(len(indices) / math.ceil(pieces))
        for start in range(0, len(indices), step):
            piece = indices[start : start + step]
            samples = placed([snapshots[index].samples for index in piece], device)
            shafts_hz = placed([(snapshots[index].rpm or 0.0) / 60 for index in piece], device)
            with np.errstate(all="ignore"):
                found = analyse(samples, shafts_hz, rate_hz, fastest_hz)
            features, codes, figures = found if device == CPU else (part.cpu().numpy() for part in found)
            for index, row, own, rest in zip(piece, features, codes, figures.tolist(), strict=True):
                *rms_g, peak_g, crest, kurtosis, usual, slow, clipped, white = rest
                measured[index] = Measurement(
                    row.tobytes(), own.tobytes(), rms_g, peak_g, crest, kurtosis, usual, slow, clipped > 0, white > 0
                )
    return [measured[index] for index in range(len(snapshots))]


def analyse(samples: Array, shafts_hz: Array, rate_hz: float, fastest_hz: float) -> tuple[Array, Array, Array]:
    """The features, the lines and the other fields of `Measurement`, each with snapshots first.

    This overwrites `samples`, (snapshots, channels, samples). `shafts_hz` is 0 where no speed was given.
    """
    xp, length = library(samples), samples.shape[-1]
    # Taking the first sample off first leaves a constant channel at exactly zero.
    samples += -samples[..., :1]  # Negating makes the copy that an overlap needs.
    samples -= total(samples)[..., None] / length
    levels, ceilings, white = _by_frames(samples)
    start = samples[..., :LONGEST_LINED]
    spectrum, powers, logs = _transformed(start)
    codes = lines(spectrum, powers, logs, rate_hz / start.shape[-1], shafts_hz, fastest_hz)
    if length > LONGEST_LINED:
        spectrum, powers, logs = _transformed(samples)
    _, averaging, scale = _for_length(length, samples.device)
    # A tone lifts the power of a band but not the mean of its logarithm, and a knock the other way round.
    floors = xp.minimum(xp.exp(times(logs, averaging)), ceilings)
    del powers, logs
    features = xp.concatenate([levels, _envelope_lines(spectrum, length, rate_hz), floors], -1)
    return features, codes, xp.concatenate([*indicators(samples, spectrum, rate_hz, scale), white[:, None]], -1)


def _by_frames(centred: Array) -> tuple[Array, Array, Array]:
    """The bands' levels, the most that each floor can be, and whether the spectrum is flat."""
    window, pooling = _constants(centred.device)
    squares = parts(rfft(windows(centred, FRAME, FRAME // 2) * window))
    squares *= squares
    powers, densities = times(squares, pooling), 1 - len(WHITE_EDGES)
    levels = _without_loudest_knock(powers[..., :densities])
    return levels[..., : len(BAND_EDGES)], levels[..., len(BAND_EDGES) :], _is_white(powers[..., densities:])


def _transformed(centred: Array) -> tuple[Array, Array, Array]:
    """The spectrum, its powers and their logarithms."""
    spectrum = rfft(centred * _for_length(centred.shape[-1], centred.device)[0])
    powers = abs(spectrum)
    powers *= powers
    powers += SILENCE
    return spectrum, powers, library(powers).log(powers)


@lru_cache(maxsize=16)
def _for_length(length: int, device: Device) -> tuple[Array, Array, float]:
    """The fade, scaled so that white noise has its own power in each bin; the mean over each floor; and that scale."""
    edge = (np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5) / (FADE * length)
    fade = np.sin(edge.clip(max=1) * np.pi / 2) ** 2
    bins, scale = np.arange(length // 2 + 1) * FRAME / length, float(1 / np.linalg.norm(fade))
    inside = np.stack([(low <= bins) & (bins < high) for low, high in pairwise(FLOOR_EDGES)], 1)
    return placed(fade * scale, device), placed(inside / inside.sum(0), device), scale


@cache
def _constants(device: Device) -> tuple[Array, Array]:
    """The window, and the matrix that pools squared real and imaginary parts into powers in g²."""
    window = np.hanning(FRAME + 1)[:-1]
    bins = np.arange(FRAME // 2 + 1).repeat(2)
    bands = [*pairwise(BAND_EDGES), (BAND_EDGES[0], BAND_EDGES[-1])]
    columns = [1.0 * ((low <= bins) & (bins < high)) for low, high in bands]
    for edges, scale in (FLOOR_EDGES, FLOOR_OF_NOISE * FRAME / 2), (WHITE_EDGES, 1):
        columns += [((low <= bins) & (bins < high)) * scale / (high - low) for low, high in pairwise(edges)]
    return placed(window, device), placed(np.stack(columns, 1) * 2 / (FRAME * (window @ window)), device)


def _without_loudest_knock(powers: Array) -> Array:
    """Average (..., frames, bands) over frames, leaving out each band's loudest stretch."""
    frames = powers.shape[-2]
    if frames < 2 * KNOCK_FRAMES:
        return powers.mean(-2) + SILENCE
    # A knock can hold nearly all the power, and float32 would lose the remainder.
    powers, stretches = cast(powers.swapaxes(0, -2), "float64"), frames - KNOCK_FRAMES + 1
    knocks = sum((powers[first : first + stretches] for first in range(1, KNOCK_FRAMES)), powers[:stretches])
    rest = abs(powers.sum(0) - largest(knocks, 0)) / (frames - KNOCK_FRAMES)
    return cast(rest.swapaxes(0, 1), "float32") + SILENCE


def _envelope_lines(spectrum: Array, length: int, rate_hz: float) -> Array:
    """The tallest line of the envelope spectrum over its mean, in each upper quarter of the spectrum."""
    width = length // (2 * (CARRIERS + 1))
    envelopes = abs(ifft(windows(spectrum, width, width)[:, :, 1 : CARRIERS + 1]))
    last = width // 4
    first = max(2, int(min(SLOWEST_LINE_HZ * length / rate_hz, last / 4)))
    lines = power(rfft(envelopes)[..., first:last])
    return (largest(lines) + SILENCE) / (total(lines) / (last - first) + SILENCE)


def _is_white(densities: Array) -> Array:
    """Whether every channel's spectrum is flat, to within what so few frames can tell."""
    tolerance_db = 1.5 + 8 / densities.shape[-2] ** 0.5
    sums = densities.sum(-2)
    return (largest(sums) <= smallest(sums) * 10 ** (tolerance_db / 10)).all(-1)
