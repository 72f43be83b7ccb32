"""Adaptation's pauses, by a clock that the test moves."""

from types import SimpleNamespace

import pytest

from bearingwatch.ingest import giving_way


@pytest.fixture
def pause_after(monkeypatch):
    now = SimpleNamespace(wall_s=0.0, worked_s=0.0, pause_s=0.0)

    def sleep(seconds):
        now.wall_s, now.pause_s = now.wall_s + seconds, seconds

    clock = SimpleNamespace(perf_counter=lambda: now.wall_s, thread_time=lambda: now.worked_s, sleep=sleep)
    monkeypatch.setattr(giving_way, "time", clock)
    between_steps = giving_way.GivingWay()

    def step(worked_s, waited_s):
        now.wall_s, now.worked_s = now.wall_s + worked_s + waited_s, now.worked_s + worked_s
        between_steps()
        return now.pause_s

    return step


def test_it_pauses_only_once_cores_are_short_and_speeds_up_when_they_are_free_again(pause_after):
    assert pause_after(0.002, 0) == 0
    assert pause_after(0.002, 0.003) == pytest.approx(0.012)
    assert [pause_after(0.002, 0) for _ in range(40)][-1] < 0.0002


def test_a_long_step_on_a_busy_machine_does_not_stall_the_adaptation(pause_after):
    assert pause_after(5, 20) == giving_way.LONGEST_PAUSE_S
