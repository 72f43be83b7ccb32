"""The worker that adapts sensors whose baselines are complete, and notices those that have fallen silent."""

import asyncio
import logging
import time
from collections.abc import Sequence
from functools import partial

from bearingwatch.ingest import metrics
from bearingwatch.ingest.giving_way import GivingWay
from bearingwatch.ingest.pipeline import Pipeline
from bearingwatch.monitor import commands, health
from bearingwatch.store import Shard, jobs, queries
from bearingwatch.tasks import halving, repeat
from bearingwatch_model.detector import Model
from bearingwatch_model.detector.fitting import Trainer
from bearingwatch_model.devices import Device

# On a CPU, larger batches gain little, and their long steps and large reads hold up scoring.
TOGETHER = {"cpu": 16, "cuda": 1000}
POLL_S = 0.15
SWEEP_S = 15.0

log = logging.getLogger(__name__)


async def learn_forever(pipeline: Pipeline, model: Model, device: Device) -> None:
    device_free = asyncio.Lock()

    async def learn(shard: Shard) -> bool:
        async with device_free:
            return await _learn(pipeline, shard, model, device)

    # A loop for each shard, so that one which is down keeps no other's sensors waiting.
    learners = [repeat(partial(learn, shard), POLL_S) for shard in pipeline.database.shards]
    await asyncio.gather(*learners, repeat(lambda: sweep(pipeline), SWEEP_S))


async def sweep(pipeline: Pipeline) -> None:
    up_since = await jobs.up_since(pipeline.database)
    async for page in queries.fleet(pipeline.database):
        now = time.time()
        due = [
            each.id
            for each in page
            if health.has_fallen_silent(each, now, up_since) or health.is_reminder_due(each, now)
        ]
        if due:  # A restore may have begun since.
            up_since = await jobs.up_since(pipeline.database)
        await pipeline.submit([(name, commands.CheckHealth(up_since)) for name in due])
        await pipeline.submit([(sensor.id, commands.Nudge()) for sensor in page if sensor.unreviewed])


async def _learn(pipeline: Pipeline, shard: Shard, model: Model, device: Device) -> bool:
    if not (claimed := await jobs.claim(shard, TOGETHER[device])):
        return False
    async with jobs.leased(shard, claimed):
        models = await halving(
            lambda some: asyncio.to_thread(_adapt, some, model, device), claimed, lambda e: str(e)[:200]
        )
    results = list(zip(claimed, models, strict=True))
    await jobs.offer(shard, [(job, data) for job, data in results if isinstance(data, bytes)])
    follow_ups: list[tuple[str, commands.Command]] = []
    for job, result in results:
        if isinstance(result, str):
            metrics.NOT_ADAPTED.inc()
            log.error("adaptation failed and will be tried again: %s", result, extra={"sensor": job.sensor.id})
            follow_ups.append((job.sensor.id, commands.AdaptationFailed(job.id, result)))
        else:
            metrics.ADAPTED.inc()
            follow_ups.append((job.sensor.id, commands.Nudge()))
    await pipeline.submit(follow_ups)
    return True


def _adapt(claimed: Sequence[jobs.Job], model: Model, device: Device) -> Sequence[bytes | str]:
    memories = [job.sensor.recent.memory for job in claimed]
    return [each.to_bytes() for each in Trainer(device, on_step=GivingWay()).adapt(model, memories)]
