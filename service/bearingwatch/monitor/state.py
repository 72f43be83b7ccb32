"""All that is remembered of a sensor. These are stored as arrays, so a new field goes last and has a default."""

from datetime import UTC, datetime
from typing import Literal

import numpy as np
from msgspec import Struct, field

from bearingwatch import limits
from bearingwatch.monitor.entry import Entry
from bearingwatch.monitor.streaks import Streak
from bearingwatch.wire.schemas import Alarm, AlarmPattern, Cause, Event, Kind, State
from bearingwatch.wire.settings import Settings
from bearingwatch_model.detector import Measurement, Memory, SensorModel
from bearingwatch_model.vibration import severity
from bearingwatch_model.vibration.archive import KeptSpectra
from bearingwatch_model.vibration.growth import Growth
from bearingwatch_model.vibration.shaft_faults import ShaftRecord
from bearingwatch_model.vibration.snapshot import Snapshot

SHAPE_TOLERANCE = 0.05
HOUR_S = 3600.0


class Shape(Struct, frozen=True, array_like=True, gc=False):
    channels: int
    samples: int
    rate_hz: float


class Reading(Struct, array_like=True, gc=False):
    """A measured snapshot. `waveform` is its samples, as float32, for as long as they are at hand."""

    measurement: Measurement
    shape: Shape
    digest: bytes
    arrival: float
    timestamp: float | None = None
    rpm: float | None = None
    regime: str | None = None
    waveform: memoryview | None = None
    number: int = 0
    load: float | None = None
    temperature: float | None = None
    channel_digests: list[int] = []
    garbage: bool = False
    """The samples are spread as no vibration is."""
    unusable: bool = False

    def snapshot(self) -> Snapshot | None:
        if self.waveform is None:
            return None
        samples = np.frombuffer(self.waveform, np.float32).reshape(self.shape.channels, -1)
        return Snapshot(samples, self.shape.rate_hz, self.timestamp or self.arrival, self.rpm, self.regime)

    def velocity_mm_s(self, settings: Settings) -> float:
        slow = severity.low_hz(self.rpm or settings.rpm) == severity.SLOW_LOW_HZ
        return self.measurement.slow_velocity_mm_s if slow else self.measurement.velocity_mm_s


class Health(Struct, array_like=True, gc=False):
    """What tells that the sensor itself is in trouble. Counts are of things in a row."""

    heard_at: float | None = None
    pause_s: float | None = None
    """The longest recent wait for a snapshot, by our clock."""
    spacing_s: float = 0.0
    """The usual time between snapshots, by the sensor's clock."""
    silent: bool = False
    live_channels: list[bool] = []
    flats: int = 0
    repeats: int = 0
    repeated_at: float | None = None
    refusals: int = 0
    refusal: str | None = None
    failures: int = 0
    failure: str | None = None
    stopped_since: float | None = None
    stopped_s: float = 0.0
    trouble: Cause | None = None
    dismissed_at: float | None = None
    """When a person resolved the alarm of a trouble that goes on."""
    channel_digests: list[int] = []
    frozen: int = 0
    garbage: int = 0
    unlearned: int = 0
    late_channel_digests: list[int] = []


class Clock(Struct, array_like=True, gc=False):
    """Where the sensor stands in time."""

    newest: float = 0.0
    newest_arrival: float = 0.0
    running: float = 0.0
    """The time of the newest snapshot that was taken while the machine ran."""
    age_s: float = 0.0
    """The time that the rules go by. It also passes for snapshots that carry none."""
    spacing_s: float = 0.0
    """The least that the usual time between snapshots has been; 0 for a sensor that came with its model."""
    late: int = 0
    """Late snapshots in a row, none earlier than the last."""
    crowded: int = 0
    """How many of those, in a row, fell where no snapshot was missing."""
    late_time: float = 0.0
    late_arrival: float = 0.0
    """Of the first of them."""
    set_back: float | None = None
    """While the sensor's clock is behind its own history, its last timestamp."""
    fitted: float = 0.0
    """Snapshots from before this are of an earlier bearing."""
    fitted_by_our_clock: float | None = None
    """The same moment, until a timestamp has reached it."""
    first_late_time: float = 0.0


class Standing(Struct, array_like=True, gc=False):
    """How long one pattern has been under watch, across reopenings."""

    seconds: float = 0.0
    loud_seconds: float = 0.0
    told: bool = False


class Service(Struct, array_like=True, gc=False):
    """A call-out that was resolved as `serviced`."""

    alarm: str
    age_s: float
    """When the machine first ran again."""
    snapshots: int
    """Running ones since then."""
    times: int
    in_danger: bool


class Ladder(Struct, array_like=True, gc=False):
    """What the `bearing` alarm goes by."""

    streak: Streak = field(default_factory=Streak)
    calm: int = 0
    """Normal snapshots in a row."""
    standing: dict[AlarmPattern, Standing] = {}
    service: Service | None = None
    answered: float = 0.0
    """Damage from before this time has had its answer."""
    doubted: bool = False
    """A call-out stands, so nothing is learned."""
    notable: float = 0.0
    """The time of the newest snapshot that could be part of a case for damage."""
    diagnosed_age_s: float = 0.0
    diagnosed_number: int = 0
    unsure: int = 0
    """How many more notable snapshots may complete a case that late ones have begun."""


