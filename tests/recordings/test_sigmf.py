import json
import shutil
from datetime import UTC, datetime

import numpy as np
import pytest
import sigmf
from recording_files import (
    FREQUENCY,
    LINE_M,
    RATE,
    encode,
    geometry,
    scene,
    sigmf_collection,
    sigmf_pair,
    tar,
)

import crossbearing as cb

WIDE = [
    f"{kind}_{order}"
    for kind in ("f32", "f64", "i32", "i16", "u32", "u16")
    for order in ("le", "be")
]


def blocks(*arguments, length=None, **options):
    return list(cb.open_recording(*arguments, **options).blocks(length))


@pytest.mark.parametrize("datatype", [part + kind for part in "cr" for kind in [*WIDE, "i8", "u8"]])
def test_every_datatype_is_read_to_its_own_precision(tmp_path, datatype):
    x = scene() if datatype[0] == "c" else scene().real
    x = x - x.mean(axis=1, keepdims=True)
    bits = int(datatype[2:].partition("_")[0])
    step = 2.0 ** -(bits - 8) if datatype[1] == "f" else 2.0 ** -(bits - 2)
    (block,) = blocks(sigmf_pair(tmp_path / "a", x, datatype))
    np.testing.assert_allclose(block.samples, x, rtol=0, atol=step)


def test_agrees_with_the_sigmf_package_where_that_is_right(tmp_path):
    path = sigmf_pair(tmp_path / "a", scene(), "ci16_le")
    np.testing.assert_array_equal(blocks(path)[0].samples, sigmf.fromfile(path).read_samples().T)


@pytest.mark.parametrize("zero", [127, 127.5, 128])
def test_unsigned_bytes_leave_no_offset_to_pass_for_a_source(tmp_path, zero):
    noise = np.random.default_rng(0).normal(zero, 3, (20_000, 4, 2)).round().astype("u1")
    (block,) = blocks(sigmf_pair(tmp_path / "a", scene(), "cu8", data=noise.tobytes()))
    assert abs(block.samples.mean(axis=1)).max() * 128 < 0.1


def test_unsigned_bytes_keep_a_signal_at_the_centre_frequency(tmp_path):
    steady = np.full((4, 100), 0.25 - 0.5j)
    (block,) = blocks(sigmf_pair(tmp_path / "a", steady, "cu8"))
    np.testing.assert_allclose(block.samples, steady, atol=1 / 128)


def test_capture_headers_are_not_samples(tmp_path):
    data = bytes.fromhex("FFFFFFFF 01020304 FFFFFFFF 05060708 EEEE")
    captures = [{"core:sample_start": start, "core:header_bytes": 4} for start in (0, 2)]
    header = {"core:dataset": "a.bin", "core:trailing_bytes": 2}
    path = sigmf_pair(tmp_path / "a", [0], "ci8", header, captures, data)
    path.with_suffix(".sigmf-data").rename(tmp_path / "a.bin")
    read = [(block.samples[0] * 128).tolist() for block in blocks(path)]
    assert read == [[1 + 2j, 3 + 4j], [5 + 6j, 7 + 8j]]


def test_captures_have_their_own_frequency_and_time(tmp_path):
    captures = [
        {"core:sample_start": 0, "core:frequency": 1e8, "core:datetime": "2025-01-02T03:04:05Z"},
        {"core:sample_start": 64, "core:frequency": 2e8, "core:global_index": 2400},
        {"core:sample_start": 128, "spatial:calibration": {"caltype": "xcorr"}},
        {"core:sample_start": 192, "core:datetime": "2025-01-02T03:04:07.5Z"},
    ]
    with pytest.warns(cb.RecordingWarning, match="calibration"):
        found = blocks(sigmf_pair(tmp_path / "a", scene(), captures=captures), length=32)
    assert [block.start for block in found] == [0, 32, 64, 96, 192, 224]
    assert [block.frequency for block in found[::2]] == [1e8, 2e8, None]
    assert [block.time_s for block in found[::2]] == [0, 0.001, 2.5]
    assert found[1].time_s == 32 / RATE
    assert found[1].utc == datetime(2025, 1, 2, 3, 4, 5, 13, UTC)


