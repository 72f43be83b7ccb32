"""A snapshot reduced to a few numbers, and what each of them means. Stored data depends on this layout."""

from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from bearingwatch_model.vibration.arrays import Array, cast, library

Floats = NDArray[np.float32]
Codes = NDArray[np.uint8]

FRAME = 256
# In bins of a frame, so bands are fractions of the sample rate and one model serves every rate.
BAND_EDGES = (1, 3, 6, 11, 16, 24, 32, 48, 64, 96, 129)
FLOOR_EDGES = (1, 11, 32, 64, 128)
CARRIERS = 3

# A channel's features: the power in each band and in all, each upper quarter's tallest envelope line, and the floors.
# A floor is the power that a broad band would have without its tones.
BANDS = len(BAND_EDGES) - 1
OVERALL = BANDS
ENVELOPES = slice(OVERALL + 1, OVERALL + 1 + CARRIERS)
FLOORS = slice(ENVELOPES.stop, ENVELOPES.stop + len(FLOOR_EDGES) - 1)
FEATURES = FLOORS.stop
# The sphere sees the first so many. The floors are for growth.
SEEN = FLOORS.start
# The geometric mean of noise's power over its mean.
FLOOR_OF_NOISE = float(np.exp(-np.euler_gamma))

BINS_PER_OCTAVE = 48
LINES_HZ = 4 * 2 ** (np.arange(17 * BINS_PER_OCTAVE // 2) / BINS_PER_OCTAVE)
# A line needs this many cycles in the snapshot, or it cannot be told from a drift.
FEWEST_CYCLES = 2.5
# With fewer turns in a snapshot, the shaft's harmonics lie so close that taking them out would leave nothing.
SEPARABLE_TURNS = 9
# Above a two-pole motor's speed, the tallest tone is as likely to be a damaged bearing's as the shaft's.
FASTEST_SHAFT_HZ = 62.0
# Half-overlapping bands whose envelopes are searched: their width as a part of the spectrum, the first, and how many.
# The lowest quarter holds the machine's tones, so it is searched in narrower ones.
LINE_BANDS = ((8, 0, 3), (4, 1, 6))
# A line's height over its floor is kept in one byte, in steps of 0.155 dB. This code is the floor.
CODES_PER_NEPER, FLOOR_CODE = 28, 70
HEIGHTS: Floats = np.exp((np.arange(256, dtype=np.float32) - FLOOR_CODE) / CODES_PER_NEPER)
LOWEST, HIGHEST = HEIGHTS[[0, -1]].tolist()


class Measurement(Struct, frozen=True, array_like=True, gc=False):
    features: bytes
    """Float32 (channels, FEATURES), as powers."""
    lines: bytes
    """Codes along `LINES_HZ`: a row for the plain spectrum, then one for the envelope of each of `LINE_BANDS`."""
    rms_g: list[float]
    peak_g: float
    """This and the next four are each the worst channel's."""
    crest_factor: float
    kurtosis: float
    velocity_mm_s: float
    slow_velocity_mm_s: float
    """The same from the lower frequency that slow machines are measured from."""
    clipped: bool
    white: bool
    """The spectrum is as flat as a sensor's own noise."""

    @property
    def level_g(self) -> float:
        """The loudest channel's RMS without its loudest knock."""
        return float(max(memoryview(self.features).cast("f")[OVERALL::FEATURES]) ** 0.5)

    def powers(self) -> Floats:
        return np.ndarray((len(self.rms_g), FEATURES), np.float32, self.features)

    def features_db(self) -> Floats:
        return 10 * np.log10(self.powers())


class Heard(NamedTuple):
    """A measured snapshot, with all that is known of its circumstances."""

    measurement: Measurement
    rate_hz: float
    rpm: float | None = None
    load: float | None = None
    regime: str | None = None
    elapsed_s: float = 3600.0
    """Since the running snapshot before it."""
    late: bool = False
    duration_s: float = 1.0


FeatureKind = Literal["band", "overall", "envelope", "floor"]


class Feature(NamedTuple):
    kind: FeatureKind
    low_hz: float
    high_hz: float


@lru_cache(maxsize=64)
def describe_features(rate_hz: float) -> list[Feature]:
    """What each feature is, and from which frequency to which."""
    bands, floors, quarters = (
        list(pairwise(round(min(edge, FRAME // 2) * rate_hz / FRAME) for edge in edges))
        for edges in (BAND_EDGES, FLOOR_EDGES, range(FRAME // 8, FRAME // 2 + 1, FRAME // 8))
    )
    return [
        *(Feature("band", *band) for band in bands),
        Feature("overall", bands[0][0], bands[-1][1]),
        *(Feature("envelope", *band) for band in quarters),
        *(Feature("floor", *band) for band in floors),
    ]


def rows_of(lines: bytes) -> Codes:
    return np.ndarray((len(lines) // len(LINES_HZ), len(LINES_HZ)), np.uint8, lines)


def to_codes(heights: Array) -> Codes:
    """This overwrites `heights`."""
    xp = library(heights)
    logs = xp.log(xp.clip(heights, LOWEST, HIGHEST, out=heights), out=heights)
    logs *= CODES_PER_NEPER
    logs += FLOOR_CODE + 0.5
    codes: Codes = cast(logs, "uint8")
    return codes
