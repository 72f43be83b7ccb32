"""A Redis that is full, demoted, restricted or damaged."""

import asyncio
import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
import redis

from bearingwatch import store
from bearingwatch.ingest import learner, pipeline
from bearingwatch.monitor import commands
from bearingwatch.store import fitness, jobs
from bearingwatch.store.private_server import private_redis
from bearingwatch.wire.frames import to_frame
from bearingwatch_model.detector import load_model
from bearingwatch_model.devices import CPU
from harness import BASELINE, KEY, Bearing, RedisServer, Service, at_start, cli, free_port, quick_alarm, until
from link import LossyLink


def check_only_writing_fails(service, reason, folder, *where):
    """Before and after a restart. The service has the sensor `pump`, with an alarm."""
    for restart in (False, True):
        if restart:
            service.stop()
            service.start()
        refused = service.http.post("/v1/snapshots", content=to_frame([("pump", *Bearing().healthy(1))]))
        for answer in (refused, service.http.get("/readyz")):
            assert (answer.status_code, reason in answer.json()["detail"]) == (503, True)
        assert [service.metric(f"bearingwatch_redis_{name}") for name in ("up", "writable")] == [1, 0]
        assert [alarm.sensor for alarm in service.client.alarms()] == ["pump"]
        assert "Saved 1 sensors" in cli("backup", folder / "backup", *where).stdout


def test_at_maxmemory_the_probe_says_so_and_reading_backup_and_restart_work(tmp_path):
    notify = f"json://127.0.0.1:{free_port()}"
    with RedisServer(tmp_path / "redis") as server, Service(tmp_path, redis_url=server.url) as service:
        quick_alarm(service, "pump")
        server.client.config_set("maxmemory", 10 * server.client.info()["used_memory"])
        assert 0.05 < service.metric("bearingwatch_redis_memory_ratio") < 0.2
        server.client.config_set("maxmemory", 1)
        service.options["notify"] = notify
        check_only_writing_fails(service, "maxmemory", tmp_path, "--redis-url", server.url)

        server.client.config_set("maxmemory", 0)
        assert service.http.get("/readyz").status_code == 200
        assert quick_alarm(service, "fan")


def test_on_a_full_disk_the_probe_says_so_and_reading_backup_and_restart_work(tmp_path):
    """While the file `full` exists the disk shows no room, and a Redis that is started can add to no file."""
    full, wrapper = tmp_path / "full", tmp_path / "redis-server"
    limit = f"trap '' XFSZ; [ ! -e {full} ] || ulimit -S -f 0"
    wrapper.write_text(f'#!/bin/sh\n{limit}\nexec {shutil.which("redis-server")} "$@"\n')
    wrapper.chmod(0o700)
    code = f"""
        import os, shutil
        real = shutil.disk_usage
        shutil.disk_usage = lambda path: real(path)._replace(**{{"free": 0}} if os.path.exists({str(full)!r}) else {{}})
    """
    with Service(tmp_path, at_start(tmp_path, code) | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}) as service:

        def limit_files(size):
            resource.prlimit(dict(service.children())["redis"], resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        quick_alarm(service, "pump")
        assert 0 < service.metric("bearingwatch_redis_disk_ratio") < 1
        limit_files(0)  # Suddenly, so that a write fails before the service has seen the disk fill.
        service.http.put("/v1/sensors/pump", json={"name": "Feed pump"})
        full.touch()
        until(lambda: "disk" in service.http.get("/readyz").text, "the reason")
        assert service.metric("bearingwatch_redis_disk_ratio") >= 1
        check_only_writing_fails(service, "disk", tmp_path, "--data-dir", service.data_dir)
        service.redis().execute_command("CONFIG", "SET", "min-replicas-to-write", 0)
        service.redis().set("lease", "", px=1)  # Its expiry is a write that nobody asked for, and that fails.
        service.redis().execute_command("CONFIG", "SET", "min-replicas-to-write", 1)
        until(lambda: service.redis().info()["aof_last_write_status"] == "err")
        assert service.client.sensor("pump").snapshots == 1

        limit_files(resource.RLIM_INFINITY)
        full.unlink()
        until(lambda: service.http.get("/readyz").is_success, "readiness")
        assert service.redis().config_get("appendfsync") == {"appendfsync": "always"}
        assert quick_alarm(service, "fan")


def test_after_a_failover_every_connection_goes_to_the_new_primary(tmp_path):
    async def story():
        async with store.connect(f"redis://127.0.0.1:{address.port}") as database:
            home = database.home
            await asyncio.gather(*(home.together(("SET", "key", "old")) for _ in range(5)))
            old.client.replicaof("127.0.0.1", free_port())
            address.ports = [new.port]
            await home.together(("SET", "key", "new"))
            return await asyncio.gather(*(home.call("GET", "key") for _ in range(5)))

    with RedisServer(tmp_path / "old") as old, RedisServer(tmp_path / "new") as new:  # noqa: SIM117
        with LossyLink([old.port], 0, 0) as address:
            assert asyncio.run(story()) == [b"new"] * 5


def test_deleting_lock_files_lets_no_second_redis_or_service_into_the_folder(single):
    for path in single.data_dir.glob("*.lock"):
        path.unlink()
    before = single.redis().info()["process_id"]
    with private_redis(single.data_dir, owned=False) as server:
        assert not server.ensure()
    assert "another bearingwatch" in cli("serve", "--port", 0, "--data-dir", single.data_dir, check=False).stderr
    assert single.redis().info()["process_id"] == before


def test_a_damaged_journal_is_named_with_a_remedy_that_works(tmp_path):
    with private_redis(tmp_path) as server, redis.Redis.from_url(server.url, protocol=2) as client:
        client.set("key", "kept")
    [journal] = tmp_path.glob("appendonlydir/*.incr.aof")
    journal.write_bytes(journal.read_bytes() + b"damage\r\n" * 3)
    said = cli("serve", "--port", 0, "--data-dir", tmp_path, check=False).stderr
    assert "Bad file format" in said
    subprocess.run(re.search("`(redis-check-aof .*?)`", said)[1].split(), input=b"y\n", check=True, capture_output=True)
    with private_redis(tmp_path) as server, redis.Redis.from_url(server.url, protocol=2) as client:
        assert client.get("key") == b"kept"


def test_a_commit_that_was_cut_short_on_the_disk_never_comes_back_in_part(tmp_path):
    def keys_after_writing(name):
        with private_redis(tmp_path) as server, redis.Redis.from_url(server.url, protocol=2) as client:
            client.pipeline().set(f"{name}-history", "").set(f"{name}-state", "x" * 100).execute()
            return {key.decode().partition("-")[0] for key in client.keys()}  # noqa: SIM118

    keys_after_writing("torn")
    [journal] = tmp_path.glob("appendonlydir/*.incr.aof")
    os.truncate(journal, journal.stat().st_size - 50)
    assert [keys_after_writing(name) for name in "ab"] == [{"a"}, {"a", "b"}]


def test_the_private_redis_is_not_given_a_locale_that_may_be_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "xx_XX.UTF-8")
    # Debian's 7.0 overlooks it. Later releases and Valkey end as this does.
    check = 'locale 2>&1 | grep -q "Cannot set" && exit 1'
    (tmp_path / "redis-server").write_text(f'#!/bin/sh\n{check}\nexec {shutil.which("redis-server")} "$@"\n')
    (tmp_path / "redis-server").chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with private_redis(tmp_path) as server, redis.Redis.from_url(server.url, protocol=2) as client:
        assert client.ping()


