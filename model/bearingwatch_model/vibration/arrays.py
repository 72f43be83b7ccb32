"""NumPy's arrays on the CPU and torch's on a GPU, so that the arithmetic is written once.

The two share most of their names, which `library` gives. What they spell differently is here. On a CPU, torch's
calls cost more than NumPy's, so it takes twice as long over a snapshot that comes alone.
"""

__lazy_modules__ = ["scipy.fft", "torch"]

import math
from functools import lru_cache
from types import ModuleType
from typing import Any

import numpy as np
import scipy.fft
import torch

from bearingwatch_model.devices import CPU, Device

Array = Any


def library(array: Array) -> ModuleType:
    return np if type(array) is np.ndarray else torch


def placed(values: object, device: Device, dtype: type = np.float32) -> Array:
    array: Array = np.ascontiguousarray(values, dtype)
    return array if device == CPU else torch.tensor(array, device=device)


@lru_cache(maxsize=64)
def counting(length: int, device: Device, step: int = 1, dtype: type = np.float32) -> Array:
    return placed(np.arange(length) * step, device, dtype)


def cast(array: Array, dtype: str) -> Array:
    return array.astype(dtype, "C") if type(array) is np.ndarray else array.to(getattr(torch, dtype))


def largest(array: Array, axis: int = -1) -> Array:
    return np.maximum.reduce(array, axis) if type(array) is np.ndarray else array.amax(axis)


def smallest(array: Array, axis: int = -1) -> Array:
    return np.minimum.reduce(array, axis) if type(array) is np.ndarray else array.amin(axis)


def median(array: Array) -> Array:
    """Along the last axis, and the lower of two middle values."""
    middle = (array.shape[-1] - 1) // 2
    return np.partition(array, middle)[..., middle] if type(array) is np.ndarray else array.median(-1).values


def total(array: Array) -> Array:
    """Along the last axis. NumPy multiplies by ones four times as quickly as it sums."""
    return times(array, _ones(array.shape[-1])) if type(array) is np.ndarray else array.sum(-1)


def times(array: Array, matrix: Array) -> Array:
    """One product for all leading axes, where NumPy would make one for each."""
    return (array.reshape(-1, array.shape[-1]) @ matrix).reshape(array.shape[:-1] + matrix.shape[1:])


def gathered(array: Array, places: Array) -> Array:
    """From each row of the last axis, the values at `places`. Rows may share their places."""
    *rows, length = array.shape
    starts = counting(math.prod(rows), array.device, length, np.int64).reshape(*rows, 1)
    return array.take(starts + places)


def windows(array: Array, size: int, step: int) -> Array:
    """A view of the last axis of a contiguous array as (windows, size)."""
    if type(array) is not np.ndarray:
        return array.unfold(-1, size, step)
    shape = *array.shape[:-1], (array.shape[-1] - size) // step + 1, size
    return np.ndarray(shape, array.dtype, array, 0, (*array.strides[:-1], step * array.itemsize, array.itemsize))


def rfft(array: Array) -> Array:
    return scipy.fft.rfft(array) if type(array) is np.ndarray else torch.fft.rfft(array)


def ifft(array: Array) -> Array:
    return scipy.fft.ifft(array) if type(array) is np.ndarray else torch.fft.ifft(array)


def parts(spectrum: Array) -> Array:
    """Real and imaginary parts in turn, as a view."""
    return spectrum.view(library(spectrum).float32)


def power(spectrum: Array) -> Array:
    """This overwrites the spectrum."""
    squares = parts(spectrum)
    squares *= squares
    return squares[..., ::2] + squares[..., 1::2]


@lru_cache(maxsize=32)
def _ones(length: int) -> Array:
    return np.ones(length, np.float32)
