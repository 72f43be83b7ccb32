"""All that knows what the features are: it measures snapshots, keeps a memory of each sensor, and assesses them."""

# A client needs neither, and only training and adapting need torch.
__lazy_modules__ = ["bearingwatch_model.detector.features", "bearingwatch_model.detector.fitting"]

from bearingwatch_model.detector.assessing import Assessor
from bearingwatch_model.detector.damage import is_notable
from bearingwatch_model.detector.features import measure
from bearingwatch_model.detector.file import Origin
from bearingwatch_model.detector.findings import Assessment, Finding, Pattern, trace_rises_db
from bearingwatch_model.detector.fitting import Trainer
from bearingwatch_model.detector.measurement import Heard, Measurement, describe_features
from bearingwatch_model.detector.memory import Memory
from bearingwatch_model.detector.model import Model, SensorModel, load_model
from bearingwatch_model.detector.tuning import TUNING, Tuning

__all__ = [
    "TUNING", "Assessment", "Assessor", "Finding", "Heard", "Measurement", "Memory", "Model", "Origin", "Pattern",
    "SensorModel", "Trainer", "Tuning", "describe_features", "is_notable", "load_model", "measure", "trace_rises_db",
]  # fmt: skip
