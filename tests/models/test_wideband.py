import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.signal import butter, sosfilt
from sounds import RATE, RING, arriving, direction, hiss, listen, record, voice

import crossbearing as cb
from crossbearing.estimation.wideband import wideband_spectrum

both_kinds = pytest.mark.parametrize("kind", [voice, hiss])


@both_kinds
@pytest.mark.parametrize("count", [1, 2, 3])
def test_counts_and_finds_sources_in_both_angles(kind, count):
    azimuths, elevations = [-110, 20, 135][:count], [20, 50, 35][:count]
    fit = listen(record(kind, azimuths, RING, elevations))
    assert (fit.count, fit.status) == (count, "ok")
    assert_allclose(fit.azimuth_deg, azimuths, atol=1.5)
    assert_allclose(fit.elevation_deg, elevations, atol=3)


def test_more_talkers_than_microphones():
    triangle, azimuths = cb.uca(3, 0.04, unit="m"), [-140, -50, 30, 120]
    fit = listen(record(voice, azimuths, triangle, length=4 * RATE), triangle, elevation_deg=0)
    assert_allclose(fit.azimuth_deg, azimuths, atol=2)


@both_kinds
def test_a_crowd_of_equal_sources_is_not_taken_for_the_room(kind):
    ring, azimuths = cb.uca(8, 0.1, unit="m"), [-170, -115, -50, 10, 75, 130]
    fit = listen(record(kind, azimuths, ring), ring, elevation_deg=0)
    assert_allclose(fit.azimuth_deg, azimuths, atol=1)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.sampled_from([voice, hiss]),
    st.integers(4, 8),
    st.floats(-179, 179),
    st.floats(-60, 60),
    st.integers(0, 1000),
)
def test_any_direction_on_any_solid_array(kind, sensors, azimuth, elevation, seed):
    corners = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]] * 2)[:sensors]
    scatter = np.random.default_rng(seed).uniform(-0.02, 0.02, (sensors, 3))
    array = cb.Array(0.03 * corners + scatter, unit="m")
    samples = record(kind, [azimuth], array, [elevation], seed=seed, length=RATE)
    fit = listen(samples, array, sources=1)
    found = direction(fit.azimuth_deg[0], fit.elevation_deg[0])
    assert found @ direction(azimuth, elevation) > np.cos(np.radians(1))


@both_kinds
def test_a_line_too_wide_for_any_one_frequency_has_only_its_mirror_image(kind):
    line = cb.ula(4, 0.25, unit="m")
    fit = listen(record(kind, [-20, 30], line), line, sources=2)
    assert_allclose(fit.azimuth_deg, [-20, 30], atol=0.5)
    assert_allclose(fit.alias_azimuth_deg, [[-160], [150]], atol=0.5)


@both_kinds
def test_two_microphones_and_a_source_straight_ahead(kind):
    pair = cb.ula(2, 0.1, unit="m")
    for azimuth in 0, 40:
        assert_allclose(listen(record(kind, [azimuth], pair), pair).azimuth_deg, [azimuth], atol=1)


@both_kinds
def test_a_source_overhead_is_not_taken_for_the_room(kind):
    assert_allclose(listen(record(kind, [0], RING, [90])).elevation_deg, [90], atol=1)


@pytest.mark.parametrize("hertz", [440.0, 1030.0, 2999.0])
@pytest.mark.parametrize("noise", [0.0, 0.3])
def test_a_pure_tone_is_steered_at_its_own_frequency(hertz, noise):
    line = cb.ula(4, 0.04, unit="m")
    tone = lambda _, length: np.sin(2 * np.pi * hertz * np.arange(length) / RATE)  # noqa: E731
    fit = listen(record(tone, [55], line, noise=noise), line)
    biased = hertz == 440 and noise > 0  # by 1.2°; see the limits in docs/wideband.md
    assert_allclose(fit.azimuth_deg, [55], atol=1.5 if biased else 1)


@pytest.mark.parametrize(
    ("radius", "rate", "speed"),
    [(0.05, 48_000, 343), (0.05, 8000, 343), (0.5, 96_000, 1500), (300, 50, 343)],
)
def test_band_and_frame_follow_the_geometry(radius, rate, speed):
    ring = cb.uca(5, radius, unit="m")
    samples = record(hiss, [-70, 100], ring, length=40_000, rate=rate, speed=speed)
    fit = listen(samples, ring, sample_rate=rate, speed=speed, elevation_deg=0)
    assert_allclose(fit.azimuth_deg, [-70, 100], atol=1)


