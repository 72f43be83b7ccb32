"""The commands that talk to a running service."""

import functools
import ipaddress
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urlsplit

import click
lazy import msgspec

from bearingwatch.cli import options
from bearingwatch.cli.options import BASELINE, PATH
from bearingwatch.runtime import folder
from bearingwatch_model.errors import InputError
lazy from bearingwatch.client import BATCH_SNAPSHOTS, Client, ServiceError
lazy from bearingwatch.wire.schemas import Alarm, Scope
lazy from bearingwatch_model.recordings.ahead import read_ahead

# Long enough for a restart. A service that was never reached is reported at once.
PATIENCE_S = 60.0
MODEL_PATIENCE_S = 10.0


def connected(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that find the service, and pass the command a client."""

    @click.option("--url", default="http://127.0.0.1:8000", envvar="BEARINGWATCH_URL", show_envvar=True)
    @click.option("--api-key", envvar="BEARINGWATCH_API_KEY", show_envvar=True, help="The data folder's otherwise.")
    @click.option("--ca-file", type=PATH, envvar="BEARINGWATCH_CA_FILE", help="Vouches for the service's certificate.")
    @options.data_dir
    @functools.wraps(command)
    def run(url: str, api_key: str | None, ca_file: Path | None, data_dir: Path, **given: Any) -> None:
        # This machine's admin key is never shown to another.
        if not (key := api_key or (_is_local(url) and folder.read_key(data_dir))):
            raise InputError("there is no API key; set BEARINGWATCH_API_KEY, or give the local service's --data-dir")
        with Client(url, key, 0.0, ca_file) as client:
            client.request("GET", "/healthz")
            client.patience_s = PATIENCE_S
            command(client, **given)

    return run


@click.command()
@click.argument("run", type=PATH)
@click.option("--sensor", metavar="ID", required=True)
@click.option("--baseline", type=BASELINE, help="Set the sensor's number of healthy snapshots first.")
@click.option("--interval", type=click.FloatRange(0, 86400), default=0.0, help="Seconds between snapshots.")
@click.option("--jsonl", is_flag=True, help="Print each verdict.")
@options.recording
@options.conditions
@connected
def send(
    client: Client, run: Path, sensor: str, baseline: int | None, interval: float, jsonl: bool, **how: Any
) -> None:
    """Send a recording to the service, as one sensor's snapshots."""

    recording, conditions = options.opened_as(sensor, run, **how)
    if baseline:
        client.configure(sensor, baseline=baseline)
    # Another process takes a moment to start, which pays only if there are files to read during a request.
    snapshots = conditions(read_ahead(recording) if run.is_dir() and len(recording) > BATCH_SNAPSHOTS else recording)
    pairs = ((sensor, snapshot) for snapshot in options.progress(snapshots, recording.name, len(recording)))
    sent, duplicates, waiting = 0, 0, False
    for result in (client.send(*pair) for pair in pairs) if interval else client.send_many(pairs):
        if isinstance(result, ServiceError):
            raise InputError(f"snapshot {sent + 1}: {result}")
        sent, duplicates, waiting = sent + 1, duplicates + result.duplicate, result.state == "adapting"
        if jsonl:
            click.echo(msgspec.json.encode(result))
        if interval:
            time.sleep(interval)
    # Snapshots that wait for the model have not been judged yet.
    deadline = time.monotonic() + MODEL_PATIENCE_S
    with suppress(ServiceError):  # A key that may only send cannot look.
        while waiting and client.sensor(sensor).state == "adapting" and time.monotonic() < deadline:
            time.sleep(0.05)
    again = f", of which it had {duplicates:,} already" if duplicates else ""
    click.echo(f"Sent {sent:,} snapshots to {sensor}{again}. `bearingwatch alarms` shows what came of them.", err=jsonl)


@click.command()
@click.option("--follow", is_flag=True, help="Then print events as they come.")
@click.option("--all", "everything", is_flag=True, help="Resolved alarms too.")
@click.option("--sensor", metavar="ID", help="Only this sensor's.")
@click.option("--jsonl", is_flag=True, help="Print JSON objects with `event` and `alarm`.")
@click.option("--export", metavar="FILE.csv", type=click.File("wb", lazy=True), help="Write them all, with notes.")
@connected
def alarms(
    client: Client, follow: bool, everything: bool, sensor: str | None, jsonl: bool, export: BinaryIO | None
) -> None:
    """List the alarms that are not resolved."""

    if export:
        if follow or jsonl:
            raise InputError("--export writes a table, so it takes neither --follow nor --jsonl")
        table = client.export_alarms(sensor)
        export.write(table)
        return

    def show(event: str, alarm: Alarm | None) -> None:
        click.echo(msgspec.json.encode({"event": event, "alarm": alarm}) if jsonl else describe(event, alarm))

    notices = client.follow([sensor] if sensor else []) if follow else None
    try:
        standing = list(client.alarms(sensor, [] if everything else ["open", "acknowledged"]))
    except ServiceError as error:
        if not (follow and error.status == 404):  # A sensor may be followed before its first snapshot.
            raise
        standing = []
    for alarm in reversed(standing):
        show(alarm.status, alarm)
    if not standing:
        click.echo("No alarms." if everything else "No open alarms.", err=jsonl or follow)
    with suppress(KeyboardInterrupt):
        for notice in notices or ():
            show(notice.name, notice.alarm)


def describe(event: str, alarm: Alarm | None) -> str:
    if alarm is None:
        return "Some events are no longer kept; `bearingwatch alarms` lists the alarms as they stand."
    action = alarm.resolved or alarm.acknowledged
    when = max(alarm.escalated_at or alarm.raised_at, action.at if action else alarm.raised_at).astimezone()
    line = f"{when:%Y-%m-%d %H:%M:%S}  {alarm.sensor}  {alarm.kind} alarm {event} ({alarm.severity})  {alarm.summary}"
    return options.printable(f"{line}  [{alarm.id}]")


@click.group()
def keys() -> None:
    """Create, list and revoke API keys."""


@keys.command()
@click.argument("name")
@click.option(
    "--scope", "scopes", type=click.Choice(["ingest", "read", "operate", "admin"]), multiple=True, required=True
)
@connected
def create(client: Client, name: str, scopes: list[Scope]) -> None:
    """Print a new key. It is shown only this once."""
    click.echo(client.create_key(name, scopes).secret)


@keys.command("list")
@connected
def list_keys(client: Client) -> None:
    """List the keys' names and scopes."""
    for key in client.keys():  # noqa: SIM118
        click.echo(f"{key.name}  {','.join(key.scopes)}  {key.created_at:%Y-%m-%d}")


@keys.command()
@click.argument("name")
@connected
def revoke(client: Client, name: str) -> None:
    """Revoke a key on every replica."""
    client.revoke_key(name)
    click.echo(f"Revoked {name}.")


def _is_local(url: str) -> bool:
    try:
        host = urlsplit(url if "//" in url else f"//{url}").hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
