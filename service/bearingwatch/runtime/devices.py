"""A device is trusted once it has scored, and for as long as it goes on measuring."""

import asyncio
import logging

from bearingwatch.errors import UnavailableError
from bearingwatch.monitor import engine
from bearingwatch.wire.settings import Settings
from bearingwatch_model.devices import CPU, Device, choose_device, is_out_of_memory
from bearingwatch_model.recordings.simulator import SimulatedBearing
lazy from bearingwatch.offline.replay import Replay
lazy from bearingwatch_model.detector import Trainer, load_model

BASELINE = 10
WATCH_S = 10.0

log = logging.getLogger(__name__)


def working(name: str) -> Device:
    """The device that `--device` asks for. `auto` passes over a GPU that cannot run our kernels."""
    device = choose_device(name)
    try:
        _measure(device)
        if device != CPU:  # A build of torch may lack only some of a GPU's kernels, so all are tried.
            trial = Replay("trial", load_model(), Settings(baseline=BASELINE), Trainer(device))
            list(trial.judge(map(SimulatedBearing(0).snapshot, range(BASELINE + 1))))
    except Exception as error:
        if name != "auto" or device == CPU:
            raise UnavailableError(_trouble(device, error)) from None
        log.warning("%s; the CPU is used meanwhile", _trouble(device, error))
        return working(CPU)
    return device


async def watch(device: Device) -> None:
    """Fail once the device does. After a CUDA error only a new process can use it again."""
    while True:
        await asyncio.sleep(WATCH_S)
        try:
            _measure(device)
        except Exception as error:
            if not is_out_of_memory(error):
                raise UnavailableError(_trouble(device, error)) from None


def _measure(device: Device) -> None:
    engine.read([SimulatedBearing(0).snapshot(0)], 0.0, device)


def _trouble(device: Device, error: Exception) -> str:
    said = " ".join(str(error).split())[:200]
    remedy = "; install a build of torch that suits this GPU and its driver" * (device != CPU)
    return f"the device {device} cannot score a snapshot ({said}){remedy}"
