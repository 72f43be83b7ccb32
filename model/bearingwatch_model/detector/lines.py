"""The lines of a snapshot's envelope and of its plain spectrum, on a logarithmic axis of frequency.

On that axis a change of speed is a shift, and the harmonics of any rate of impacts are one fixed pattern.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bearingwatch_model.detector.measurement import (
    BINS_PER_OCTAVE,
    FASTEST_SHAFT_HZ,
    FEWEST_CYCLES,
    LINE_BANDS,
    LINES_HZ,
    SEPARABLE_TURNS,
    to_codes,
)
from bearingwatch_model.devices import Device
from bearingwatch_model.vibration.arrays import (
    Array,
    cast,
    counting,
    gathered,
    ifft,
    largest,
    library,
    median,
    placed,
    power,
    rfft,
    smallest,
    times,
    total,
    windows,
)

# The floor under a line is taken over this share of its frequency to each side, and over at least so many bins.
FLOOR_SHARE, FLOOR_BINS = 0.5, 12
FLOORS_PER_OCTAVE = 4
AXES_PER_OCTAVE = 4 * BINS_PER_OCTAVE
# More blocks hold fewer zeros, and take more calls. A transform gets one for each so many bins, within these limits.
BLOCK_BINS, FEWEST_BLOCKS, MOST_BLOCKS = 150, 2, 8
# The mean of the fourth root of noise's power. Unlike the mean of the power, it is hardly raised by lines.
ROOT_OF_NOISE = math.gamma(1.25)
# How far a given speed may be from the shaft's tone, and how far that must stand over the median, in power.
SPEED_ERROR, CLEAR_TONE = 0.03, 30.0
# Magnetic forces and rectifiers pulse at twice the mains.
MAINS_PULSES_HZ = (100.0, 120.0)
# Both are taken out, so a snapshot must hold more of them than of the shaft's turns.
MAINS_PULSES = 2 * SEPARABLE_TURNS
# The spectrum is levelled over stretches of this many bins, or of this part of it if that is more.
LEVELLING_BINS, LEVELLING_PART = 16, 128
# A bin with this many times its neighbours' power is a tone. Tones beat with each other, which is no impact.
TONE_POWER = 16.0
# Below this lie the strongest tones of shafts, whose skirts would still beat.
SHAFT_TONES_HZ = 200.0
# How far the period that is found may be off, and the height that two bins of noise seldom pass together.
PERIOD_ERROR_BINS, NOISE_PAIR = 0.1, 3.0
TINY = 1e-20
ROWS = 1 + sum(count for *_, count in LINE_BANDS)


class _Block(NamedTuple):
    """Takes some bins of a transform to some lines. The whole matrix would be mostly zeros."""

    bins: slice
    lines: slice
    pooling: Array


class _Axis(NamedTuple):
    floors: Array
    """From the bins to the few places where the floor is taken."""
    spreading: Array
    """And back."""
    blocks: list[_Block]


def fastest_shaft_hz(rpm: float | None) -> float:
    """How far the shaft's tone is sought. It rises in steps, so that snapshots at like speeds are measured together."""
    beyond = max(1.0, 1.1 * (rpm or 0.0) / 60 / FASTEST_SHAFT_HZ)
    return float(FASTEST_SHAFT_HZ * 2 ** (math.ceil(2 * math.log2(beyond)) / 2))