@both_kinds
def test_echoes_stronger_than_the_direct_sound(kind):
    """Three echoes from nearly one direction, 10 to 30 ms late, hold twice the direct power."""
    line, rng = cb.ula(8, 0.04, unit="m"), np.random.default_rng(1)
    signal = kind(rng, 3 * RATE)
    samples = arriving(signal, line, direction(35)) + 0.02 * rng.standard_normal((8, 3 * RATE))
    for delay, azimuth in (170, 10), (310, 12), (450, 8):
        samples += 0.82 * arriving(np.roll(signal, delay), line, direction(azimuth))
    assert_allclose(listen(samples, line, sources=1).azimuth_deg, [35], atol=2)


def test_a_wide_array_does_not_split_a_steady_source():
    panel = cb.ura(6, 6, 0.14, unit="m")
    fit = listen(record(hiss, [-30, 25], panel, length=RATE), panel, elevation_deg=0)
    assert_allclose(fit.azimuth_deg, [-30, 25], atol=0.3)


@pytest.mark.parametrize(("kind", "top_hz"), [(voice, 3000), (hiss, 250)])
def test_what_leaks_into_an_empty_part_of_the_band_is_not_believed(kind, top_hz):
    muffle = butter(8, top_hz, fs=RATE, output="sos")
    samples = sosfilt(muffle, record(kind, [-100, 30], noise=0))[:, RATE // 4 :]
    fit = listen(samples)
    assert_allclose(fit.azimuth_deg, [-100, 30], atol=2)
    assert fit.elevation_deg.max() < 20


@both_kinds
def test_sector_and_band_choose_among_sources(kind):
    spectra = np.fft.rfft([record(kind, [a], seed=abs(a)) for a in (-100, 60)])
    low = np.fft.rfftfreq(2 * RATE, 1 / RATE) < 2500
    samples = np.fft.irfft(np.where(low, *spectra))
    for options, truth in [
        ({"band_hz": [300, 2400]}, -100),
        ({"band_hz": (2600, 8000), "frame": 256}, 60),
        ({"azimuth_deg": (170, -20)}, -100),
    ]:
        fit = listen(samples, sources=1, elevation_deg=0, **options)
        assert_allclose(fit.azimuth_deg, [truth], atol=1.5)


@both_kinds
@pytest.mark.parametrize("noise", [0.1, 0.7])
def test_error_bars_cover_the_errors_without_being_idle(kind, noise):
    blocks = [record(kind, [-30, 75], seed=i, length=RATE, noise=noise) for i in range(20)]
    fit = listen(blocks, sources=2, elevation_deg=0)
    assert np.mean(abs(fit.azimuth_deg - [-30, 75]) < 2 * fit.azimuth_std_deg) >= 0.9
    assert np.median(fit.azimuth_std_deg) < 2
    assert not fit.elevation_std_deg.any()


def test_powers_of_steady_sources():
    samples = record(hiss, [-60], noise=0) + 2 * record(hiss, [80], noise=0.1, seed=1)
    fit, in_band = listen(samples, sources=2, elevation_deg=0), (7000 - 300) / 8000
    assert_allclose(fit.power, np.array([1, 4]) * in_band, rtol=0.15)


@both_kinds
def test_asking_for_too_many_sources_is_flagged(kind):
    assert listen(record(kind, [40]), sources=3, elevation_deg=0).status in ("weak", "unresolved")


@both_kinds
def test_spectrum_peaks_at_the_source(kind):
    azimuth, elevation = np.arange(-180, 180), np.arange(0, 90, 10)[:, None]
    samples = record(kind, [-125], RING, [40])
    spectrum = wideband_spectrum(samples, RING, azimuth, elevation, sample_rate=RATE)
    assert spectrum[4, 180 - 125] == spectrum.max() == 1
    assert spectrum.min() >= 0
    assert not wideband_spectrum(0 * samples, RING, azimuth, sample_rate=RATE).any()


def test_bursts_from_all_round_are_no_source():
    rng = np.random.default_rng(0)
    azimuths, elevations = (
        rng.uniform(-180, 180, 400),
        np.degrees(np.arcsin(rng.uniform(-1, 1, 400))),
    )
    samples = record(hiss, list(azimuths), RING, list(elevations), length=RATE)
    bursts = samples * np.repeat(np.arange(10) % 2 + 1e-3, RATE // 10)
    assert listen(bursts).status == "no-source"
