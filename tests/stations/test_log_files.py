"""One short drive north-east, in each kind of log."""

from datetime import UTC, datetime
from functools import reduce
from operator import xor

import numpy as np
import pytest

from crossbearing.errors import InputError
from crossbearing.recordings.segment import RecordingWarning
from crossbearing.stations.log_files import read_log

MIDNIGHT = datetime(2026, 5, 2, tzinfo=UTC).timestamp()


def nmea(*bodies):
    return "".join(f"${body}*{reduce(xor, body.encode()):02X}\r\n" for body in bodies)


def gpx(zone):
    return (
        '<?xml version="1.0"?><gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>'
        f'<trkpt lat="-0.5" lon="-10.5"><time>2026-05-01T23:59:59{zone}</time></trkpt>'
        f'<trkpt lat="-0.4998" lon="-10.4998"><time>2026-05-02T00:00:01{zone}</time></trkpt>'
        "</trkseg></trk></gpx>"
    )


BEFORE = "GPGGA,235959.00,0030.000,S,01030.000,W,1,08,0.9,5,M,46,M,,"
AFTER = "GNRMC,000001.00,A,0029.988,S,01029.988,W,30.5,45.2,020526,,"


def log(tmp_path, text):
    (tmp_path / "log").write_text(text, encoding="utf-8")
    return read_log(tmp_path / "log")


@pytest.mark.parametrize(
    "text",
    [
        gpx("Z"),
        nmea(BEFORE, "GPRMC,000000.00,V,,,,,,,,,", AFTER),
        "time,lat,lon\n2026-05-02T01:59:59+02:00,-0.5,-10.5\n"
        "2026-05-02 00:00:01 UTC,-0.4998,-10.4998",
        "Date;Time (UTC);Latitude;Longitude\n2026/05/02;00:00:01;-0,4998;-10,4998\n"
        "2026/05/01;23:59:59;-0,5;-10,5\n",
        f"timestamp,lat,lon\n{MIDNIGHT - 1:.0f}000,-0.5,-10.5\n"
        f"{MIDNIGHT + 1:.0f}000,-0.4998,-10.4998",
    ],
)
def test_each_kind_gives_the_same_place_and_course_at_midnight(tmp_path, text):
    ((latitude, longitude, heading, course),) = log(tmp_path, text).at(np.array([MIDNIGHT]))
    assert (latitude, longitude) == pytest.approx((-0.4999, -10.4999), abs=1e-8)
    assert np.isnan(heading)
    assert course == pytest.approx(45.2, abs=0.05)  # a degree of longitude is the longer


def test_a_compass_sentence_is_a_heading_and_a_damaged_one_is_skipped(tmp_path):
    text = nmea(BEFORE, "HEHDT,350.0,T", AFTER, "HEHDT,10.0,T") + nmea(AFTER).replace(
        "30.5", "31.5"
    )
    with pytest.warns(RecordingWarning, match="skipped 1 damaged"):
        found = log(tmp_path, text).at(np.array([MIDNIGHT + 0.5]))
    assert found[0, 2] % 360 == pytest.approx(5)


def test_a_course_holds_while_the_station_stands_and_a_long_gap_is_not_bridged(tmp_path):
    east = [0, 1, 2, 2.001, 2, 2.001, 90]
    rows = (f"{t},0,{x * 1e-4}" for t, x in zip([0, 1, 2, 3, 4, 5, 100], east, strict=True))
    found = log(tmp_path, "\n".join(["time_s,lat,lon", *rows]))
    assert found.at(np.array([3.5]))[0, 3] == pytest.approx(90)
    assert found.covers(np.array([-1, -0.4, 4.5, 50, 100])).tolist() == [0, 1, 1, 0, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (gpx(""), "has no time zone"),
        ("time,lat,lon\n2026-05-02 00:00:01,1,2\n", "line 2: the time .* has no time zone"),
        ("time,lat,lon\n01/02/2026 00:00:01Z,1,2\n", "as year, month and day"),
        ("time,lat,lon\n3.5,1,2\n", "name the column time_s"),
        ("time_s,lat,lon\n0,120,2\n", "swapped"),
        (nmea(BEFORE), "has no date"),
        (gpx("Z")[:150], "is damaged or is not GPX"),
        ("<gpx/>", "holds no position"),
    ],
)
def test_what_is_in_doubt_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        log(tmp_path, text)
