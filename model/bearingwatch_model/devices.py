"""Where the arithmetic is done. Only a GPU needs torch for scoring, so only then is that imported."""

__lazy_modules__ = ["torch"]

import ctypes
import sys
from typing import Any

import torch

from bearingwatch_model.errors import InputError

Device = Any
"""`CPU`, on which NumPy measures, or any device of torch."""
CPU = "cpu"


def choose_device(name: str) -> Device:
    """From `auto`, `cpu` or `cuda`."""
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError(f"--device cuda needs a GPU, and torch {torch.__version__} finds none; use auto or cpu")
    return "cuda" if name == "cuda" or (name == "auto" and _has_driver() and torch.cuda.is_available()) else CPU


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or ("torch" in sys.modules and isinstance(error, torch.OutOfMemoryError))


def _has_driver() -> bool:
    """Asking torch would take two seconds and 300 MB."""
    try:
        return bool(ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"))
    except OSError:
        return False
