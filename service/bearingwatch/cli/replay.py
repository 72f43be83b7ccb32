"""The command that judges recordings as the service would have."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
lazy import msgspec

from bearingwatch.cli import options
from bearingwatch.cli.options import BASELINE, PATH, SEED, printable
from bearingwatch.cli.spreadsheet import tell_ignored
from bearingwatch_model.errors import InputError
lazy from bearingwatch.offline import settings_file
lazy from bearingwatch.offline.replay import Replay, Step
lazy from bearingwatch.offline.timeline import Timeline, timeline
lazy from bearingwatch.web import period_page
lazy from bearingwatch.web.report import Report
lazy from bearingwatch.wire import catalogue as catalogues
lazy from bearingwatch.wire.settings import Settings
lazy from bearingwatch_model.detector import Trainer, load_model
lazy from bearingwatch_model.devices import choose_device
lazy from bearingwatch_model.recordings.ahead import read_ahead
lazy from bearingwatch_model.recordings.run import name_of, runs_in

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("run", type=PATH)
@click.option("--settings", metavar="FILE", type=FILE, help="A fleet sheet, or JSON as the API gives it.")
@click.option("--catalogue", metavar="FILE", type=FILE, help="For designations whose figures the settings lack.")
@click.option("--sensor", metavar="ID", help="Whose recording it is; its name says so otherwise.")
@click.option("--fleet", is_flag=True, help="RUN holds a recording for each sensor, as a folder of folders does.")
@click.option("--model", type=PATH, help="From `train`; the starter model otherwise.")
@click.option("--baseline", type=BASELINE, help="Healthy snapshots to learn from; the settings' or 100 otherwise.")
@click.option("--seed", type=SEED, help="Of the adaptation; the model's own otherwise.")
@click.option("--jsonl", is_flag=True, help="Print one verdict for each snapshot.")
@click.option("--report", metavar="FILE.html", type=FILE, help="Write a sensor's plots, or a fleet's period report.")
@options.bearing
@options.device
@options.recording
@options.conditions
def replay(
    run: Path,
    settings: Path | None,
    catalogue: Path | None,
    sensor: str | None,
    fleet: bool,
    model: Path | None,
    baseline: int | None,
    seed: int | None,
    jsonl: bool,
    report: Path | None,
    geometry: str | None,
    orders: str | None,
    device: str,
    **how: Any,
) -> None:
    """Judge a recording, or a folder of sensors, as the service would have.

    In the name of a file of speeds or conditions, {sensor} stands for each sensor's id.
    """

    if report and not report.parent.is_dir():
        raise InputError(f"there is no folder {report.parent} to write the report to")
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"a report is a web page, so end its name in .html, not {report.name}")
    overrides = {"baseline": baseline, "orders": options.fault_orders(geometry, orders)}
    known = _read_settings(settings, catalogue)
    runs = _fleet(run, fleet, [settings, catalogue])
    if runs and sensor:
        raise InputError("in a fleet each recording's name says whose it is, so leave --sensor out")

    def start(path: Path, name: str) -> tuple[Replay, Iterator[Step]]:
        own = _settings_of(name, known, alone=not runs and not sensor, needed=not runs)
        own = replace(own, **{key: value for key, value in overrides.items() if value})  # type: ignore[arg-type]
        recording, conditions = options.opened_as(name, path, **how)
        snapshots = conditions(read_ahead(recording) if path.is_dir() else recording)
        source = load_model(model)
        source = source if seed is None else replace(source, seed=seed)
        played = Replay(name, source, own, Trainer(choose_device(device)))
        return played, _printed(played.judge(options.progress(snapshots, name, len(recording))), jsonl)

    say = partial(click.echo, err=jsonl)
    page, failed = _replay_fleet(runs, start, say) if runs else (_replay(*start(run, sensor or name_of(run)), say), 0)
    if report:
        report.write_text(page(), encoding="utf-8")
        say(f"Wrote {report}.")
    if failed:
        raise InputError(f"{failed:,} of {len(runs):,} recordings could not be replayed")


def _replay(played: Replay, steps: Iterator[Step], say: Callable[[str], None]) -> Callable[[], str]:
    page = Report(played)
    for step in steps:
        page.add(step)
    say("\n".join(map(printable, played.findings())))
    return page.html


def _replay_fleet(
    runs: dict[str, Path], start: Callable[[Path, str], tuple[Replay, Iterator[Step]]], say: Callable[[str], None]
) -> tuple[Callable[[], str], int]:
    """One recording that cannot be read does not cost the others their results."""
    now, timelines, failed = time.time(), list[Timeline](), list[str]()
    for name, path in runs.items():
        try:
            played, steps = start(path, name)
            for _ in steps:
                pass
        except InputError as error:
            if not timelines and len(failed) + 1 == len(runs):
                raise
            click.echo(printable(f"{name}: {error}"), err=True)
            failed.append(name)
        else:
            say("\n".join(printable(f"{name}: {line}") for line in played.findings()))
            timelines.append(timeline(played, now))
    period = period_page.replayed(timelines)
    called = len({call.alarm.sensor for call in period.calls})
    say(f"Sensors: {len(timelines):,}, of which {called:,} called out. Watches: {period.watches.total():,}.")
    return partial(period_page.page, period, note=period_page.replay_note(timelines, failed)), len(failed)


def _printed(steps: Iterator[Step], jsonl: bool) -> Iterator[Step]:
    for step in steps:
        if jsonl:
            click.echo(msgspec.json.encode(step.verdict))
        yield step


def _fleet(folder: Path, asked: bool, others: list[Path | None]) -> dict[str, Path]:
    """Each sensor's recording, or nothing if this is one sensor's."""
    left_out = [each.resolve() for each in others if each]
    paths = [path for path in runs_in(folder) if path.resolve() not in left_out] if folder.is_dir() else []
    if not (asked or all(path.is_dir() for path in paths)):
        return {}
    if asked and not paths:
        raise InputError(f"--fleet needs a folder with a recording for each sensor, and {folder} is none")
    runs: dict[str, Path] = {}
    for path in paths:
        if (first := runs.setdefault(name_of(path), path)) != path:
            raise InputError(f"{first.name} and {path.name} would be the same sensor; move or rename one")
    return runs


def _read_settings(path: Path | None, catalogue: Path | None) -> Settings | dict[str, Settings]:
    if path is None:
        if catalogue:
            raise InputError("--catalogue needs --settings, which name the bearings")
        return Settings()
    try:
        bearings = catalogues.read(catalogue.read_bytes())[0] if catalogue else {}
    except InputError as error:
        raise InputError(f"{catalogue}: {error}") from None
    known, ignored = settings_file.read(path, bearings)
    tell_ignored(ignored, "settings")
    return known


def _settings_of(name: str, known: Settings | dict[str, Settings], alone: bool, needed: bool) -> Settings:
    """A recording that is `alone` takes the only sensor's, whatever its name."""
    if isinstance(known, Settings):
        return known
    if name in known or (alone and len(known) == 1):
        return known.get(name) or next(iter(known.values()))
    if needed:
        raise InputError(f"the settings have no sensor {name}; say whose recording this is with --sensor")
    click.echo(printable(f"{name}: the settings have no such sensor, so it has the defaults."), err=True)
    return Settings()
