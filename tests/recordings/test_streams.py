"""Heimdall frames, raw IQ and sound, and their cutting into blocks and bands."""

import io
import tracemalloc
import warnings
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from recording_files import FREQUENCY, RATE, encode, heimdall_frame, plane_waves, scene

import crossbearing as cb

X = scene().astype(np.complex64)


def saved(folder, name, content):
    (folder / name).write_bytes(content)
    return folder / name


def test_only_synchronised_data_frames_are_used(tmp_path):
    frames = [
        heimdall_frame(X[:, :0], kind=1),
        heimdall_frame(X * 9, kind=3),
        heimdall_frame(X * 8, synchronised=False),
        heimdall_frame(X, unix_ms=1_700_000_000_250) + bytes(262_144),
        heimdall_frame(X * 2, unix_ms=1_700_000_000_750),
    ]
    with pytest.warns(cb.RecordingWarning, match="1 non-data, 1 calibration, 1 unsynchronised"):
        found = list(cb.open_recording(saved(tmp_path, "a.bin", b"".join(frames))).blocks())
    np.testing.assert_array_equal([block.samples for block in found], [X, X * 2])
    assert [block.time_s for block in found] == [0.249893, 0.749893]  # 256 samples earlier
    assert found[0].utc == datetime(2023, 11, 14, 22, 13, 20, 249_893, UTC)
    assert (found[0].frequency, found[0].sample_rate) == (FREQUENCY, RATE)


@pytest.mark.parametrize("kept", [500, 1500])
def test_a_truncated_frame_is_left_out_and_reported(tmp_path, kept):
    path = saved(tmp_path, "a.iq", heimdall_frame(X) + heimdall_frame(X)[:kept])
    with pytest.warns(cb.RecordingWarning, match=f"{kept:,} bytes"):
        assert len(list(cb.open_recording(path).blocks())) == 1


@pytest.mark.parametrize(
    "lost", [slice(2000, 2800), slice(2000, 2013), slice(1100, 7001), slice(30, 830), slice(0, 800)]
)
@pytest.mark.filterwarnings("ignore:.*(skipping|skipped)")
def test_a_frame_that_lost_bytes_in_a_pipe_is_skipped(monkeypatch, lost):
    frames = [bytearray(heimdall_frame(X * scale, index=scale)) for scale in (1, 2, 3, 4)]
    del frames[1][lost]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"".join(frames))))
    with pytest.warns(cb.RecordingWarning, match="skipped"):
        found = [block.samples for block in cb.open_recording("-").blocks()]
    np.testing.assert_array_equal(found, [X, X * 3, X * 4])


@pytest.mark.parametrize(
    ("indices", "stamps_ms", "starts"),
    [
        ([5, 6, 7], [1, 1, 1], [0, 192, 384, 576]),
        ([5, 7, 8], [1, 1, 1], [0, 256, 448]),
        ([0, 0, 0], [1, 900, 900], [0, 256, 448]),
    ],
)
@pytest.mark.filterwarnings("ignore:left out")
def test_a_block_spans_contiguous_frames_but_no_gap(tmp_path, indices, stamps_ms, starts):
    x = scene(768).astype(np.complex64)
    frames = zip(np.split(x, 3, axis=1), indices, stamps_ms, strict=True)
    data = b"".join(heimdall_frame(part, index=at, unix_ms=ms) for part, at, ms in frames)
    found = list(cb.open_recording(saved(tmp_path, "a.iq", data)).blocks(192))
    assert [block.start for block in found] == starts
    np.testing.assert_array_equal([b.samples for b in found], [x[:, at:][:, :192] for at in starts])


@pytest.mark.filterwarnings("ignore:took the files")
def test_the_recorders_files_are_one_recording_timed_from_each_frames_start(tmp_path):
    x = np.ones((4, 2400))  # a millisecond
    for n in range(12):
        saved(tmp_path, f"X_{n}.iqf", heimdall_frame(x * n, unix_ms=1001 + n, index=n) + bytes(99))
    recording = cb.open_recording(sorted(tmp_path.iterdir(), key=str))
    found = list(recording.blocks())
    assert [(b.samples[0, 0], b.time_s) for b in found] == [(n, n / 1000) for n in range(12)]
    assert found[0].utc == datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=1)
    assert [block.time_s for block in recording.blocks(seconds=0.006)] == [0, 0.006]


