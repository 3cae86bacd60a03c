"""What a scan finds, against what was sent."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from radio import ARRAY, TUNED, Sent, error_deg, gaussian, record, within

import crossbearing as cb

RATE = 600e3


def scanned(samples, **options):
    return list(
        cb.scan(samples, ARRAY, sample_rate=RATE, frequency=TUNED, elevation_deg=0, **options)
    )


def check(sent, seed=0, seconds=0.1, **options):
    """Each signal is one record with one source in the right direction, and there is no other."""
    found = scanned(record(sent, seconds, seed, rate=RATE, **options))
    assert len(found) == len(sent), found
    for each in sent:
        (signal,) = (s for s in found if within(s, each) and abs(error_deg(s, each)) < 5)
        assert signal.fit.count == 1
    return found


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    st.sampled_from(["fm", "ofdm", "fsk", "bpsk", "chirp", "noise"]),
    st.floats(-200e3, 200e3),
    st.floats(10, 45),
    st.floats(-180, 180),
    st.sampled_from([(0, np.inf), (0.0312, 0.005)]),
)
def test_one_signal_is_one_record_without_its_sidelobes_or_image(
    kind, offset, snr_db, azimuth, when
):
    check([Sent(kind, offset, 40e3, snr_db, azimuth, *when)])


@pytest.mark.parametrize("weak", [(0, np.inf), (0.05, 0.005)])
@pytest.mark.parametrize("strong", [(0, np.inf), (0.0495, 0.005)])
def test_a_signal_is_found_25_khz_from_one_40_db_stronger(weak, strong):
    check([Sent("fm", 100e3, 12.5e3, 50, 40, *strong), Sent("fm", 125e3, 12.5e3, 10, 100, *weak)])


def test_a_signal_at_an_image_s_frequency_is_kept():
    check([Sent("fm", 100e3, 12.5e3, 50, 40), Sent("fm", -100e3, 12.5e3, 10, -70)])


def test_channels_from_one_mast_and_neighbours_with_no_gap_stay_apart():
    check([Sent("fm", 100e3, 12.5e3, 30, 40), Sent("fm", 125e3, 12.5e3, 15, 40)])
    check([Sent("noise", -150e3, 50e3, 15, 40), Sent("noise", -100e3, 50e3, 15, 120)])
    check([Sent("fsk", 50e3, 25e3, 15, az, at, 0.008) for az, at in ((40, 0.02), (-60, 0.028))])


def test_a_packet_over_a_wide_signal_has_only_its_own_direction():
    check([Sent("ofdm", 100e3, 200e3, 10, 40), Sent("fsk", 120e3, 20e3, 30, -90, 0.04, 0.005)])


def test_a_signal_may_fill_the_band_or_sit_on_the_dc_spike():
    check([Sent("noise", 0, RATE, 10, 40)], receiver=False)
    check([Sent("fm", 0, 25e3, 15, 40)])


@pytest.mark.parametrize("ambient", [0, 10])
def test_noise_of_any_shape_is_no_signal_and_hides_none(ambient):
    check([], seconds=0.5, ambient=ambient)
    check([Sent("fsk", 50e3, 25e3, 10, 40, 0.03, 0.005)], ambient=ambient)


def test_a_step_of_gain_a_narrow_hump_of_noise_and_a_dead_channel_are_no_signals():
    sent = Sent("fm", -200e3, 12.5e3, 15, 40)
    samples = record([sent], 0.1, 0, rate=RATE)
    hump = np.abs(np.fft.fftfreq(samples.shape[1]) - 0.2) < 0.004
    samples += np.fft.ifft(
        10 * hump * gaussian(np.random.default_rng(1), *samples.shape), norm="ortho"
    )
    samples[:, 40_000:] *= 2
    samples[3] = 0
    (signal,) = scanned(samples)
    assert abs(error_deg(signal, sent)) < 5


def test_frequency_power_and_direction_are_each_signal_s_own():
    """A quarter of the tuner's frequency away, a bearing steered at the tuner's is 14° off."""
    array, rng = cb.ula(6, 0.3, unit="m"), np.random.default_rng(0)
    tone = 3 * np.exp(2j * np.pi * 0.25 * np.arange(2**16))
    samples = array.steering([45], frequency=500e6) * tone + gaussian(rng, 6, 2**16) / 10
    options = {"sample_rate": 400e6, "frequency": 400e6}
    for described in (array, array.in_wavelengths(400e6)):
        (signal,) = cb.scan(samples, described, azimuth_deg=(0, 90), **options)
        assert signal.frequency_hz == pytest.approx(500e6, abs=5e3)
        assert signal.fit.azimuth_deg == pytest.approx([45], abs=0.05)
        assert signal.fit.power == pytest.approx([9], rel=0.02)


def test_dwells_tile_a_lasting_signal_on_any_number_of_threads():
    samples = record([Sent("fm", 100e3, 12.5e3, 15, 40)], 0.4, 0, rate=RATE)
    one, two = (scanned(samples, dwell_s=0.1, threads=threads) for threads in (1, 2))
    assert [s.time_s for s in one] == pytest.approx([0, 0.1, 0.2, 0.3])
    assert [s.duration_s for s in one] == pytest.approx([0.1] * 4)
    assert [s.fit.azimuth_deg for s in one] == [s.fit.azimuth_deg for s in two]
