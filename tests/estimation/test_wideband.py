import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sounds import RATE, RING, arriving, direction, hiss, listen, record, voice

import crossbearing as cb
from crossbearing.errors import InputError
from crossbearing.sound.plan import plan
from crossbearing.sound.transform import survey
from crossbearing.sound.wiring import check_wiring

both_kinds = pytest.mark.parametrize("kind", [voice, hiss])
AZIMUTHS = [-100, 45]


@pytest.mark.parametrize("sources", [None, 2])
@pytest.mark.parametrize("level", [0, 128])
def test_digital_silence_has_no_source(sources, level):
    fit = listen(np.full((6, RATE), level, np.uint8), sources=sources)
    assert (fit.count, fit.status) == (0, "no-source")


@pytest.mark.parametrize("length", [1024, 4000, 50_000])
def test_sensor_noise_has_no_source(length):
    noise = np.random.default_rng(0).standard_normal((10, 6, length))
    assert not listen(noise).count.any()
    assert set(listen(noise, sources=1).status) == {"noise"}


def test_sound_from_all_round_has_no_source():
    rng, index = np.random.default_rng(0), np.arange(200) + 0.5
    spiral = zip(137.508 * index, np.degrees(np.arcsin(index / 100 - 1)), strict=True)
    samples = sum(arriving(hiss(rng, RATE), RING, direction(*angles)) for angles in spiral)
    assert listen(samples).status == "no-source"


@both_kinds
@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * 1e-30,
        lambda x: x * 1e100,
        lambda x: (500 * x + 12_000).astype(np.int16),
        lambda x: np.asfortranarray(x, np.float32),
        lambda x: x * np.array([[1], [3], [0.4], [1], [2], [1]]),
    ],
    ids=["tiny", "huge", "offset integers", "interleaved", "unequal gains"],
)
def test_how_samples_are_stored_does_not_matter(kind, change):
    samples = record(kind, AZIMUTHS)
    plain, changed = (listen(x, elevation_deg=0) for x in (samples, change(samples)))
    assert_allclose(changed.azimuth_deg, plain.azimuth_deg, atol=0.2)


@both_kinds
@pytest.mark.parametrize("hum", [0, 1e-3, 0.1, 5])
def test_a_dead_microphone_is_left_out(kind, hum):
    samples = record(kind, AZIMUTHS)
    samples[0] = hum * hiss(np.random.default_rng(5), 2 * RATE)
    fit = listen(samples, elevation_deg=0)
    assert_allclose(fit.azimuth_deg, AZIMUTHS, atol=1)
    assert np.isinf(fit.sensor_noise).tolist() == [True] + 5 * [False]
    assert fit.status == "ok"


@both_kinds
@pytest.mark.parametrize("reversed_ones", [[0], [2, 3], [1, 3, 5]])
def test_reversed_polarity_is_put_right(kind, reversed_ones):
    samples = record(kind, AZIMUTHS)
    plain = listen(samples, elevation_deg=0)
    samples[reversed_ones] *= -1
    assert_allclose(listen(samples, elevation_deg=0).azimuth_deg, plain.azimuth_deg, atol=0.01)
    assert plain.sensor_noise is None


@pytest.mark.parametrize("spacing", [0.03, 0.08, 0.15])
def test_no_tone_is_taken_for_bad_wiring(spacing):
    line = cb.ula(4, spacing, unit="m")
    chosen = plan(line, RATE, None, None, None, None, None)
    for hertz in np.geomspace(100, 7900, 80):
        tone = np.sin(2 * np.pi * round(hertz) * np.arange(RATE) / RATE)
        sound = check_wiring(survey(arriving(tone, line, direction(80))), chosen)
        assert sound.signs.tolist() == [1, 1, 1, 1]


def test_a_triangle_that_loses_a_microphone_is_not_trusted():
    triangle = cb.uca(3, 0.04, unit="m")
    samples = record(voice, [70], triangle) * [[0], [1], [1]]
    assert listen(samples, triangle, sources=1, elevation_deg=0).status == "poor-fit"


