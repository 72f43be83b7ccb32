"""Backup, wipe and restore."""

import asyncio
import gzip
import shutil
import signal
import subprocess
import time
import zlib
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import pytest
import redis.asyncio

from bearingwatch import store
from bearingwatch.client import Client
from bearingwatch.ingest import learner, pipeline
from bearingwatch.monitor import commands
from bearingwatch.store import backup
from bearingwatch_model.devices import CPU
from bearingwatch_model.errors import InputError
from harness import BASELINE, COMMAND, ENVIRONMENT, Bearing, Cluster, RedisServer, Service, cli, quick_alarm, until

SENSORS = ("alarmed", "four-in-a-row", "learning")


def view(service):
    """All that users can see."""
    paths = ["/v1/keys", "/v1/alarms?sensor=alarmed"]
    paths += [f"/v1/sensors/{name}{part}" for name in SENSORS for part in ("", "/history", "/waveform", "/plots")]
    paths += [f"/v1/alarms/{alarm.id}/waveform" for alarm in service.client.alarms("alarmed")]
    return {path: service.http.get(path).raise_for_status().text for path in paths}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A backup of a running service, what that showed at the time, and what it made of the next snapshot."""
    folder = tmp_path_factory.mktemp("saved")
    with Service(folder) as service:
        bearing = service.monitor("alarmed", machine="Pump 7")
        service.client.resolve(service.call_out("alarmed", bearing), "serviced", "Ana", "Greased")
        service.client.acknowledge(service.send("alarmed", bearing.faulty(40))[-1].alarm)
        *four, fifth = service.monitor("four-in-a-row", Bearing(1)).healthy(5, gain=2)
        service.send("four-in-a-row", four)
        service.send("learning", bearing.healthy(7))
        secret = service.client.create_key("gateway", ["ingest"]).secret
        with service.paused("learner"):
            service.client.configure("adapting", baseline=BASELINE)
            service.send("adapting", bearing.healthy(BASELINE) + bearing.faulty(5))
            assert "Saved 4 sensors" in cli("backup", folder / "backup", "--data-dir", service.data_dir).stdout
        shown, verdict = view(service), service.client.send("four-in-a-row", fifth)
        yield SimpleNamespace(
            service=service,
            path=folder / "backup",
            view=shown,
            snapshots=[four[-1], fifth],
            verdict=verdict,
            key=secret,
        )


def check_restored(service, saved):
    assert view(service) == saved.view
    with Client(service.url, saved.key) as gateway:
        resent, verdict = gateway.send_many(("four-in-a-row", each) for each in saved.snapshots)
    assert (resent.duplicate, verdict.duplicate) == (True, False)
    assert (verdict.number, verdict.streak) == (saved.verdict.number, 5)
    assert verdict.score == pytest.approx(saved.verdict.score, 1e-5)  # Rounding depends on the batch's size.
    service.settle("adapting")
    assert sorted(alarm.sensor for alarm in service.client.alarms(status=["open"])) == ["adapting", "four-in-a-row"]


def test_overwriting_needs_the_word_and_spares_sensors_that_the_backup_lacks(saved):
    service = saved.service
    service.send("newer", Bearing().healthy(1))
    restore = "restore", saved.path, "--data-dir", service.data_dir
    assert "--overwrite" in cli(*restore, check=False).stderr
    assert service.client.sensor("four-in-a-row").alarm == saved.verdict.alarm

    cli(*restore, "--overwrite")
    assert service.redis().keys(f"*{saved.verdict.alarm}") == []
    assert service.client.sensor("newer").snapshots == 1
    check_restored(service, saved)


def test_a_backup_goes_into_an_empty_folder_and_from_there_to_a_running_cluster(saved, tmp_path):
    cli("restore", saved.path, "--data-dir", tmp_path / "data")
    cli("backup", tmp_path / "second", "--data-dir", tmp_path / "data")
    assert not (tmp_path / "data" / "redis.sock").exists()
    with Cluster(tmp_path) as cluster, Service(tmp_path, redis_url=cluster.url) as service:
        cli("restore", tmp_path / "second", "--redis-url", cluster.url)
        check_restored(service, saved)


def test_a_wiped_folder_is_restored_while_the_service_is_stopped(saved):
    service = saved.service
    service.stop()
    shutil.rmtree(service.data_dir)
    told = cli("restore", saved.path, "--data-dir", service.data_dir).stdout
    assert ("Restored 4 sensors" in told, told.endswith("revoked after the backup: gateway.\n")) == (True, True)
    check_restored(service.start(), saved)


def test_a_restore_announces_what_is_open_ends_what_it_drops_and_revives_no_key(tmp_path):
    with Service(tmp_path) as service:
        client, standing = service.client, quick_alarm(service, "pump")
        client.configure("fan")
        secret = client.create_key("stolen", ["read"]).secret
        cli("backup", tmp_path / "backup", "--data-dir", service.data_dir)
        client.revoke_key("stolen")
        client.resolve(standing, "serviced")
        dropped, cursor = quick_alarm(service, "fan"), client.cursor()

        told = cli("restore", tmp_path / "backup", "--overwrite", "--data-dir", service.data_dir).stdout
        assert (told, list(client.keys())) == ("Restored 2 sensors.\n", [])
        assert service.http.get("/v1/key", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
        assert client.cursor() != cursor
        notices = client.follow(cursor=cursor)
        heard = [(each.name, each.alarm.id, each.alarm.resolution) for each in (next(notices), next(notices))]
        assert heard == [("resolved", dropped, "deleted"), ("raised", standing, None)]
        assert [alarm.id for alarm in client.alarms(status=["open"])] == [standing]


def test_no_sensor_is_blamed_for_the_time_since_its_backup(saved, tmp_path, monkeypatch):
    async def silent_after_sweep(running, days):
        monkeypatch.setattr(time, "time", lambda: now + days * 86400)
        await learner.sweep(running)
        return sum(b"silent" in row[b"alarm"] for _, row in server.client.xrange("bearingwatch:{0}:events"))

    async def story():
        async with store.connect(server.url) as database, pipeline.running(database, CPU, 100) as running:
            await silent_after_sweep(running, 0)
            await silent_after_sweep(running, 2)
            await backup.restore(database, saved.path, overwrite=False)
            return [await silent_after_sweep(running, days) for days in (2, 3)]

    now = time.time()
    with RedisServer(tmp_path) as server:
        assert asyncio.run(story()) == [0, 4]


@pytest.mark.parametrize("command", ["backup", "restore"])
def test_ctrl_c_stops_it_and_leaves_the_last_backup(saved, tmp_path, command):
    async def fill():
        async with store.connect(server.url) as database, pipeline.running(database, CPU, 5000) as running:
            await running.submit([(f"pump-{n}", commands.Configure({})) for n in range(2000)])
            await backup.save(database, tmp_path / "backup")

    def calls():
        return server.client.info("commandstats")["cmdstat_evalsha"]["calls"]

    with RedisServer(tmp_path, appendfsync="no") as server:
        asyncio.run(fill())
        before, begun = (tmp_path / "backup").stat().st_mtime_ns, calls() + 50
        words = [command, tmp_path / "backup", "--redis-url", server.url] + ["--overwrite"] * (command == "restore")
        process = subprocess.Popen([*COMMAND, *words], env=ENVIRONMENT, stderr=subprocess.PIPE, text=True)
        until(lambda: calls() > begun)
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
    assert (process.returncode, said.splitlines()[-1:]) == (1, ["Aborted!"])
    assert ("--overwrite" in said, (tmp_path / "backup").stat().st_mtime_ns) == (command == "restore", before)


@pytest.mark.parametrize("step", [backup.save, partial(backup.restore, overwrite=True)], ids=["backup", "restore"])
def test_ctrl_c_stops_it_even_if_the_redis_client_swallows_the_cancellation(saved, tmp_path, monkeypatch, step):
    async def deaf(client, *words, **options):
        monkeypatch.undo()
        signal.raise_signal(signal.SIGINT)
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(0)
        return await client.execute_command(*words, **options)

    async def story():
        async with store.connect(server.url) as database:
            monkeypatch.setattr(redis.asyncio.Redis, "execute_command", deaf)
            await step(database, tmp_path / "backup")

    shutil.copy(saved.path, tmp_path / "backup")
    with RedisServer(tmp_path) as server:
        with pytest.raises(KeyboardInterrupt):
            asyncio.run(story())
        assert server.client.keys() == [b"bearingwatch:meta"]
    assert (tmp_path / "backup").read_bytes() == saved.path.read_bytes()


def damaged(whole):
    inner = gzip.decompress(whole)
    yield from (whole[:end] for end in [*range(0, len(whole), len(whole) // 20), len(whole) - 1])
    for at in [*range(10, 400), *range(400, len(whole), len(whole) // 50)]:
        changed = whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]
        with suppress(gzip.BadGzipFile, EOFError, zlib.error):
            if gzip.decompress(changed) == inner:  # Some bits mean nothing.
                continue
        yield changed
    # As when a copy that was unpacked on the way is cut: the packing itself is sound.
    end = len(backup.MAGIC)
    while end < len(inner):
        yield gzip.compress(inner[:end], 1)
        end += 4 + int.from_bytes(inner[end : end + 4], "little")


def test_a_damaged_or_cut_file_is_refused_and_nothing_is_written(saved, tmp_path):
    async def restore_each(url):
        async with store.connect(url) as database:
            for data in damaged(saved.path.read_bytes()):
                (tmp_path / "damaged").write_bytes(data)
                with pytest.raises(InputError, match=r"is damaged|no bearingwatch backup"):
                    await backup.restore(database, tmp_path / "damaged", overwrite=True)

    with RedisServer(tmp_path) as server:
        asyncio.run(restore_each(server.url))
        assert server.client.keys() == [b"bearingwatch:meta"]


def test_a_backup_that_fails_leaves_the_last_one_as_it_was(tmp_path):
    (folder := tmp_path / "backups").mkdir()
    with RedisServer(tmp_path) as server:
        cli("backup", folder / "nightly", "--redis-url", server.url)
        before = (folder / "nightly").read_bytes()
        server.client.execute_command("ACL", "SETUSER", "default", "-zrangebylex")
        cli("backup", folder / "nightly", "--redis-url", server.url, check=False)
    assert [(path.name, path.read_bytes()) for path in folder.iterdir()] == [("nightly", before)]
    assert (folder / "nightly").stat().st_mode & 0o777 == 0o600