def test_a_leap_second_is_read(tmp_path):
    captures = [{"core:sample_start": 0, "core:datetime": "2016-12-31T23:59:60.5Z"}]
    (block,) = blocks(sigmf_pair(tmp_path / "a", scene(), captures=captures))
    assert block.utc == datetime(2017, 1, 1, 0, 0, 0, 500_000, UTC)


@pytest.mark.parametrize(
    ("fields", "starts"),
    [
        (lambda start: {}, [0, 100]),
        (lambda start: {"core:global_index": start + 7}, [0, 100]),
        (lambda start: {"core:datetime": f"2025-01-01T00:00:0{start / 1000:.3f}Z"}, [0, 100]),
        (lambda start: {"core:global_index": start + (start >= 50)}, [50, 150]),
        (lambda start: {"core:frequency": 1e8 + (start >= 50)}, [50, 150]),
        (lambda start: {"core:datetime": f"2025-01-01T00:00:0{min(start, 50) // 10}Z"}, [50, 150]),
    ],
)
def test_a_block_spans_equivalent_captures_but_no_gap_or_change(tmp_path, fields, starts):
    captures = [{"core:sample_start": start} | fields(start) for start in range(0, 256, 50)]
    path = sigmf_pair(tmp_path / "a", scene(), "cf64_le", {"core:sample_rate": 1e3}, captures)
    with pytest.warns(cb.RecordingWarning, match="left out 56 samples"):
        found = blocks(path, length=100)
    assert [block.start for block in found] == starts
    assert found[1].time_s - found[0].time_s == pytest.approx(0.1)
    for block, start in zip(found, starts, strict=True):
        np.testing.assert_array_equal(block.samples, scene()[:, start : start + 100])


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("core:global_index", [1000, 1007]),
        ("core:datetime", ["2025-01-01T00:00:00Z", "2025-01-01T00:00:00.001Z"]),
    ],
)
def test_channels_that_start_apart_are_refused(tmp_path, key, values):
    def channels(firsts):
        captures = [[{"core:sample_start": 0, key: first}] for first in firsts]
        return [sigmf_pair(tmp_path / f"{m}", scene()[[m]], captures=captures[m]) for m in (0, 1)]

    with pytest.raises(cb.InputError, match=f"{key}.*not aligned"):
        blocks(channels(values))
    np.testing.assert_allclose(blocks(channels(values[:1] * 2))[0].samples, scene()[:2], atol=1e-6)


def test_no_captures_means_one(tmp_path):
    (block,) = blocks(sigmf_pair(tmp_path / "a", scene(), captures=[]))
    assert (block.length, block.array, block.frequency) == (256, None, None)


@pytest.mark.parametrize("first", [0, 5000])
def test_a_later_part_of_a_split_recording_starts_at_its_first_byte(tmp_path, first):
    header, captures = {"core:offset": 5000}, [{"core:sample_start": first}]
    (block,) = blocks(sigmf_pair(tmp_path / "a", scene(), "cf64_le", header, captures))
    np.testing.assert_array_equal(block.samples, scene())


def test_geometry_follows_the_chosen_channels_and_unknown_points_can_be_left_out(tmp_path):
    points = [{"unknown": True}, *geometry(LINE_M[1:])]
    path = sigmf_pair(
        tmp_path / "a",
        scene(),
        captures=[{"core:sample_start": 0, "spatial:element_geometry": points}],
    )
    assert blocks(path)[0].array is None
    assert blocks(path, channels=[3, 1])[0].array == cb.Array(LINE_M[[3, 1]], "m")


def test_an_archive_of_two_recordings_needs_a_choice(tmp_path):
    for name, scale in (("dawn", 1), ("dusk", 2)):
        sigmf_pair(tmp_path / name, scene() * scale, "cf64_le")
    path = tar(tmp_path / "day.sigmf", sorted(tmp_path.iterdir()))
    with pytest.raises(cb.InputError, match=r"dawn, dusk.*variable="):
        blocks(path)
    np.testing.assert_array_equal(blocks(path, variable="dusk")[0].samples, scene() * 2)


