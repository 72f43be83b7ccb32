"""The service and its device. `test_cuda.py` checks the CUDA path against the CPU's."""

import asyncio
from pathlib import Path

import pytest
import torch

from bearingwatch import store
from bearingwatch.errors import UnavailableError
from bearingwatch.ingest import pipeline
from bearingwatch.monitor import engine
from bearingwatch.runtime import devices
from bearingwatch.wire.frames import to_frame
from bearingwatch_model.devices import CPU
from broker import Mosquitto
from harness import Bearing, RedisServer, Service, at_start, cli, until

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@needs_gpu
def test_the_service_raises_an_alarm_on_a_gpu(tmp_path):
    with Service(tmp_path, device="cuda") as service:
        assert service.send("pump", service.monitor("pump").faulty(5))[-1].alarm


def test_asking_for_a_gpu_that_is_not_there_fails_clearly(tmp_path):
    done = cli("serve", "--port", 0, "--data-dir", tmp_path, "--device", "cuda", check=False, CUDA_VISIBLE_DEVICES="")
    assert "--device cuda needs a GPU" in done.stderr


def failing_while(flag):
    """The variables with which a worker cannot measure for as long as this file exists."""
    code = f"""
        import os, sys
        if sys.orig_argv[-2:-1] == ["api"] or sys.orig_argv[-1] == "mqtt":
            from bearingwatch.monitor import engine
            def read(*given, read=engine.read):
                if os.path.exists({str(flag)!r}):
                    raise RuntimeError("no kernel image is available")
                return read(*given)
            engine.read = read
    """
    return at_start(flag.parent, code)


def test_a_device_that_cannot_score_stops_the_start(tmp_path):
    (tmp_path / "broken").touch()
    done = cli("serve", "--port", 0, "--data-dir", tmp_path, check=False, **failing_while(tmp_path / "broken"))
    assert "cannot score a snapshot (no kernel image is available)" in done.stderr


def test_auto_passes_over_a_gpu_that_cannot_score_and_one_that_breaks_later_ends_its_worker(monkeypatch, caplog):
    broken = "meta"  # It takes tensors and gives no numbers back.
    monkeypatch.setattr(devices, "choose_device", lambda name: CPU if name == "cpu" else broken)
    monkeypatch.setattr(devices, "WATCH_S", 0)
    assert (devices.working("auto"), "the CPU is used" in caplog.text) == (CPU, True)
    with pytest.raises(UnavailableError, match="install a build of torch"):
        devices.working("cuda")
    with pytest.raises(UnavailableError, match="cannot score"):
        asyncio.run(devices.watch(broken))


def test_an_mqtt_message_on_which_the_service_fails_is_kept_until_it_is_stored(tmp_path):
    flag = tmp_path / "broken"
    with Mosquitto(tmp_path) as broker, Service(tmp_path, failing_while(flag), mqtt_url=broker.url) as service:
        until(lambda: service.metric("bearingwatch_mqtt_connected"))
        flag.touch()
        broker.publish("bearingwatch/pump/snapshots", [to_frame([("pump", each)]) for each in Bearing().healthy(3)])
        until(lambda: "a batch of one failed" in service.log_path.read_text())
        flag.unlink()
        until(lambda: service.http.get("/v1/sensors/pump").json().get("snapshots") == 3, "all three")
        assert service.metric('bearingwatch_mqtt_messages_total{result="failed"}') > 0


@pytest.mark.parametrize("room", [3, 0])
def test_a_device_that_runs_out_of_memory_loses_no_snapshot(tmp_path, monkeypatch, room):
    real = engine.read

    def cramped(batch, *rest):
        if len(batch) > room:
            raise torch.OutOfMemoryError
        return real(batch, *rest)

    async def submit(url):
        async with store.connect(url) as database, pipeline.running(database, CPU, 100) as running:
            return await running.submit([(f"pump-{n}", snapshot) for n, snapshot in enumerate(Bearing().healthy(10))])

    monkeypatch.setattr(engine, "read", cramped)
    with RedisServer(tmp_path) as server:
        results = asyncio.run(submit(server.url))

    if room:
        assert [(verdict.sensor, verdict.number) for verdict in results] == [(f"pump-{n}", 1) for n in range(10)]
    else:
        assert [type(result) for result in results] == [UnavailableError] * 10


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU needs torch")
def test_without_a_gpu_only_the_learner_loads_torch(single, sensor):
    assert single.send(sensor, single.monitor(sensor).healthy(1))[0].state == "monitoring"
    loaded = {role for role, pid in single.children() if "libtorch" in Path(f"/proc/{pid}/maps").read_text()}
    assert loaded == {"learner"}
