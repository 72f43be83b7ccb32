"""How fast a level grows, and how long it has until `danger`."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bearingwatch_model.errors import InputError
from bearingwatch_model.vibration.spectra import Values

DAY_S = 86400.0
MIN_READINGS = 8
# Each stretch tried is this much longer than the last. A long one is thinned to so many medians.
LONGER = 1.4
MAX_POINTS = 64
# A trend climbs in each of its quarters by this share of its average, which a step or a passing upset does not.
EVEN_SHARE = 0.4
# No eighth of it climbs by more than this share of the whole.
STEP_SHARE = 0.5
# It has climbed by this much, and by this many times the scatter about it.
MIN_RISE_DB = 1.5
RISE_OVER_SCATTER = 4.0
# It is followed for at most this many times its own length.
MAX_REACH = 8.0
# The level of the sound machine is this quantile of all, and a rise over it is told from this much.
QUIET_QUANTILE = 0.25
LEAST_RISE_DB = 0.5
# The range lies about evenly round the likeliest day, on a logarithmic scale.
EARLIEST_SHARE = 0.55
SPREAD = 3.0
SLACK_DAYS = 2.0


@dataclass(frozen=True, slots=True)
class Growth:
    db_per_week: float
    days_to_danger: tuple[float, float] | None = None
    """From the newest reading. None unless a rising trend fits and has yet to reach the danger level."""


class _Line(NamedTuple):
    db_per_day: float
    now_db: float
    scatter_db: float


def growth(timestamps: ArrayLike, levels_db: ArrayLike, danger_db: float | None = None) -> Growth | None:
    """From levels at times in seconds, in any order. None with under eight readings at different times.

    The rate is that of a stretch up to now that a rising trend fits, or else that of the last week.
    """
    seconds, levels = np.asarray(timestamps, np.float64), np.asarray(levels_db, np.float64)
    if seconds.ndim != 1 or seconds.shape != levels.shape:
        raise InputError("give one level for each time", "levels_db")
    known = np.isfinite(seconds) & np.isfinite(levels)
    seconds, first = np.unique(seconds[known], return_index=True)
    if len(seconds) < MIN_READINGS:
        return None
    days, levels = (seconds - seconds[-1]) / DAY_S, levels[known][first]
    counts = np.unique(np.geomspace(MIN_READINGS, len(days), _steps(len(days))).round().astype(int))
    lines = {count: _fit(days[-count:], levels[-count:]) for count in counts}
    trends = [count for count, line in lines.items() if _is_trend(line, days, levels, count)]
    if not trends:
        week = max(MIN_READINGS, int((days >= -7).sum()))
        return Growth(round(7 * _fit(days[-week:], levels[-week:]).db_per_day, 2))
    # The shortest was picked by its noise, and the longest is out of date.
    count = trends[len(trends) // 2]
    line, left = lines[count], math.inf
    if danger_db is not None and line.now_db < danger_db:
        left = _days_left(line, days[-count:], levels[-count:], float(np.quantile(levels, QUIET_QUANTILE)), danger_db)
    earliest = EARLIEST_SHARE * left
    in_reach = left <= -MAX_REACH * days[-count]
    return Growth(round(7 * line.db_per_day, 2), (earliest, SPREAD * earliest + SLACK_DAYS) if in_reach else None)


def _steps(readings: int) -> int:
    return 1 + math.ceil(math.log(readings / MIN_READINGS, LONGER))


def _medians(values: Values, parts: int) -> Values:
    """Of so many equal parts, less the few oldest values that are left over."""
    return np.asarray(np.median(values[len(values) % parts :].reshape(parts, -1), 1))


def _fit(days: Values, levels: Values) -> _Line:
    """Theil and Sen's line, the median slope between pairs, which ignores upsets in up to a quarter of the readings."""
    points = len(days) // math.ceil(len(days) / MAX_POINTS)
    days, levels = _medians(days, points), _medians(levels, points)
    early, late = np.triu_indices(points, 1)
    slope = float(np.median((levels[late] - levels[early]) / (days[late] - days[early])))
    now = float(np.median(levels - slope * days))
    return _Line(slope, now, 1.4826 * float(np.median(np.abs(levels - slope * days - now))))


def _is_trend(line: _Line, days: Values, levels: Values, count: int) -> bool:
    """Whether the last `count` readings climb evenly. A climb to where the level has often been is a daily round."""
    earlier, days, levels = levels[:-count], days[-count:], levels[-count:]
    rise_db = -line.db_per_day * days[0]
    return bool(
        rise_db >= max(MIN_RISE_DB, RISE_OVER_SCATTER * line.scatter_db)
        and np.diff(_medians(levels, MIN_READINGS)).max() <= STEP_SHARE * rise_db
        and (np.diff(_medians(levels, 4)) >= EVEN_SHARE * line.db_per_day * np.diff(_medians(days, 4))).all()
        and (not len(earlier) or line.now_db >= np.quantile(earlier, 0.75) + MIN_RISE_DB)
    )


def _days_left(line: _Line, days: Values, levels: Values, quiet_db: float, danger_db: float) -> float:
    """Between two accounts: the whole level grows steadily, as in wear, or a spall does, at first under the noise."""

    def own_db(level_db: Values) -> Values:
        return np.asarray(level_db + 10 * np.log10(1 - 10 ** (-np.maximum(level_db - quiet_db, LEAST_RISE_DB) / 10)))

    steady = (danger_db - line.now_db) / line.db_per_day
    now_db, limit_db = own_db(np.array([line.now_db, danger_db]))
    emerging = (limit_db - now_db) / max(line.db_per_day, _fit(days, own_db(levels)).db_per_day)
    return math.sqrt(steady * emerging)