def test_a_zip_archive(tmp_path):
    (tmp_path / "a").mkdir()
    sigmf_pair(tmp_path / "a" / "a", scene(), "cf64_le")
    path = shutil.make_archive(tmp_path / "a.sigmf", "zip", tmp_path, "a")
    np.testing.assert_array_equal(blocks(path)[0].samples, scene())


def test_streams_whose_captures_differ_are_cut_at_every_boundary(tmp_path):
    path = sigmf_collection(tmp_path, scene())
    turned = scene()[[2]] * np.where(np.arange(256) < 100, 1, 1j)
    captures = [{"core:sample_start": 0}, {"core:sample_start": 100, "spatial:phase_offset": 90}]
    header = {"spatial:num_elements": 4, "spatial:channel_index": 2}
    sigmf_pair(tmp_path / "antenna-2", turned, header=header, captures=captures)
    with pytest.warns(cb.RecordingWarning, match="antenna-2.sigmf-meta has been changed"):
        found = blocks(path)
    assert [(block.start, block.time_s) for block in found] == [(0, 0), (100, 100 / RATE)]
    np.testing.assert_allclose(np.hstack([block.samples for block in found]), scene(), atol=1e-6)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"core:frequency": 2 * FREQUENCY}, "differ in frequency"),
        ({"core:global_index": 107}, "dropped samples"),
    ],
)
def test_streams_that_disagree_are_refused(tmp_path, change, cause):
    sigmf_collection(tmp_path, scene())
    meta = json.loads((tmp_path / "antenna-1.sigmf-meta").read_text())
    meta["captures"].append({"core:sample_start": 100} | change)
    (tmp_path / "antenna-1.sigmf-meta").write_text(json.dumps(meta))
    with pytest.raises(cb.InputError, match=cause):
        blocks(sorted(tmp_path.glob("*-meta")))


def test_a_truncated_archive_gives_its_whole_blocks(tmp_path):
    meta = sigmf_pair(tmp_path / "a", scene(), "cf64_le")
    path = tar(tmp_path / "a.sigmf", [meta, meta.with_suffix(".sigmf-data")])
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.index(encode(scene(), "cf64_le")) + 150 * 64])
    with pytest.warns(cb.RecordingWarning, match="left out 22 samples"):
        found = blocks(path, length=64)
    np.testing.assert_array_equal(np.hstack([block.samples for block in found]), scene()[:, :128])


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ({"core:num_channels": 10**9}, "core:num_channels.*4,096"),
        ({"core:datatype": "cf24_le"}, "not a datatype"),
        ({"core:datatype": None}, "is not SigMF"),
        ({"core:dataset": "../elsewhere.bin"}, "beside it"),
        ({"core:sample_rate": "fast"}, "core:sample_rate"),
    ],
)
def test_bad_metadata_is_named(tmp_path, header, cause):
    with pytest.raises(cb.InputError, match=cause):
        blocks(sigmf_pair(tmp_path / "a", scene(), header=header))


@pytest.mark.parametrize("name", ["a.sigmf-meta", "a.sigmf"])
def test_what_is_written_is_valid_and_describes_itself(tmp_path, name):
    x = np.stack([scene(), 2 * scene()])
    path = cb.write_sigmf(tmp_path / name, x, array=cb.ula(4), frequency=1e9, sample_rate=RATE)
    theirs = sigmf.fromfile(path)
    theirs.validate()
    np.testing.assert_allclose(theirs.read_samples().T, np.hstack(x), atol=1e-6)
    found = blocks(path)
    np.testing.assert_allclose([block.samples for block in found], x, atol=1e-6)
    stored = found[1].array.in_wavelengths(found[1].frequency)
    np.testing.assert_allclose(stored.positions, cb.ula(4).positions)
