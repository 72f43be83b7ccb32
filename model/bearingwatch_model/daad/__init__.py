"""Deep domain-adversarial anomaly detection, on tensors alone.

Every tensor's first axis counts independent problems, so many sensors are fitted or scored in one computation.
"""

__lazy_modules__ = [f"bearingwatch_model.daad.{name}" for name in ("networks", "objective", "optimisation")]

from bearingwatch_model.daad.encoders import check_encoder
from bearingwatch_model.daad.networks import StackedMLP
from bearingwatch_model.daad.objective import Objective, Sphere
from bearingwatch_model.daad.optimisation import Batch, Schedule, fit

__all__ = ["Batch", "Objective", "Schedule", "Sphere", "StackedMLP", "check_encoder", "fit"]
