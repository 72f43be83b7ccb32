from dataclasses import replace

import numpy as np
import pytest
import torch

from assessed import assert_alike
from bearingwatch_model.detector.features import measure
from bearingwatch_model.detector.measurement import BANDS, ENVELOPES, FLOORS, OVERALL, rows_of
from bearingwatch_model.devices import CPU
from bearingwatch_model.recordings.simulator import SimulatedBearing
from bearingwatch_model.vibration.snapshot import Snapshot

RATE_HZ = 25600


def measured(samples, rate_hz=RATE_HZ):
    return measure([Snapshot(np.atleast_2d(samples).astype(np.float32), rate_hz)], CPU)[0]


def features_db(samples):
    return measured(samples).features_db()[0]


def sine(hz, rate_hz=RATE_HZ):
    return np.sin(2 * np.pi * hz * np.arange(rate_hz) / rate_hz + 1)


def noise(samples=RATE_HZ):
    return np.random.default_rng(0).standard_normal(samples)


@pytest.mark.parametrize("rate_hz", [3200, 25600])
@pytest.mark.parametrize("hz", [15, 15.5, 24.7, 50, 333.3, 900])
def test_the_velocity_of_a_sine_is_right_to_two_percent(hz, rate_hz):
    expected_mm_s = 9806.65 / (2 * np.pi * hz) / np.sqrt(2)
    assert measured(sine(hz, rate_hz), rate_hz).velocity_mm_s == pytest.approx(expected_mm_s, rel=0.02)


def test_gravity_and_drift_leave_the_velocity_alone():
    vibration = 0.05 * sine(100)
    drifting = vibration + 1 + np.linspace(0, 0.5, RATE_HZ) + 0.1 * sine(0.7)
    assert measured(drifting).velocity_mm_s == pytest.approx(measured(vibration).velocity_mm_s, rel=0.01)


def test_a_sine_on_gravity_has_its_textbook_indicators():
    found = measured(1 + 2 * sine(97))
    assert [*found.rms_g, found.peak_g, found.crest_factor, found.kurtosis] == pytest.approx(
        [2**0.5, 2, 2**0.5, 1.5], rel=1e-3
    )


def test_rms_is_per_channel_and_kurtosis_is_the_worst_channels():
    found = measured([3 * sine(97), noise()])
    assert [*found.rms_g, found.kurtosis] == pytest.approx([3 / 2**0.5, 1, 3], rel=0.03)


def test_a_constant_channel_measures_as_silence():
    found = measured(np.full(2560, 0.981))
    assert (found.rms_g, found.velocity_mm_s, found.clipped) == ([0], 0, False)
    assert np.isfinite([*found.features_db().flat, found.crest_factor, found.kurtosis]).all()


def test_saturation_is_clipping_but_round_peaks_and_coarse_counts_are_not():
    assert measured(noise().clip(-2.5, 2.5)).clipped
    assert not any(measured(samples).clipped for samples in (noise(), sine(97), np.rint(noise() / 2) * 0.004))


def test_a_tone_lands_in_its_band_with_its_power():
    found = features_db(sine(2000))
    assert found[:BANDS].argmax() == 4
    assert found[[4, OVERALL]] == pytest.approx(-3.01, abs=0.05)


def test_a_tone_leaves_the_floors_alone_and_noise_lifts_them():
    plain = features_db(noise())[FLOORS]
    assert features_db(noise() + 10 * sine(2000.3))[FLOORS] == pytest.approx(plain, abs=1)
    assert features_db(2 * noise())[FLOORS] == pytest.approx(plain + 6.02, abs=0.01)


def test_one_knock_is_left_out_of_the_levels_and_repeated_ones_are_not():
    quiet, once, often = noise(2560), noise(2560), noise(2560)
    once[1000] += 100
    often[100::400] += 100
    assert features_db(once)[OVERALL] == pytest.approx(features_db(quiet)[OVERALL], abs=0.3)
    assert features_db(often)[OVERALL] > features_db(quiet)[OVERALL] + 10


def test_regular_impacts_lift_an_envelope_line_and_mere_loudness_does_not():
    ringing = noise() * (1 + 3 * (np.arange(RATE_HZ) % 200 < 10))
    plain, louder, struck = (features_db(samples)[ENVELOPES] for samples in (noise(), 10 * noise(), ringing))
    assert louder == pytest.approx(plain, abs=0.01)
    assert (struck > plain + 10).all()


def test_sensor_noise_is_white_and_a_machine_is_not():
    assert measured(noise(2560)).white
    assert not measured(SimulatedBearing(0).snapshot(0).samples).white


def test_a_mixed_batch_is_measured_as_each_snapshot_alone():
    snapshots = [SimulatedBearing(seed, samples=(256, 3001)[seed % 2]).snapshot(0) for seed in range(4)]
    for snapshot, together in zip(snapshots, measure(snapshots, CPU), strict=True):
        np.testing.assert_allclose(together.powers(), measured(snapshot.samples).powers(), 1e-4)


def test_a_fast_machine_in_the_batch_changes_no_other_machines_lines():
    # The shaft's tone stands clear of the noise only if the quiet above 130 Hz is counted in.
    rumble = np.fft.irfft(np.fft.rfft(noise()) * np.where(np.arange(RATE_HZ // 2 + 1) < 130, 1, 0.01))
    struck = noise()[::-1] * 0.01 * (1 + 5 * (np.arange(RATE_HZ) % 1024 < 40))
    slow = Snapshot(np.float32([rumble + struck + 0.03 * sine(25)]), RATE_HZ, rpm=1460)
    [alone], [together, _] = measure([slow]), measure([slow, replace(slow, rpm=30_000)])
    np.testing.assert_allclose(rows_of(together.lines), rows_of(alone.lines).astype(int), atol=1)


@pytest.mark.parametrize("samples", [256, 3001, 25600])
def test_torch_measures_what_numpy_does(samples):
    """A GPU takes torch's path, which so is tested without one."""
    snapshots = [SimulatedBearing(seed, samples=samples, fault="outer", onset=0).snapshot(50) for seed in range(3)]
    snapshots.append(replace(snapshots[0], samples=snapshots[0].samples.clip(-0.3, 0.3), rpm=None))
    assert_alike(measure(snapshots, torch.device("cpu")), measure(snapshots))
