"""Repeating impacts: four harmonics of one rate, in the envelope spectra of the last ten snapshots or so.

Noise, crackle and knocks average out over snapshots, and a fault's lines do not.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from bearingwatch_model.detector.measurement import (
    BINS_PER_OCTAVE,
    CODES_PER_NEPER,
    FLOOR_CODE,
    HEIGHTS,
    Codes,
    rows_of,
    to_codes,
)

HARMONICS = [round(BINS_PER_OCTAVE * math.log2(order)) for order in (1, 2, 3, 4)]
DB_PER_CODE = 10 / math.log(10) / CODES_PER_NEPER
AVERAGED = 10
# One snapshot counts for at most this many times the average, so that no single one decides.
MOST_AT_ONCE = 4.0
# A hammer drill or a passing truck spoils a snapshot or two, so this many must show the impacts.
WITNESSES = 3
# They are counted from this share of the strength that is damage, if they reach this share of the average's height.
SUSPECT, ENOUGH = 0.75, 0.85
# A fault's rate is within this many bins of what its geometry gives, for slip.
SLIP_BINS = 2


class Comb(NamedTuple):
    strength_db: float
    """The mean height of the harmonics over the reference."""
    band: int | None
    """None for impacts that ring in all bands."""
    line: int


NO_COMB = Comb(0.0, None, 0)


class Average(Struct, array_like=True, gc=False):
    codes: bytes = b""
    snapshots: int = 0
    witnesses: int = 0
    lost: float = 0.0
    """The share of it that was taken at a speed which could not be told."""
    waited_s: float = 0.0
    tallest: float = 0.0
    """The tallest witness. Others must reach half of it in dB, since noise can match an average that is fading."""

    def add(self, codes: Codes, start: Codes | None, lost: bool) -> Codes:
        """With a `start`, the average sets out from that. Without, it is of these snapshots alone."""
        self.snapshots, self.waited_s = self.snapshots + 1, 0.0
        count = AVERAGED if start is not None else min(AVERAGED, self.snapshots)
        self.lost = max(float(lost), self.lost * (1 - 1 / AVERAGED))
        if (mean := rows_of(self.codes) if self.codes else start) is not None:
            # NumPy is twice as quick when each operation has one type.
            pairs = mean.astype(np.uint16) * 256 + codes.astype(np.uint16)
            codes = _means(count).take(pairs.astype(np.intp))
        self.codes = codes.tobytes()
        return codes

    def note_witness(self, comb: Comb, codes: Codes) -> None:
        """Count this snapshot if it adds to the average's comb."""
        places = [comb.line + offset for offset in HARMONICS if comb.line + offset < codes.shape[1]]
        at = slice(None) if comb.band is None else comb.band, places
        own, mean = (float(HEIGHTS[each[at]].mean()) for each in (codes, rows_of(self.codes)))
        self.tallest = max(own, self.tallest if self.witnesses else 0.0)
        self.witnesses += own >= max(ENOUGH * mean, math.sqrt(self.tallest))


def strongest(
    codes: Codes,
    reference: Codes | int,
    broad_weight: float = 1.0,
    not_at: list[int] | None = None,
    most_db: float = 30.0,
) -> Comb:
    """In any one band, or in the mean of all, which counts `broad_weight` times: healthy lines keep to a few bands.

    The lines `not_at` are no part of a comb, and no harmonic counts for more than `most_db`.
    """
    excess = np.minimum(np.maximum(codes, reference) - reference, min(255, int(most_db / DB_PER_CODE)))
    if not_at:
        excess[:, not_at] = 0
    sums = _harmonic_sums(excess)
    if not_at:
        sums[:, not_at] = 0
    totals = np.add.reduce(sums, 0, np.int16)
    place, broad_line = int(sums.argmax()), int(totals.argmax())
    narrow, broad = sums.item(place), totals.item(broad_line) * broad_weight / len(sums)
    band, line = divmod(place, len(totals)) if narrow >= broad else (None, broad_line)
    return Comb(max(narrow, broad) * DB_PER_CODE / len(HARMONICS), band, line)


def height_db(codes: Codes, line: int) -> float:
    """The mean height of a rate's harmonics over the noise, in the band where they are tallest."""
    sums = _harmonic_sums(np.maximum(codes, FLOOR_CODE) - FLOOR_CODE)[
        :, max(0, line - SLIP_BINS) : max(0, line + SLIP_BINS + 1)
    ]
    return int(sums.max(initial=0)) * DB_PER_CODE / len(HARMONICS)


def _harmonic_sums(heights: Codes) -> NDArray[np.int16]:
    """Taken along all rows as one, which is five times as quick.

    So harmonics beyond the axis are read from the next row's slowest lines, and add noise as real ones would.
    """
    excess = heights.astype(np.int16).ravel()
    sums = excess.copy()
    for offset in HARMONICS[1:]:
        lower = sums[:-offset]
        np.add(lower, excess[offset:], lower)
    return sums.reshape(heights.shape)


@cache
def _means(count: int) -> Codes:
    """For each pair of codes, the first as a mean of `count` snapshots of which the second is the newest."""
    means = HEIGHTS[:, None]
    news = np.minimum(HEIGHTS, MOST_AT_ONCE * np.maximum(means, 1.5))
    return to_codes((means + (news - means) / count).astype(np.float32)).ravel()