def test_a_sentinels_address_is_refused_with_what_is_needed(tmp_path):
    port = free_port()
    (tmp_path / "sentinel.conf").write_text(f"port {port}\nbind 127.0.0.1\n")
    words = ["redis-server", "sentinel.conf", "--sentinel"]
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as sentinel:
        try:
            assert any("Sentinel ID" in line for line in sentinel.stdout)
            said = cli("backup", tmp_path / "backup", "--redis-url", f"redis://127.0.0.1:{port}", check=False).stderr
        finally:
            sentinel.kill()
    assert "this is a Sentinel" in said


def test_a_user_with_too_few_rights_is_told_those_that_are_enough_even_without_config(tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        url, grant = server.url.replace("//", "//plant:hush@"), ("ACL", "SETUSER", "plant", "reset", "on", ">hush")
        server.client.execute_command(*grant, "~*", "+@read", "+@write")
        assert fitness.ACL in cli("backup", tmp_path / "backup", "--redis-url", url, check=False).stderr
        server.client.execute_command(*grant, *fitness.ACL.split(), "-xadd")
        said = cli("serve", "--port", 0, "--redis-url", url, "--api-key", KEY, check=False).stderr
        assert "may not run XADD" in said

        server.client.execute_command(*grant, *said.rpartition("rights: ")[2].split())
        with Service(tmp_path, redis_url=url) as service:
            assert service.send("pump", service.monitor("pump").faulty(5))[-1].alarm
            assert service.metric("bearingwatch_redis_writable") == 1
            assert "does not answer CONFIG" in service.log_path.read_text()


def test_the_rights_that_are_checked_cover_every_command_of_the_store_and_are_in_the_manual(single):
    folder = Path(store.__file__).parent
    source = "".join(path.read_text() for path in [*folder.glob("*.py"), *folder.glob("*.lua")])
    known = {name.upper() for name in single.redis().command()} - {"EVAL", "READONLY"}
    assert set(re.findall(r"""["']([A-Z]+)["']""", source)) & known <= set(fitness.COMMANDS)
    assert fitness.ACL in (Path(__file__).parents[1] / "docs/operations.md").read_text()


@pytest.mark.parametrize("deleted", [False, True])
def test_a_slow_adaptation_keeps_its_job_from_other_learners(tmp_path, monkeypatch, deleted):
    def slow(claimed, *_):
        if deleted:
            asyncio.run_coroutine_threadsafe(state["running"].command("pump", commands.Delete()), state["loop"])
        first = server.client.zscore(queue, f"pump {claimed[0].id}") or 0
        renewals = lambda: server.client.info("commandstats")["cmdstat_time"]["calls"]  # noqa: E731
        before = renewals()
        until(lambda: renewals() >= before + 2, "two renewals", 20)
        state["later"] = [due > first for _, due in server.client.zrange(queue, 0, -1, withscores=True)]
        return ["given up"]

    async def story():
        async with store.connect(server.url) as database, pipeline.running(database, CPU, 100) as running:
            state.update(running=running, loop=asyncio.get_running_loop())
            await running.command("pump", commands.Configure({"baseline": BASELINE}))
            await running.submit([("pump", each) for each in Bearing().healthy(BASELINE)])
            await learner._learn(running, database.home, load_model(), CPU)

    state, queue = {}, "bearingwatch:{0}:jobs"
    monkeypatch.setattr(jobs, "LEASE_S", 2)
    monkeypatch.setattr(learner, "_adapt", slow)
    with RedisServer(tmp_path) as server:
        asyncio.run(story())
    assert state["later"] == ([] if deleted else [True])
