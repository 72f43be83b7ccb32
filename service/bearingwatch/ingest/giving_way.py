"""Adaptation stands aside while cores are short, so that scoring keeps its pace.

A low priority is not enough: it leaves the cores fully loaded, which slows Redis, the disk and a core's other thread.
"""

import time

# A step that was kept off its core for this long shows that others want it.
WAITED_S = 0.0005
# The pause is then so many times the step's own work, and it fades by this factor with each step that did not wait.
PAUSE_PER_WORK, FADING = 6.0, 0.9
LONGEST_PAUSE_S = 0.1


class GivingWay:
    """Call it between the steps of a computation, in the thread that made it."""

    def __init__(self) -> None:
        self._pause_per_work = 0.0
        self._began = time.perf_counter(), time.thread_time()

    def __call__(self) -> None:
        took_s, worked_s = time.perf_counter() - self._began[0], time.thread_time() - self._began[1]
        self._pause_per_work = PAUSE_PER_WORK if took_s > worked_s + WAITED_S else self._pause_per_work * FADING
        time.sleep(min(self._pause_per_work * worked_s, LONGEST_PAUSE_S))
        self._began = time.perf_counter(), time.thread_time()
