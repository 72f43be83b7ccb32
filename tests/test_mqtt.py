"""Snapshots in and alarm events out, through a real Mosquitto."""

import asyncio
import json
import os
import signal
import socket
import struct
import subprocess

import numpy as np
import pytest
import uvloop
from paho.mqtt.client import MQTTMessage

from bearingwatch import limits
from bearingwatch.mqtt import messages
from bearingwatch.mqtt.broker import configured
from bearingwatch.mqtt.connection import connect
from bearingwatch.wire.frames import to_frame
from bearingwatch_model.errors import InputError
from bearingwatch_model.vibration.snapshot import Snapshot
from broker import Mosquitto
from harness import BASELINE, Bearing, RedisServer, Service, at_start, certificates, cli, free_port, until

CONNECTED = "bearingwatch_mqtt_connected"
STORED, REFUSED = (f'bearingwatch_mqtt_messages_total{{result="{result}"}}' for result in ("stored", "refused"))


def subscribed(service):
    until(lambda: service.metric(CONNECTED), "the subscription")


def taken(service, sensor):
    return service.http.get(f"/v1/sensors/{sensor}").json().get("snapshots", 0)


def as_json(snapshot):
    return json.dumps({"sample_rate": snapshot.rate_hz, "samples": snapshot.samples.tolist()})


def frames(sensor, snapshots):
    return [to_frame([(sensor, snapshot)]) for snapshot in snapshots]


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plant")
    with Mosquitto(folder) as broker, Service(folder, mqtt_url=broker.url, mqtt_prefix="site/2") as service:
        subscribed(service)
        yield broker, service


def test_a_run_gives_the_same_verdicts_as_over_rest_through_a_kill_and_a_broker_restart(recordings, tmp_path):
    run = [Snapshot(samples, 25600.0) for samples in recordings.load("phm-2_1")]
    payloads = [as_json(each) if n % 10 == 0 else to_frame([("mqtt", each)]) for n, each in enumerate(run)]
    topic = "bearingwatch/mqtt/snapshots"
    with Mosquitto(tmp_path) as broker, Service(tmp_path, mqtt_url=broker.url) as service:
        subscribed(service)
        broker.publish(topic, payloads[:120])
        until(lambda: taken(service, "mqtt") == 120)
        with broker.client() as gateway:
            receipts = [gateway.publish(topic, payload, qos=1) for payload in payloads[120:500]]
            until(lambda: taken(service, "mqtt") > 120)
            service.kill()
            until(receipts[-1].is_published)
        broker.publish(topic, payloads[500:850])
        service.start()
        until(lambda: taken(service, "mqtt") > 500)
        broker.stop()
        broker.start().publish(topic, payloads[850:])
        until(lambda: taken(service, "mqtt") >= len(run))

        service.send("rest", run)
        service.settle("rest")
        service.settle("mqtt")
        ours, theirs = (list(service.client.history(sensor)) for sensor in ("mqtt", "rest"))
        assert [(v.state, v.anomaly, v.streak) for v in ours] == [(v.state, v.anomaly, v.streak) for v in theirs]
        assert [v.distance for v in ours] == pytest.approx([v.distance for v in theirs], abs=1e-3)
        [alarm], [twin] = (service.client.alarms(sensor) for sensor in ("mqtt", "rest"))
        assert alarm.evidence.number == twin.evidence.number


def test_bad_messages_are_counted_and_shown_on_their_sensor_and_block_nothing(plant):
    broker, service = plant
    bearing, topic = Bearing(), "site/2/pump/snapshots"
    stored, refused = service.metric(STORED), service.metric(REFUSED)
    broker.publish("site/2/no such id/snapshots", [as_json(*bearing.healthy(1))])
    bad = [b"", b"\xff\xfe", b"[]", b"BWF1", frames("pump", bearing.healthy(1))[0][:-9], b'{"samples": [NaN]}']
    broker.publish(topic, [as_json(*bearing.healthy(1)), *bad, *[b'{"samples": [1, 2]}'] * 10])

    [alarm] = until(lambda: list(service.client.alarms("pump")))
    assert (alarm.cause, "sample_rate" in alarm.summary) == ("refused", True)
    broker.publish(topic, [to_frame(("pump", each) for each in bearing.healthy(3))])
    until(lambda: service.metric(STORED) == stored + 2)
    assert service.metric(REFUSED) == refused + 17
    assert (taken(service, "pump"), service.client.sensor("pump").alarms) == (4, [])
    assert "site/2/no such id/snapshots" in service.log_path.read_text()


