"""Growth of a band's floor that no step or cycle explains.

Load, flow, grease and a refitted sensor change the level in one step, and mostly go again. Wear creeps up and stays.
"""

import math

from msgspec import Struct

from bearingwatch_model.detector.tuning import Tuning
from bearingwatch_model.vibration.growth import DAY_S

# No shift, wash-down or warm afternoon lasts this long.
LASTING_S = 1.5 * DAY_S
# So that a stop, or a sensor that reports daily, does not make a case out of two snapshots.
LONGEST_GAP_S = DAY_S / 2
# Closer snapshots are passed over, since a valve or a drive takes seconds to make its step.
SHORTEST_GAP_S = 8.0
# A step may catch one snapshot halfway. A level that jumps a third time in a row is running away.
STEPS_IN_A_ROW = 2
SMOOTHING = 0.5


class Growth(Struct, array_like=True, gc=False):
    """One band, in dB over the baseline."""

    recent_db: tuple[float, float] = (0.0, 0.0)
    level_db: float = 0.0
    """The median of the last three, which no single knock moves."""
    stepped_db: float = 0.0
    """The part of the level that came in steps."""
    before_db: float = 0.0
    """The growth when the last step came."""
    steps: int = 0
    grown_db: float = 0.0
    yesterday_db: float = 0.0
    lasted_s: float = 0.0
    accepted_db: float = 0.0

    def follow(self, rise_db: float, elapsed_s: float, tuning: Tuning) -> None:
        (older_db, old_db), self.recent_db = self.recent_db, (self.recent_db[1], rise_db)
        level_db = sorted((older_db, old_db, rise_db))[1]
        change_db, self.level_db = level_db - self.level_db, level_db
        self.steps = self.steps + 1 if change_db > tuning.step_db else 0
        if change_db < -tuning.step_db or 0 < self.steps <= STEPS_IN_A_ROW:
            self.before_db = level_db - change_db - self.stepped_db
            self.stepped_db += change_db
        if self.stepped_db:
            # A step that fades, as after greasing, explains only what is left of it.
            left_db = level_db - self.before_db
            stepped_db = min(max(self.stepped_db, min(0.0, left_db)), max(0.0, left_db))
            self.stepped_db = stepped_db if abs(stepped_db) >= tuning.step_db else 0.0
            level_db -= max(0.0, self.stepped_db)

        grown_db = self.grown_db = self.grown_db + SMOOTHING * (level_db - self.accepted_db - self.grown_db)
        self.yesterday_db -= math.expm1(-elapsed_s / DAY_S) * ((grown_db if grown_db > 0 else 0.0) - self.yesterday_db)
        self.lasted_s = self.lasted_s + elapsed_s if grown_db >= tuning.wear_db else 0.0

    def is_damage(self, tuning: Tuning) -> bool:
        return self.lasted_s > LASTING_S or self.grown_db >= tuning.failure_db

    def is_danger(self, tuning: Tuning) -> bool:
        """Far grown, or by as much as a call-out takes within about a day."""
        return self.grown_db >= tuning.danger_db or self.grown_db - self.yesterday_db >= tuning.wear_db

    def accept(self) -> None:
        self.accepted_db += max(0.0, self.grown_db)
        self.grown_db = self.yesterday_db = self.lasted_s = 0.0