def test_the_longest_frames_of_a_kraken_are_read(tmp_path):
    header = heimdall_frame(np.ones((5, 0)), length=2**23)
    with (path := saved(tmp_path, "a.iq", header)).open("r+b") as file:
        file.truncate(1024 + 5 * 8 * 2**23)
    assert sum(block.length for block in cb.open_recording(path).blocks()) == 2**23


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("04-Jan-2027_10h00m00s,1.500000s,433.920MHz,DOA_120.0.iq", cb.ula(5)),
        ("renamed.iq", cb.ula(5)),
        ("renamed.bin", cb.uca(5, 0.3)),
    ],
)
def test_one_channel_is_not_dealt_out_among_the_sensors(tmp_path, name, array):
    one = plane_waves([[0, 0, 0]], [], 5000, 0.5) + np.exp(0.3j * np.arange(5000))
    with pytest.raises(cb.InputError, match="one channel"):
        cb.open_recording(saved(tmp_path, name, encode(one, "cf64")), array, datatype="cf64")


@pytest.mark.parametrize(("array", "azimuth_deg"), [(cb.uca(5, 0.1), 30), (cb.ura(2, 2), 0)])
def test_a_slow_tone_on_an_array_is_not_taken_for_one_channel(tmp_path, array, azimuth_deg):
    x = array.steering(azimuth_deg) * np.exp(0.01j * np.arange(1000))
    x += plane_waves(array.positions, [], 1000, 0.3)
    (block,) = cb.open_recording(saved(tmp_path, "a.cf64", encode(x, "cf64")), array).blocks()
    np.testing.assert_array_equal(block.samples, x)


def test_a_huge_declared_frame_is_refused_before_it_is_read(tmp_path):
    with pytest.raises(cb.InputError, match="limits"):
        cb.open_recording(saved(tmp_path, "a.iq", heimdall_frame(X, length=2**32 - 1)))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(size=st.integers(32 * 50, 32 * 256), length=st.integers(1, 50))
def test_a_file_cut_anywhere_gives_its_whole_blocks_and_reports_the_rest(
    tmp_path_factory, size, length
):
    path = saved(tmp_path_factory.getbasetemp(), "cut.cf32", encode(X, "cf32")[:size])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = list(cb.open_recording(path, cb.ula(4), sample_rate=10).blocks(length))
    whole = size // 32 // length * length
    np.testing.assert_array_equal(np.hstack([block.samples for block in found]), X[:, :whole])
    assert [block.time_s for block in found] == [at / 10 for at in range(0, whole, length)]
    assert len(caught) == (size % 32 > 0) + (size // 32 > whole)


@pytest.mark.parametrize("name", ["long.cf32", "long.npy"])
def test_memory_does_not_grow_with_the_recording(tmp_path, name):
    path, shape = tmp_path / name, (4, 2**23)
    if name.endswith("npy"):
        np.lib.format.open_memmap(path, "w+", np.complex64, shape)
    else:
        np.memmap(path, np.complex64, "w+", shape=shape)
    tracemalloc.start()
    seen = sum(block.length for block in cb.open_recording(path, cb.ula(4)).blocks())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert seen == shape[1] and peak < path.stat().st_size / 20


def test_files_from_a_wildcard_are_taken_by_their_numbers(tmp_path):
    for m in range(12):
        saved(tmp_path, f"ch{m}.cf32", encode(np.full((1, 8), m + 0j), "cf32"))
    with pytest.warns(cb.RecordingWarning, match="order of their numbers"):
        (block,) = cb.open_recording(sorted(tmp_path.iterdir(), key=str)).blocks()
    assert block.samples[:, 0].tolist() == list(range(12))
    (block,) = cb.open_recording([tmp_path / "ch10.cf32", tmp_path / "ch2.cf32"]).blocks()
    assert block.samples[:, 0].tolist() == [10, 2]


def test_channels_of_unequal_length_keep_their_common_part(tmp_path):
    files = [saved(tmp_path, f"{m}.cf32", encode(X[[m], : 200 + m], "cf32")) for m in range(4)]
    with pytest.warns(cb.RecordingWarning, match="from 200 to 203"):
        (block,) = cb.open_recording(files).blocks()
    np.testing.assert_array_equal(block.samples, X[:, :200])


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.bin", {}, "datatype="),
        ("a.cf32", {"channels": [0, 1, 2, 5]}, "interleaved="),
        ("a.cf32", {"channels": [0, 1, 2, 5], "interleaved": 4}, "no channel 5"),
        ("a.cf32", {"channels": [0, 1, 1, 2]}, "exactly once"),
        ("a.cf32", {"interleaved": 8}, "8 channels but the array has 4"),
        ("a.iqf", {}, "sync word"),
    ],
)
def test_what_a_raw_file_cannot_say_is_asked_for(tmp_path, name, options, cause):
    with pytest.raises(cb.InputError, match=cause):
        cb.open_recording(saved(tmp_path, name, encode(X, "cf32")), cb.ula(4), **options)


