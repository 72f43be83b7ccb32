"""The sensors that this process wrote last, and their models. The commit's compare-and-set catches a stale one."""

import logging
from collections import OrderedDict

from bearingwatch.monitor.state import Update
from bearingwatch.store import Shard, commits
from bearingwatch.store.commits import Loaded
from bearingwatch_model.detector import SensorModel
from bearingwatch_model.errors import ModelError

# A sensor with a full history takes 40 kB, a model 20 kB, and the history itself 400 kB.
SENSORS, MODELS, HISTORIES = 5000, 20_000, 64
# A stale state costs its work twice, and a read a tenth of it. So a sensor that others write too is always read.
TRUSTED = 5

log = logging.getLogger(__name__)


class Cache:
    def __init__(self) -> None:
        self._sensors: OrderedDict[str, Loaded] = OrderedDict()
        self._models: OrderedDict[str, SensorModel] = OrderedDict()
        self._histories: OrderedDict[str, Loaded] = OrderedDict()
        # Each sensor's token as this process wrote it last, and how often in a row a read has found it so.
        self._trials: OrderedDict[str, tuple[bytes, int]] = OrderedDict()

    async def take(self, shard: Shard, may_be_stale: dict[str, bool]) -> dict[str, Loaded]:
        """Each is the caller's to change, and is cached again only by `keep`."""
        found = {name: each for name, may in may_be_stale.items() if (each := self._sensors.pop(name, None)) and may}
        if missing := [name for name in may_be_stale if name not in found]:
            for name, each in zip(missing, await commits.load(shard, missing), strict=True):
                found[name] = each
                token, times = self._trials.pop(name, (None, 0))
                self._trials[name] = each.token, times + 1 if token == each.token else 0
            await self._give_models(shard, [found[name] for name in missing])
            while len(self._trials) > SENSORS:
                self._trials.popitem(last=False)
        return found

    def keep(self, update: Update) -> None:
        name, kept, token = update.sensor.id, update.kept, update.token.encode()
        _, times = self._trials.get(name, (None, 0))
        self._trials[name] = token, times
        if times < TRUSTED:
            return
        kept.waiting = kept.closed = kept.waveforms = None
        self._sensors[name] = commits.loaded(update.sensor, kept, token)
        if len(self._sensors) > SENSORS:
            self._sensors.popitem(last=False)
        if kept.history is not None:
            self._histories.pop(name, None)
            self._histories[name] = self._sensors[name]
            if len(self._histories) > HISTORIES and (oldest := self._sensors.get(self._histories.popitem(False)[0])):
                oldest.kept.history = None

    async def _give_models(self, shard: Shard, sensors: list[Loaded]) -> None:
        """A model's id is never used again. One that cannot be read is left out, so the sensor can still relearn."""
        missing = [name for each in sensors if (name := each.sensor.model) and name not in self._models]
        for name, data in zip(missing, await commits.strings(shard, "model", missing), strict=True):
            try:
                self._models[name] = SensorModel.from_bytes(data or b"")
            except ModelError as error:
                log.log(logging.ERROR if data else logging.DEBUG, "model %s cannot be read: %s", name, error)
        for each in sensors:
            each.kept.model = self._models.get(each.sensor.model or "")
        while len(self._models) > MODELS:
            self._models.popitem(last=False)