def lines(spectrum: Array, powers: Array, logs: Array, bin_hz: float, given_hz: Array, fastest_hz: float) -> Array:
    """`Measurement.lines`, from spectra (snapshots, channels, bins), their powers and the logarithms of those."""
    xp, half = library(powers), powers.shape[-1] - 1
    # Sensors whose clocks differ a little share their matrices.
    axis_hz = 2 ** (round(math.log2(bin_hz) * AXES_PER_OCTAVE) / AXES_PER_OCTAVE)
    reach = int(min(LINES_HZ[-1] * 1.2 / axis_hz, half)) + FLOOR_BINS
    whitened = _whitened(spectrum, powers, logs)
    whitened[..., : int(min(SHAFT_TONES_HZ / bin_hz, half / 32))] = 0
    # A channel that is only padding has no lines, and must not water down those of the others.
    live = cast(largest(powers) > 2 * TINY, "float32")
    shares = (live / (total(live)[:, None] + TINY))[..., None, None]
    pulses = [_period(hz / bin_hz, powers.device) for hz in MAINS_PULSES_HZ if MAINS_PULSES <= hz / bin_hz <= half]
    if fastest_hz >= SEPARABLE_TURNS * bin_hz:
        pulses.append(_shaft_bins(powers[..., :reach].sum(1), bin_hz, given_hz[:, None], fastest_hz)[..., None])

    heights = xp.zeros((len(powers), ROWS, len(LINES_HZ)), dtype=xp.float32, device=powers.device)
    _pool(_over_floor(powers[..., None, :reach], shares, axis_hz), axis_hz, heights[:, :1])
    row = 1
    for parts, first, count in LINE_BANDS:
        width = _quick(half // parts)
        bands = windows(whitened, width, half // parts // 2)[:, :, first : first + count]
        envelopes = power(rfft(power(ifft(bands)))[..., : min(width // 2, reach)])
        envelopes = _over_floor(envelopes, shares, axis_hz)
        for periods in pulses:
            envelopes = _without_harmonics(envelopes, periods)
        _pool(envelopes, axis_hz, heights[:, row : (row := row + count)])
    return to_codes(heights)


def _whitened(spectrum: Array, powers: Array, logs: Array) -> Array:
    """From the first bin on: level, and without its tones, so that no resonance or gear decides what envelopes show."""
    xp, half, rows = library(logs), logs.shape[-1] - 1, logs.shape[:-1]
    step = max(LEVELLING_BINS, half // LEVELLING_PART) // 2
    sums = total(logs[..., 1 : 1 + half // step * step].reshape(*rows, -1, step))
    # At each end of each step, the mean over the steps to both sides. The last few bins get a step of their own.
    sums = xp.concatenate([sums[..., :1], sums, sums[..., -1:], sums[..., -1:]], -1)
    ends = xp.exp((sums[..., :-1] + sums[..., 1:]) * (-0.25 / step))
    pairs = xp.concatenate([ends[None, ..., :-1], ends[None, ..., 1:]]).reshape(2, -1)
    scale = (pairs.T @ _ramps(step, logs.device)).reshape(*rows, -1)[..., :half]
    tones = scale * scale
    tones *= powers[..., 1:]
    tones *= 1 / TONE_POWER
    tones *= tones
    tones += 1
    return spectrum[..., 1:] * xp.divide(scale, tones, out=tones)


@lru_cache(maxsize=16)
def _ramps(step: int, device: Device) -> Array:
    rising = (np.arange(step) + 0.5) / step
    return placed([1 - rising, rising], device)


@lru_cache(maxsize=64)
def _period(bins: float, device: Device) -> Array:
    return placed([[[bins]]], device)


def _shaft_bins(powers: Array, bin_hz: float, given_hz: Array, fastest_hz: float) -> Array:
    """The shaft's speed in bins, from (snapshots, bins) and speeds that are 0 if not given. It is 0 if not found."""
    xp, last = library(powers), min(powers.shape[-1] - 1, int(fastest_hz / bin_hz) + 3)
    bins, given = counting(last, powers.device), given_hz / bin_hz
    near = xp.where(given > 0, abs(bins - given) <= 1 + SPEED_ERROR * given, bins * bin_hz <= FASTEST_SHAFT_HZ)
    velocities = powers[:, :last] * (near & (bins > 2)) / (bins * bins).clip(1)
    tallest = velocities.argmax(-1)[:, None].clip(1)
    below, top, above = (xp.sqrt(gathered(powers, tallest + step)) for step in (-1, 0, 1))
    # A tone between two bins is shared in inverse proportion to its distance from each.
    between = xp.where(above > below, above / (above + top + TINY), -below / (below + top + TINY))
    clear = top * top > CLEAR_TONE * median(powers[:, 3 : 2 * last])[:, None]
    return xp.where(clear, cast(tallest, "float32") + between, given)


def _over_floor(powers: Array, shares: Array, bin_hz: float) -> Array:
    """From (snapshots, channels, bands, bins) to the channels' mean height over their floors."""
    xp, axis = library(powers), _axis(powers.shape[-1], bin_hz, powers.device)
    roots = xp.sqrt(powers)
    floors = times(xp.sqrt(roots, out=roots), axis.floors)
    floors *= floors
    heights = times(shares / (floors * floors + TINY), axis.spreading)
    heights *= powers
    return heights.sum(1)


def _pool(heights: Array, bin_hz: float, into: Array) -> None:
    """From bins to lines. What the snapshot cannot resolve, or does not reach, is left as it is."""
    for block in _axis(heights.shape[-1], bin_hz, heights.device).blocks:
        into[..., block.lines] = times(heights[..., block.bins], block.pooling)


def _without_harmonics(heights: Array, periods: Array) -> Array:
    """Take out what multiples of `periods`, in bins, put into each bin of (snapshots, bands, bins)."""
    xp, count = library(heights), heights.shape[-1]
    bins = counting(count, heights.device)
    periods = xp.where(periods >= SEPARABLE_TURNS, periods, 3.0 * count)
    orders = xp.round(bins / periods)
    harmonics = orders * periods
    away = abs(bins - harmonics)
    pairs = heights[..., :-1] + heights[..., 1:]
    leaked = gathered(pairs, cast(harmonics.clip(0, count - 2), "int64"))
    leaked *= (orders > 0) / (4 * away * away).clip(1, math.inf)
    # An error in the speed moves high harmonics off their bins. They are there if the first few are.
    firsts = cast((periods * counting(6, heights.device)[2:]).clip(0, count - 2), "int64")
    struck = (smallest(gathered(pairs, firsts)) - NOISE_PAIR).clip(0)
    leaked += 2 * struck[..., None] * cast((orders > 0) & (away < orders * PERIOD_ERROR_BINS + 0.5), "float32")
    xp.subtract(heights, leaked, out=leaked)
    return xp.maximum(leaked, xp.clip(heights, 0, 1, out=heights), out=leaked)


@lru_cache(maxsize=128)
def _axis(bins: int, bin_hz: float, device: Device) -> _Axis:
    centres = LINES_HZ / bin_hz
    widths = np.maximum(centres * (2 ** (1 / BINS_PER_OCTAVE) - 1), 1)
    blocks = []
    count = min(max(bins // BLOCK_BINS, FEWEST_BLOCKS), MOST_BLOCKS)
    for some in np.array_split(np.flatnonzero((centres >= FEWEST_CYCLES) & (centres + widths <= bins)), count):
        if len(some):
            pooling = _triangles(bins, centres[some], widths[some])
            low, high = np.flatnonzero(pooling.any(1))[[0, -1]].tolist()
            used = slice(low, high + 1)
            blocks.append(_Block(used, slice(some[0], some[-1] + 1), placed(pooling[used], device)))
    # Places that are closer than this would have the same floor.
    places = np.geomspace(FLOOR_BINS / 3, bins, 2 + int(FLOORS_PER_OCTAVE * math.log2(1 + 3 * bins / FLOOR_BINS)))
    floors = _triangles(bins, places, np.maximum(places * FLOOR_SHARE, FLOOR_BINS), 2) / ROOT_OF_NOISE
    at = np.interp(np.arange(bins), places, np.arange(len(places)))
    return _Axis(placed(floors, device), placed(_triangles(len(places), at, np.ones(bins)), device), blocks)


def _triangles(bins: int, centres: np.ndarray, widths: np.ndarray, first: int = 0) -> np.ndarray:
    weights = np.maximum(0, 1 - abs(np.arange(bins)[:, None] - centres) / widths)
    weights[:first] = 0
    return np.asarray(weights / np.maximum(weights.sum(0), TINY))


@lru_cache(maxsize=64)
def _quick(length: int) -> int:
    """The greatest length up to this with no prime factor above 5."""
    return next(size for size in range(length, 0, -1) if pow(30, size.bit_length(), size) == 0)