class Limit(Struct, array_like=True, gc=False):
    """What an alarm on a figure with limits goes by."""

    over: Streak = field(default_factory=Streak)
    far_over: Streak = field(default_factory=Streak)
    held: float = 0.0
    accepted: float | None = None


class Surveys(Struct, array_like=True, gc=False):
    step: int = 0
    """The newest step of the thinned history."""
    shaft: ShaftRecord = field(default_factory=ShaftRecord)
    spectra: list[float] = []
    """The times of those that are kept."""
    times: bytes = b""
    growth_db: bytes = b""
    """Float16, for each of `times`, which are uint32."""


class Recent(Struct, array_like=True, gc=False):
    """What only the next snapshot needs, so a listing of the fleet does not read it."""

    memory: Memory = field(default_factory=Memory)
    clock: Clock = field(default_factory=Clock)
    ladder: Ladder = field(default_factory=Ladder)
    limits: dict[Kind, Limit] = {}
    surveys: Surveys = field(default_factory=Surveys)
    digests: bytes = b""
    """The end of `Kept.digests`, which is not yet stored with the rest."""


class Sensor(Struct, array_like=True, gc=False, tag=2):
    """Its tag is the stored format's version, and speaks for all of the sensor's records."""

    id: str
    settings: Settings = field(default_factory=Settings)
    state: State = "learning"
    shape: Shape | None = None
    taken: int = 0
    learned: int = 0
    model: str | None = None
    adapting: str | None = None
    """The job whose model is awaited. Until it comes, snapshots wait, so that all are judged in order."""
    adapting_since: float = 0.0
    waiting: int = 0
    waiting_bytes: int = 0
    streak: int = 0
    last: Entry | None = None
    unreviewed: int = 0
    """Snapshots that have yet to be looked at in their place among late ones."""
    level_g: float = 0.0
    replaced_level_g: float = 0.0
    rpm: float | None = None
    """Of the baseline."""
    accepted_db: float = 0.0
    growth: Growth | None = None
    waveform_at: float = 0.0
    baseline_waveform: str | None = None
    recent_waveforms: list[str] = []
    """Kept during a call-out, to diagnose from."""
    closed_waveforms: list[str] = []
    """Of the last call-out, and of the baseline of its time."""
    alarms: dict[Kind, Alarm] = {}
    notice: str | None = None
    health: Health = field(default_factory=Health)
    recent: Recent = field(default_factory=Recent)

    def alarm_id(self) -> str | None:
        """Of the alarm that matters most. A watch comes last."""
        if not self.alarms:
            return None
        return min(self.alarms.values(), key=lambda alarm: (alarm.severity == "watch", KINDS.index(alarm.kind))).id

    def waveforms(self) -> list[str]:
        """The ids of all that are kept."""
        opened = [name for alarm in self.alarms.values() for name in waveforms_of(alarm)]
        return [*filter(None, [self.baseline_waveform]), *self.recent_waveforms, *self.closed_waveforms, *opened]


KINDS: tuple[Kind, ...] = ("bearing", "vibration", "temperature", "sensor")
Part = Literal["history", "waiting", "closed", "waveforms"]


class NotReadError(Exception):
    """A rule needs a part of `Kept` that was not read. The sensor's work is to be done again, with it."""

    def __init__(self, part: Part) -> None:
        self.part = part


class Kept(Struct, gc=False):
    """What is stored beside a sensor's state. The parts that are seldom needed are None until they are."""

    digests: bytearray = field(default_factory=bytearray)
    """Of each snapshot in the history, in its order, and then of those that wait."""
    model: SensorModel | None = None
    history: list[bytes] | None = None
    """Encoded entries, in the order of time."""
    waiting: list[Reading] | None = None
    closed: dict[str, Alarm] | None = None
    waveforms: dict[str, Reading] | None = None


def need[Value](value: Value | None, part: Part) -> Value:
    if value is None:
        raise NotReadError(part)
    return value


class Update(Struct, gc=False):
    """A sensor's working copy during one batch, and all that is to be stored with it."""

    sensor: Sensor
    kept: Kept
    now: float
    token: str
    """New for every update. Ids are made from it."""
    entries: list[Entry] = []
    """In the order in which they were judged."""
    rows: list[bytes] = []
    """The history from `rows_from` on, or, if that is None, what follows its stored end."""
    rows_from: int | None = None
    dropped: int = 0
    """How many of the oldest have left the history."""
    released: bool = False
    deferred: list[Reading] = []
    trend: dict[int, Entry] = {}
    """By their step, for the thinned history. A late one takes no other's place."""
    spectra: dict[float, KeptSpectra | None] = {}
    """By time; None for those that are dropped."""
    latest: Reading | None = None
    events: list[Event] = []
    number: int = 0
    """Of the snapshot that is being judged."""
    alarms: dict[str, Alarm] = {}
    waveforms: dict[str, Reading] = {}
    model: bytes | None = None
    deleted: bool = False
    ids: int = 0

    def new_id(self) -> str:
        self.ids += 1
        return f"{self.token}{self.ids:x}"

    def thin(self, entry: Entry) -> None:
        self.trend[int(entry.time // limits.TREND_STEP_S)] = entry


def waveforms_of(alarm: Alarm) -> list[str]:
    return [alarm.id, *filter(None, [alarm.evidence.baseline])] if alarm.evidence else []


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
