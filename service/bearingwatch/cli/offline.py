"""The commands that train and diagnose from recordings, with no service."""

from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import click
lazy import msgspec
lazy from tqdm import tqdm

from bearingwatch.cli import options
from bearingwatch.cli.options import BASELINE, PATH, SEED, progress
from bearingwatch_model.errors import InputError
lazy from bearingwatch.offline import training
lazy from bearingwatch_model.detector import Trainer
lazy from bearingwatch_model.devices import choose_device
lazy from bearingwatch_model.vibration import diagnosis
lazy from bearingwatch_model.vibration.shaft import SPEED_ERROR, shaft_orders
lazy from bearingwatch_model.vibration.shaft_faults import BASELINE_READINGS, shaft_fault

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("runs", metavar="RUN...", type=PATH, nargs=-1, required=True)
@click.option("-o", "--output", metavar="MODEL", type=FILE, required=True)
@click.option("--healthy", type=click.IntRange(1), default=500, help="Snapshots to take from the start of each run.")
@click.option("--target", metavar="RUN", type=PATH, help="Also adapt the model to this sensor.")
@click.option("--baseline", type=BASELINE, default=100, help="Snapshots that make a baseline.")
@click.option("--seed", type=SEED, default=0)
@options.device
@options.recording
def train(
    runs: list[Path], output: Path, healthy: int, target: Path | None, baseline: int, seed: int, device: str, **how: Any
) -> None:
    """Train a source model on healthy bearings."""

    if not output.parent.is_dir():
        raise InputError(f"there is no folder {output.parent} to write the model to")
    sources = [options.opened(path, **how) for path in runs]
    target_run = options.opened(target, **how) if target else None

    trainer = Trainer(choose_device(device))
    first = training.healthy(target_run, baseline, trainer.device) if target_run else None
    if first and (count := first.memory.learned()) < baseline:
        raise InputError(f"{target} has {count} running snapshots and --baseline is {baseline}")
    memories = [
        training.healthy(
            progress(islice(run, healthy), run.name, min(healthy, len(run))), healthy, trainer.device
        ).memory
        for run in sources
    ]
    with tqdm(desc="training", total=trainer.training.steps, unit=" steps", mininterval=0.25) as bar:
        model = replace(trainer, on_step=bar.update).train(memories, baseline, seed)
    output.write_bytes((training.with_target(model, first, trainer) if first else model).to_bytes())
    click.echo(f"Wrote {output}, from {sum(each.learned() for each in memories):,} snapshots of {len(runs)} runs.")


@click.command()
@click.argument("run", type=PATH)
@options.geometry(multiple=True, help="A bearing's; repeat for more bearings.")
@options.orders(multiple=True, help="A bearing's fault frequencies over the shaft's; repeat for more.")
@click.option("--passes", type=float, multiple=True, metavar="N", help="A count of vanes or teeth; repeat for more.")
@click.option("--baseline", metavar="RUN", type=PATH, help="A recording of the same bearing when it was sound.")
@click.option("--json", "as_json", is_flag=True, help="Print the finding and its evidence as JSON.")
@options.recording
def diagnose(
    run: Path,
    geometry: tuple[str, ...],
    orders: tuple[str, ...],
    passes: tuple[float, ...],
    baseline: Path | None,
    as_json: bool,
    **how: Any,
) -> None:
    """Name the damaged part of a bearing, from all of a recording. With a baseline, name a fault of the shaft too."""

    given = {text: options.fault_orders(text, None) for text in geometry}
    given |= {text: options.fault_orders(None, text) for text in orders}
    named = {text: each for text, each in given.items() if each}
    bearings = named if len(named) > 1 else next(iter(named.values()), None)
    # A file of speeds belongs to the one recording.
    recording, healthy = options.opened(run, **how), options.opened(baseline, **how | {"rpm": None}) if baseline else ()
    rpm = next((snapshot.rpm for snapshot in recording if snapshot.rpm), None)
    found = diagnosis.diagnose(progress(recording, recording.name), rpm, bearings, baseline=healthy, passes=passes)
    if not found.rpm:
        raise InputError("the recording does not show the shaft's speed: give it with --rpm")
    before, now = (
        [reading for each in snapshots if each.rpm != 0 and (reading := shaft_orders(each, each.rpm or found.rpm))]
        for snapshots in (islice(healthy, BASELINE_READINGS), recording if baseline else ())
    )
    shaft = shaft_fault(before, now, passes)
    if as_json:
        click.echo(msgspec.json.encode(msgspec.to_builtins(found) | {"shaft": shaft}))
    else:
        click.echo("\n".join(f"{each.fault}: {each.reason}" for each in (found, shaft) if each))
    if rpm and abs(found.rpm / rpm - 1) > SPEED_ERROR:
        click.echo(f"The recording shows {found.rpm:,.0f} rpm, not {rpm:,.0f}.", err=True)
    if 0 < found.snapshots < len(recording):
        click.echo(f"Only {found.snapshots:,} of {len(recording):,} snapshots were at a speed that suits.", err=True)
