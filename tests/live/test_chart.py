import numpy as np
import pymap3d
import pytest
from live_records import seen, source

from crossbearing.live.chart import Chart

HOME = 52.0, 5.0, 0
TRANSMITTERS = {0: (300, 900), 1: (-200, -700)}  # metres east and north


def record(east_m, signal=0, heading_deg=90.0):
    """From a car on the road that runs east through HOME."""
    east, north = np.subtract(TRANSMITTERS[signal], (east_m, 0))
    latitude, longitude, _ = pymap3d.enu2geodetic(east_m, 0, 0, *HOME)
    place = {"latitude": latitude, "longitude": longitude, "frequency_hz": 433e6 + 1e5 * signal}
    found = source(np.degrees(np.arctan2(north, east)))
    return seen(found, heading_deg=heading_deg, **place).record


def driven(places_m, signals=(0, 1)):
    chart = Chart(pytest.fail)
    for east_m in places_m:
        chart.add([record(east_m, signal) for signal in signals], signals)
    return chart.view()


def test_a_drive_gives_each_transmitters_place():
    view = driven(np.linspace(-500, 500, 21))
    assert [fix["status"] for fix in view["fixes"]] == ["ok", "ok"]
    for fix, (east, north) in zip(view["fixes"], TRANSMITTERS.values(), strict=True):
        assert fix["position"] == pytest.approx([east - 500, north], abs=1)
        assert np.mean(fix["ellipse"][:-1], axis=0) == pytest.approx(fix["position"], abs=1)
        truth = pymap3d.enu2geodetic(east, north, 0, *HOME)[:2]
        assert [*map(float, fix["place"].split(","))] == pytest.approx(truth, abs=2e-5)
    assert view["path"][0] == pytest.approx([-1000, 0], abs=1) and view["path"][-1] == [0, 0]


def test_a_station_that_stands_still_has_lines_but_no_fix():
    view = driven([0, 3, -2] * 20)
    assert (len(view["lines"]), view["fixes"]) == (2, []) and "must move" in view["remark"]


def test_without_a_heading_there_are_no_lines():
    chart = Chart(pytest.fail)
    chart.add([record(0, heading_deg=None)], [0])
    assert chart.view()["lines"] == [] and "heading" in chart.view()["remark"]


def test_a_long_drive_is_thinned_but_keeps_its_start_and_every_signal(monkeypatch):
    monkeypatch.setattr("crossbearing.live.chart.MOST_RECORDS", 40)
    view = driven(np.arange(-2000, 2001, 20))
    assert len(view["path"]) <= 41 and view["path"][0] == pytest.approx([-4000, 0], abs=5)
    assert {line[3] for line in view["lines"][:10]} == {0, 1}
