"""The figures that engineers know a machine by. The detector uses none of them."""

import math
from functools import lru_cache

import numpy as np

from bearingwatch_model.devices import Device
from bearingwatch_model.vibration import severity
from bearingwatch_model.vibration.arrays import Array, largest, library, placed, power, times, total
from bearingwatch_model.vibration.spectra import MM_S2_PER_G

# A saturated sensor piles samples up at its limit, where real peaks are rare.
CLIPPED_SAMPLES = 3
# No accelerometer saturates this low; equal peaks below it come from coarse counts.
CLIPPED_ABOVE_G = 0.25
AT_PEAK, NEAR_PEAK = 0.9999, 0.9
TINY = 1e-30


def indicators(centred: Array, spectrum: Array, rate_hz: float, scale: float = 1.0) -> tuple[Array, Array]:
    """Each channel's RMS, and the worst channel's `Measurement` fields from peak to clipping, (snapshots, 6).

    This overwrites `centred`, (snapshots, channels, samples). `spectrum` is its transform, which may be of samples
    that were multiplied by `scale`, and faded at their ends.
    """
    xp, length = library(centred), centred.shape[-1]
    squares = xp.square(centred, out=centred)
    mean, peak = total(squares) / length, largest(squares)
    squares *= 1 / (peak[..., None] + TINY)
    crest_squared = peak / (mean + TINY)
    kurtosis = xp.linalg.vecdot(squares, squares) * (crest_squared * crest_squared / length)
    near_peak = _count_over(squares, NEAR_PEAK**2)
    at_peak = _count_over(squares, AT_PEAK**2)
    clipped = (at_peak >= CLIPPED_SAMPLES) & (4 * at_peak > near_peak) & (peak > CLIPPED_ABOVE_G**2)
    velocities = _squared_velocities(spectrum, length, rate_hz) / scale**2
    squared = peak[..., None], crest_squared[..., None], (kurtosis * kurtosis)[..., None], velocities
    return xp.sqrt(mean), xp.sqrt(largest(xp.concatenate([*squared, clipped[..., None]], -1), 1))


def _count_over(shares: Array, least: float) -> Array:
    """Summing floats is much quicker than summing booleans."""
    over = shares - least
    return total(library(over).ceil(over, out=over))


def _squared_velocities(spectrum: Array, length: int, rate_hz: float) -> Array:
    """In (mm/s)², in the usual band and in a slow machine's. A Hann window, as three taps, keeps drift out."""
    first, weights = _velocity_weights(length, rate_hz, spectrum.device)
    bins = spectrum[..., first - 1 : first + len(weights) + 1]
    return times(power(bins[..., :-2] + bins[..., 2:] - 2 * bins[..., 1:-1]), weights)


@lru_cache(maxsize=32)
def _velocity_weights(length: int, rate_hz: float, device: Device) -> tuple[int, Array]:
    """The first bin, and what turns each bin's power in each band, under taps of 1, −2 and 1, into (mm/s)²."""
    # Drift fills the first bins of a short record, even with the window.
    usual, first = (
        max(2, math.ceil(min(hz * length / rate_hz, length))) for hz in (severity.LOW_HZ, severity.SLOW_LOW_HZ)
    )
    last = int(min(severity.HIGH_HZ * length / rate_hz, length // 2 - 1))
    if last < first:
        return 1, placed(np.zeros((1, 2)), device)
    rad_s = np.arange(first, last + 1) * (2 * math.pi * rate_hz / length)
    window_power = 6
    weights = (2 / window_power * (MM_S2_PER_G / length / rad_s) ** 2)[:, None].repeat(2, 1)
    weights[: usual - first, 0] = 0
    return first, placed(weights, device)