def test_a_frame_cannot_write_to_a_sensor_other_than_its_topics(plant):
    broker, service = plant
    refused = service.metric(REFUSED)
    broker.publish("site/2/mine/snapshots", frames("yours", Bearing().healthy(1)))
    until(lambda: service.metric(REFUSED) == refused + 1)
    assert (taken(service, "mine"), taken(service, "yours")) == (0, 0)


def test_a_backlog_larger_than_the_inbox_is_stored_in_order(plant):
    broker, service = plant
    noise = np.random.default_rng(0).standard_normal((1, 2**20), np.float32)
    worker = dict(service.children())["mqtt"]
    os.kill(worker, signal.SIGSTOP)
    try:
        broker.publish("site/2/long/snapshots", frames("long", (Snapshot(noise * n, 25600.0) for n in range(1, 25))))
    finally:
        os.kill(worker, signal.SIGCONT)
    until(lambda: taken(service, "long") == 24)
    assert [round(verdict.rms[0]) for verdict in service.client.history("long")] == list(range(1, 25))


def test_alarm_events_go_out_in_order_even_those_of_a_broker_outage(plant):
    broker, service = plant
    bearing = service.monitor("fan")
    broker.stop()
    until(lambda: not service.metric(CONNECTED))
    alarm = service.send("fan", bearing.faulty(5))[-1].alarm
    worker = dict(service.children())["mqtt"]
    os.kill(worker, signal.SIGSTOP)  # Until the listener is there.
    with broker.start().listening("site/2/fan/alarms") as heard:
        os.kill(worker, signal.SIGCONT)
        service.client.acknowledge(alarm)
        service.client.resolve(alarm, "serviced")
        until(lambda: heard and b'"event":"resolved"' in heard[-1].payload)
    events = [json.loads(message.payload) for message in heard]
    assert [each["event"] for each in events if each["event"] != "escalated"] == ["raised", "acknowledged", "resolved"]
    assert {(each["alarm"]["id"], message.qos) for each, message in zip(events, heard, strict=True)} == {(alarm, 1)}


def test_lost_events_are_announced_as_a_gap(plant):
    broker, service = plant
    with broker.listening("site/2/+/alarms") as heard, broker.listening("site/2/alarms") as gaps:
        service.send("mill", service.monitor("mill").faulty(5))
        until(lambda: heard)
        service.redis().xtrim("bearingwatch:{0}:events", 0, approximate=False)
        assert json.loads(until(lambda: gaps)[0].payload) == {"event": "gap", "alarm": None}


def test_one_replica_consumes_and_nothing_is_lost_while_redis_is_down_or_the_other_takes_over(tmp_path):
    topic, bearing = "bearingwatch/pump/snapshots", Bearing()
    with Mosquitto(tmp_path) as broker, RedisServer(tmp_path / "redis") as redis:
        options = {"mqtt_url": broker.url, "redis_url": redis.url}
        with Service(tmp_path / "first", **options) as first:
            subscribed(first)
            redis.kill()
            broker.publish(topic, frames("pump", bearing.healthy(BASELINE)))
            until(lambda: not first.metric(CONNECTED), "the lease to be given up")
            redis.start()
            until(lambda: taken(first, "pump") == BASELINE)

            with Service(tmp_path / "second", **options) as second:
                broker.publish(topic, frames("pump", bearing.healthy(5)), retain=True)
                until(lambda: taken(first, "pump") == BASELINE + 5)
                assert (second.metric(CONNECTED), second.metric(STORED)) == (0, 0)
                first.stop()
                subscribed(second)
                broker.publish(topic, frames("pump", bearing.healthy(1)))
                until(lambda: taken(second, "pump") == BASELINE + 6)
                assert second.metric('bearingwatch_snapshots_total{outcome="duplicate"}') == 0  # The retained one.