def test_a_header_is_not_read_as_raw_samples(tmp_path):
    soundfile.write(tmp_path / "a.bin", X.real.T, 8000, format="WAV")
    with pytest.raises(cb.InputError, match=r"not raw samples.*\.wav"):
        cb.open_recording(tmp_path / "a.bin", cb.ula(4), datatype="ri16")


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_sound_in_one_file_or_one_a_microphone(tmp_path, suffix):
    soundfile.write(tmp_path / f"all.{suffix}", X.real.T, 8000)
    files = [tmp_path / f"{m}.{suffix}" for m in (3, 1)]
    for file in files:
        soundfile.write(file, X.real[int(file.stem)], 8000)
    (whole,) = cb.open_recording(tmp_path / f"all.{suffix}", channels=[3, 1]).blocks()
    (joined,) = cb.open_recording(files).blocks()
    np.testing.assert_allclose(whole.samples, X.real[[3, 1]], atol=2**-14)
    np.testing.assert_array_equal(whole.samples, joined.samples)
    assert joined.sample_rate == 8000


@pytest.mark.parametrize("stated_s", [0, 1])
@pytest.mark.parametrize(("subtype", "width"), [("PCM_16", 2), ("PCM_24", 3), ("FLOAT", 4)])
def test_sound_that_goes_on_past_its_header_is_all_read(tmp_path, stated_s, subtype, width):
    path, x = tmp_path / "a.wav", scene(400).real
    soundfile.write(path, x.T, 100, subtype)
    data = bytearray(path.read_bytes())
    at = data.index(b"data") + 4
    data[at : at + 4] = (stated_s * 100 * 4 * width).to_bytes(4, "little")
    with pytest.warns(cb.RecordingWarning, match=f"header.*says {stated_s} s.*holds 4 s"):
        (block,) = cb.open_recording(saved(tmp_path, "a.wav", data)).blocks()
    np.testing.assert_allclose(block.samples, x, atol=2**-14)


@pytest.mark.parametrize("suffix", ["wav", "rf64", "aiff", "caf"])
@pytest.mark.filterwarnings("error")
def test_tags_after_the_samples_are_not_samples(tmp_path, suffix):
    with soundfile.SoundFile(tmp_path / f"a.{suffix}", "w", 8000, 3, "PCM_24") as file:
        file.write(X.real.T[:255, :3])
        file.title = "A title that is written after the samples"
    (block,) = cb.open_recording(tmp_path / f"a.{suffix}").blocks()
    np.testing.assert_allclose(block.samples, X.real[:3, :255], atol=2**-22)


@pytest.mark.parametrize("suffix", ["wav", "flac", "rf64", "w64", "aiff"])
def test_truncated_sound_gives_its_whole_blocks(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, scene(32_000).real.T, 8000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.warns(cb.RecordingWarning) as caught:
        found = list(cb.open_recording(path).blocks(seconds=1))
    assert [block.time_s for block in found] == [0, 1]
    assert any("truncated" in str(warning.message) for warning in caught)


@pytest.mark.parametrize(("kept", "slack"), [(200, 0), (4000, 1e-3)])  # long blocks go in pieces
def test_a_band_keeps_its_signal_whole_and_a_far_stronger_neighbour_out(tmp_path, kept, slack):
    time = np.arange(120 * kept) / RATE
    wanted = np.outer([1, 1j], np.exp(2j * np.pi * -300_030 * time))
    neighbour = np.outer([1, -1], 1000 * np.exp(2j * np.pi * -200_050 * time))
    path = saved(tmp_path, "a.cf32", encode(wanted + neighbour, "cf32"))
    (block,) = cb.open_recording(path, cb.ula(2), frequency=1e8, sample_rate=RATE).blocks()
    band = block.band(-300e3, 20e3)
    assert band.frequency == 99.7e6
    assert (band.sample_rate, *band.samples.shape) == pytest.approx((20e3, 2, kept), rel=slack)
    np.testing.assert_allclose(
        band.samples @ band.samples.conj().T / kept, [[1, -1j], [1j, 1]], atol=1e-3
    )
    with pytest.raises(cb.InputError, match="from the centre"):
        block.band(99.7e6, 20e3)
