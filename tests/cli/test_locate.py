"""``crossbearing locate``, from tables and from our own results to each output."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import crossbearing as cb

NAMES = ["=1+1", "<b>&amp;</b>]]>", 'a "b",\x01$c$']
PLACES = [(52.0, 4.0, 51), (52.0, 4.2, 309), (52.1, 4.1, 180)]


@pytest.fixture
def table(command):
    with Path("a.csv").open("w", newline="") as file:
        rows = [(name, *place) for name, place in zip(NAMES, PLACES, strict=True)]
        csv.writer(file).writerows([("Station", "Lat", "Lon", "Bearing (°)"), *rows])


@pytest.mark.parametrize("form", ["csv", "json"])
def test_the_results_of_three_stations_give_the_emitter(command, form):
    emitter = 300 + 400j
    for at, (place, heading) in enumerate([(0, 0), (1000, 200), (1000j, 75)]):
        azimuth_deg = np.angle(emitter - place, deg=True) - (90 - heading)
        np.save("a.npy", cb.simulate(cb.uca(5, 0.35), [azimuth_deg], trials=20, seed=at).data)
        line = f"estimate a.npy --array uca:5:0.35 --elevation 0 --heading {heading} -o {at}.{form}"
        assert command(f"{line} --xy {place.real},{place.imag}").status == 0
    (fix,) = command(f"locate 0.{form} 1.{form} 2.{form} --format json").records
    assert (fix["status"], fix["bearings"]) == ("ok", 60)
    assert abs(fix["x"] + 1j * fix["y"] - emitter) < fix["major_m"] < 30


@pytest.mark.parametrize(
    ("options", "cause"),
    [("", "with --position, --xy or --gps"), ("--position 52,5", "again with --heading")],
)
def test_results_that_lack_a_place_or_a_heading_say_how_to_get_one(command, options, cause):
    np.save("a.npy", cb.simulate(cb.ula(4), [20]).data)
    command(f"estimate a.npy --array ula:4 -o a.csv {options}")
    outcome = command("locate a.csv")
    assert outcome.status == 1
    assert cause in outcome.err


def test_names_stay_text(command, table):
    shown = [name.replace("\x01", "\N{REPLACEMENT CHARACTER}") for name in sorted(NAMES)]
    features = json.loads(command("locate a.csv --format geojson --plot a.svg").out)["features"]
    assert [feature["properties"]["name"] for feature in features[2:]] == shown
    root = ElementTree.fromstring(command("locate a.csv --format kml").out)
    assert [name.text for name in root.iterfind(".//{*}name")][3:] == shown
    assert root.find(".//{*}description") is None
    Path("a.csv").write_text("station,x,y,azimuth_deg\n=1+1,0,0,45\n@b,10,0,135\n")
    (row,) = csv.DictReader(command("locate a.csv --format csv").out.splitlines())
    assert row["stations"] == "'=1+1 @b"


def test_maps_have_longitude_first_and_a_closed_counter_clockwise_ring(command, table):
    emitter, ellipse, *_ = json.loads(command("locate a.csv --format geojson").out)["features"]
    assert emitter["geometry"]["coordinates"] == pytest.approx([4.1, 52.05], abs=1e-3)
    x, y = np.array(ellipse["geometry"]["coordinates"][0]).T
    assert (x[0], y[0]) == (x[-1], y[-1])
    assert np.sum(x[:-1] * y[1:] - x[1:] * y[:-1]) > 0
    root = ElementTree.fromstring(command("locate a.csv --format kml").out)
    point = root.find(".//{*}Point/{*}coordinates").text.split(",")
    assert [*map(float, point)] == pytest.approx(emitter["geometry"]["coordinates"])


@pytest.mark.parametrize("name", ["b.txt", "b.csv", "b.json", "b.geojson", "b.kml"])
def test_only_an_earlier_fix_is_replaced(command, table, name):
    assert [command(f"locate a.csv -o {name}").status for _ in range(2)] == [0, 0]
    Path(name).write_text("my notes")
    assert command(f"locate a.csv -o {name}").status == 1
    assert command("locate a.csv -o a.csv --force").status == 1
    assert Path(name).read_text() == "my notes"


def test_bearings_that_do_not_cross_give_a_status_in_every_format(command):
    Path("a.csv").write_text("latitude,longitude,bearing_deg\n52,4,350\n52,4.1,10\n")
    (fix,) = command("locate a.csv --format json --plot a.png").records
    assert (fix["status"], fix["latitude"], fix["major_m"]) == ("no-crossing", None, None)
    for form in ("table", "csv", "geojson", "kml"):
        outcome = command(f"locate a.csv --format {form}")
        assert "no-crossing" in outcome.out
        assert "nan" not in outcome.out.lower()
