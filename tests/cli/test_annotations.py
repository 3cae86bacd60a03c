"""SigMF that is written, as the sigmf package alone reads it."""

from pathlib import Path

import numpy as np
import pytest
import sigmf
from pytest import approx
from recording_files import (
    FREQUENCY,
    LIGHT,
    LINE_M,
    RATE,
    geometry,
    heimdall_frame,
    plane_waves,
    sigmf_collection,
    sigmf_pair,
)

X = plane_waves(LINE_M * FREQUENCY / LIGHT, 25, noise=0.01)
GIVEN = "--array ula:4:0.3m --frequency 433M --sample-rate 2.4M"


def theirs(path):
    recording = sigmf.fromfile(path)
    recording.validate()
    return recording


def true_bearings(recording):
    return [
        (
            recording.get_capture_info(note["core:sample_start"])["spatial:aperture_azimuth"]
            + note["spatial:signal_bearing"]["azimuth"]
        )
        % 360
        for note in recording.get_annotations()
    ]


@pytest.mark.parametrize("output", ["b.sigmf-meta", "elsewhere/b.sigmf-meta"])
@pytest.mark.parametrize(
    "source",
    [
        "a.sigmf-meta",
        "all.sigmf-collection",
        f"wrong.sigmf-meta {GIVEN}",
        f"a.npy {GIVEN}",
        "a.iq --array ula:4:0.3m --offset 1k --bandwidth 1M",
    ],
)
def test_another_reader_gets_the_same_true_bearing(command, tmp_path, source, output):
    Path("elsewhere").mkdir()
    sigmf_pair(tmp_path / "a", X)
    wrong = {"core:sample_start": 0, "core:frequency": 1e6, "spatial:aperture_azimuth": 5}
    sigmf_pair(tmp_path / "wrong", X, header={"core:sample_rate": 1}, captures=[wrong])
    sigmf_collection(tmp_path, X)
    np.save("a.npy", X)
    Path("a.iq").write_bytes(heimdall_frame(X))
    assert command(f"estimate {source} --sources 1 --heading 270 -o {output}").status == 0
    written = theirs(output)
    assert true_bearings(written) == approx([245], abs=0.1)
    (capture,) = written.get_captures()
    assert capture["core:frequency"] == FREQUENCY
    assert written.get_global_field("core:sample_rate") == RATE
    assert capture["spatial:element_geometry"] == geometry(LINE_M)
    assert "el_error" not in written.get_annotations()[0]["spatial:signal_bearing"]


def test_each_capture_of_a_collection_keeps_its_heading(command, tmp_path):
    captures = [
        {"core:sample_start": start, "spatial:aperture_bearing": {"azimuth": heading}}
        for start, heading in ((0, 90), (128, 10))
    ]
    files = [sigmf_pair(tmp_path / f"{m}", X[[m]], captures=captures) for m in range(4)]
    assert command(f"estimate {GIVEN} --sources 1 --block 64 -o b.sigmf-meta", *files).status == 0
    written = theirs("b.sigmf-meta")
    assert true_bearings(written) == approx([65, 65, 345, 345], abs=0.1)
    assert len(written.get_captures()) == 2