def test_a_broker_that_is_down_untrusted_or_refusing_is_reported_until_all_is_right(tmp_path):
    def broker_with(folder, password):
        subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "users", "plant", password], check=True)
        tls = {"listener": f"{port} 127.0.0.1", "certfile": folder / "server.pem", "keyfile": folder / "server.key"}
        broker = Mosquitto(tmp_path, allow_anonymous="false", password_file=tmp_path / "users", **tls)
        broker.port = port
        return broker

    def logged(text):
        until(lambda: text in service.log_path.read_text(), text)

    port, trusted, plain = free_port(), certificates(tmp_path / "trusted"), certificates(tmp_path / "plain", plain=True)
    authorities = tmp_path / "authorities.pem"
    authorities.write_text((trusted / "ca.pem").read_text() + (plain / "ca.pem").read_text())
    variables = {"BEARINGWATCH_MQTT_URL": f"mqtts://plant:hush%2Fhush@127.0.0.1:{port}"}
    with Service(tmp_path, variables, mqtt_ca_file=authorities) as service:
        logged("Connection refused")
        with broker_with(certificates(tmp_path / "stranger"), "hush/hush"):
            logged("its certificate is not trusted")
        with broker_with(plain, "hush/hush"):
            logged("does not include key usage extension; Python refuses")
        with broker_with(trusted, "another"):
            logged("Not authorized")
        with broker_with(trusted, "hush/hush") as broker:
            subscribed(service)
            access = {"login": ("plant", "hush/hush"), "ca_file": authorities}
            broker.publish("bearingwatch/pump/snapshots", frames("pump", Bearing().healthy(30)), **access)
            until(lambda: taken(service, "pump") == 30)
    assert "hush" not in service.log_path.read_text()


def test_a_missing_extra_is_named(tmp_path):
    variables = at_start(tmp_path, "import sys\nsys.modules['paho'] = None")
    words = "serve", "--port", 0, "--data-dir", tmp_path / "data", "--mqtt-url", f"mqtt://127.0.0.1:{free_port()}"
    assert "pip install paho-mqtt" in cli(*words, check=False, **variables).stderr


@pytest.mark.parametrize(
    ("settings", "option"),
    [
        ({"mqtt_url": "http://plant:hush@localhost"}, "--mqtt-url"),
        ({"mqtt_url": "mqtt://plant:hush/hush@localhost"}, "--mqtt-url"),
        ({"mqtt_url": "mqtt://localhost", "mqtt_ca_file": __file__}, "mqtts://"),
        ({"mqtt_url": "mqtts://localhost", "mqtt_ca_file": __file__}, "--mqtt-ca-file"),
        ({"mqtt_url": "mqtt://localhost", "mqtt_prefix": "site/+"}, "--mqtt-prefix"),
    ],
)
def test_a_wrong_setting_is_named_without_the_password(settings, option):
    with pytest.raises(InputError, match=option) as caught:
        configured(**{name.removeprefix("mqtt_").replace("url", "address"): text for name, text in settings.items()})
    assert "hush" not in str(caught.value)


def test_a_batch_keeps_to_the_limits_on_size_and_count(monkeypatch):
    broker, message = configured("mqtt://localhost"), MQTTMessage()
    message.topic = b"bearingwatch/pump/snapshots"
    message.payload = to_frame([("pump", *Bearing().healthy(1))] * 400)
    assert [len(records) for records in messages.batch(broker, [message] * 3)] == [400, 400]

    monkeypatch.setattr(limits, "BODY_BYTES", 1000)
    [[(sensor, error)]] = messages.batch(broker, [message])
    assert (sensor, error.status) == ("pump", 413)


def test_a_broker_that_resets_the_connection_behind_unread_messages_only_ends_it():
    accepted, empty_message = b"\x20\x02\x00\x00", b"\x30\x03\x00\x01t"

    async def session(listener):
        def accept():
            broker, _ = listener.accept()
            broker.sendall(accepted)
            return broker

        accepting = asyncio.create_task(asyncio.to_thread(accept))
        async with connect(configured(f"mqtt://127.0.0.1:{listener.getsockname()[1]}"), lambda: None) as connection:
            with await accepting as broker:
                await asyncio.sleep(0.1)  # For the subscription to be written.
                broker.sendall(empty_message * 100)
                broker.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return await connection.ended()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert uvloop.run(session(listener)) == "the connection was lost"
