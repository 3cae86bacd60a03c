"""The station's position and heading, from each source and into each output."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import crossbearing as cb

ARRAY = cb.uca(5, 0.35)
RUN = "a.sigmf-meta --elevation 0 --block 1s"
LOG = (
    "time,latitude,longitude,heading\n"
    "2026-05-01T14:00:00+02:00,52,179.999,340\n"
    "2026-05-01T12:00:04Z,52.004,-179.997,20\n"
)


def write(capture=None, header=None, azimuths=(30, 30, 30, 30)):
    """A second of each azimuth, in one capture."""
    data = np.hstack([cb.simulate(ARRAY, [az], seed=at).data for at, az in enumerate(azimuths)])
    path = cb.write_sigmf("a.sigmf-meta", data, array=ARRAY, sample_rate=100)
    metadata = json.loads(path.read_text())
    metadata["captures"][0] |= {"core:datetime": "2026-05-01T12:00:00Z"} | (capture or {})
    metadata["global"] |= header or {}
    path.write_text(json.dumps(metadata))
    Path("log.csv").write_text(LOG)


def point(longitude, latitude):
    return {"core:geolocation": {"type": "Point", "coordinates": [longitude, latitude, 12]}}


def place(record):
    return record["latitude"], record["longitude"]


def test_a_constant_outranks_a_capture_and_that_the_whole_recording(estimate):
    write(header=point(5, 52))
    assert place(estimate(RUN).records[0]) == (52, 5)
    write(point(6, -33), point(5, 52))
    assert place(estimate(RUN).records[0]) == (-33, 6)
    assert place(estimate(f"{RUN} --position -1.5,2").records[0]) == (-1.5, 2)
    assert "latitude" not in estimate(f"{RUN} --xy 3,4").records[0]


def test_a_recording_with_a_malformed_position_is_still_read(estimate):
    write(header={"core:geolocation": {"latitude": 52, "longitude": 5}})
    outcome = estimate(RUN)
    assert len(outcome.records) == 4
    assert "no GeoJSON point" in outcome.err


def test_a_log_is_interpolated_to_each_middle_the_short_way_round(estimate):
    write()
    outcome = estimate(f"{RUN} --gps log.csv --mounting 90")
    expected = [
        (52.0005, 179.9995),
        (52.0015, -179.9995),
        (52.0025, -179.9985),
        (52.0035, -179.9975),
    ]
    assert np.array([place(record) for record in outcome.records]) == pytest.approx(
        np.array(expected)
    )
    assert [record["heading_deg"] for record in outcome.records] == pytest.approx([75, 85, 95, 105])
    assert outcome.each("bearing_deg") == pytest.approx([45, 55, 65, 75], abs=1.5)


def test_sigmf_gets_a_capture_for_each_place_and_heading(command):
    write()
    metadata = json.loads(command(f"estimate {RUN} --gps log.csv --format sigmf").out)
    assert [c["core:sample_start"] for c in metadata["captures"]] == [0, 100, 200, 300]
    assert [c["spatial:aperture_azimuth"] for c in metadata["captures"]] == [345, 355, 5, 15]
    assert metadata["captures"][1]["core:geolocation"]["coordinates"] == [-179.9995, 52.0015]
    assert metadata["captures"][1]["core:datetime"].startswith("2026-05-01T12:00:01")


def test_a_station_s_name_stays_text(command):
    write()
    line = f"estimate {RUN} --xy 3,4 --format csv --station"
    (row, *_) = csv.DictReader(command(line, '=HYPERLINK("a","b")').out.splitlines())
    assert (row["station"], row["x"], row["y"]) == ('\'=HYPERLINK("a","b")', "3.0", "4.0")
    assert "\x1b" not in command(f"estimate {RUN} --station", "a\x1b[2J").out


@pytest.mark.parametrize("start", ["2026-05-01T11:00:00Z", "2026-05-01T13:00:00Z"])
def test_a_log_of_another_time_is_refused_with_both_times(command, start):
    write()
    outcome = command(f"estimate {RUN} --gps log.csv --start-time {start}")
    assert outcome.status == 1
    assert "from 2026-05-01 12:00:00 UTC" in outcome.err
    assert f"starts at 2026-05-01 {start[11:19]} UTC" in outcome.err


def test_blocks_beyond_a_log_get_no_position(estimate):
    write()
    Path("log.csv").write_text("time_s,lat,lon,heading\n0,52,5,0\n1,52,5,0\n1.6,52,5,0\n")
    outcome = estimate(f"{RUN} --gps log.csv --track")
    assert [record["latitude"] for record in outcome.records] == [52, 52, None, None]
    assert [angle is None for angle in outcome.each("bearing_deg")] == [False, False, True, True]
    assert "does not cover some blocks" in outcome.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--start-time 2026-05-01T12:00:00", "--start-time has no time zone"),
        ("--position 120,40", "for metres give --xy"),
        ("--mounting 90", "turns the heading of --gps"),
        ("--gps log.csv -o log.csv --force", "is an input"),
    ],
)
def test_slips_are_named(command, options, cause):
    write()
    outcome = command(f"estimate {RUN} {options}")
    assert outcome.status == 1
    assert cause in outcome.err


def test_a_track_keeps_its_bearing_while_the_station_turns(estimate):
    write(azimuths=(-100, -10, 80, 170))
    rows = "".join(f"{at + 0.5},{90 * at}\n" for at in range(4))
    Path("log.csv").write_text(f"time_s,heading\n{rows}")
    outcome = estimate(f"{RUN} --gps log.csv --track --plot tracks.png")
    assert outcome.each("track") == [0, 0, 0, 0]
    assert outcome.each("track_bearing_deg") == pytest.approx([100] * 4, abs=1.5)
    assert outcome.each("track_azimuth_deg") == pytest.approx([-100, -10, 80, 170], abs=1.5)