@both_kinds
def test_clipping_barely_moves_the_sources(kind):
    samples = record(kind, AZIMUTHS)
    samples = samples.clip(*np.percentile(samples, [0.5, 99.5]))
    assert_allclose(listen(samples, elevation_deg=0).azimuth_deg, AZIMUTHS, atol=1.5)


@both_kinds
def test_a_short_sound_amid_digital_silence(kind):
    samples = np.pad(record(kind, [70], length=RATE // 2), ((0, 0), (3 * RATE, 3 * RATE)))
    assert_allclose(listen(samples, elevation_deg=0).azimuth_deg, [70], atol=1)


def test_a_batch_marks_dead_microphones_block_by_block():
    blocks = np.array([record(voice, AZIMUTHS)] * 2)
    blocks[1, 4] = 0
    noise = listen(blocks, elevation_deg=0).sensor_noise
    assert np.isnan(noise[0]).all()
    assert np.flatnonzero(np.isinf(noise[1])).tolist() == [4]


def test_a_batch_gives_each_block_its_own_answer():
    blocks = np.array([record(voice, AZIMUTHS), record(hiss, [10]), *np.zeros((2, 6, 2 * RATE))])
    blocks[3, 2, 5] = np.nan
    fit = listen(blocks.reshape(2, 2, 6, -1), threads=2)
    assert fit.status.tolist() == [["ok", "ok"], ["no-source", "invalid"]]
    assert_array_equal(fit.azimuth_deg[0, 0], listen(blocks[0], threads=1).azimuth_deg)
    assert_array_equal(fit.azimuth_deg[0, 1], [*listen(blocks[1]).azimuth_deg, np.nan])
    assert listen(blocks, sources=2).azimuth_deg.shape == (4, 2)


@both_kinds
def test_memory_does_not_grow_with_a_block(kind):
    clip, peaks = record(kind, AZIMUTHS).astype(np.float32), []
    listen(clip, sources=2)
    for repeats in 10, 40:
        samples = np.tile(clip, repeats)
        tracemalloc.start()
        fit = listen(samples, sources=2, elevation_deg=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert_allclose(fit.azimuth_deg, AZIMUTHS, atol=1)
    assert peaks[1] < 1.5 * peaks[0] < samples.nbytes / 2


NOISE = np.random.default_rng(0).standard_normal((6, 4000))


@pytest.mark.parametrize(
    ("samples", "options", "cause"),
    [
        (NOISE.T, {}, "swap the last two axes"),
        (NOISE + 0j, {}, "must be real"),
        (NOISE[:, :900], {}, "needs 1,024 samples"),
        (np.where(NOISE > 3, np.inf, NOISE), {}, "NaN or infinity"),
        (NOISE * np.eye(6)[:, 2:3], {}, "only sensor 2"),
        (NOISE, {"array": cb.uca(6, 0.5)}, "in metres"),
        (NOISE, {"sample_rate": 0}, "sample_rate"),
        (NOISE, {"speed": -1}, "speed"),
        (NOISE, {"sources": 0}, "sources"),
        (NOISE, {"sources": 17}, "sources"),
        (NOISE, {"band_hz": (300, 9000)}, "half the sample rate"),
        (NOISE, {"band_hz": 300}, "rising pair"),
        (NOISE, {"band_hz": (1000, 1050), "frame": 256}, "widen the band"),
        (NOISE, {"frame": 0.032}, "frame"),
        (NOISE, {"frame": 1 << 20}, "too many frequencies"),
        (np.ones((129, 10)), {"array": cb.ula(129, 0.01, unit="m")}, "2 to 128"),
    ],
)
def test_bad_input_names_its_cause(samples, options, cause):
    with pytest.raises(InputError, match=cause):
        listen(samples, **options)
