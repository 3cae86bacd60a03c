"""The pages are read here as the Kraken app and DF-Aggregator are known to read them."""

from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from live_records import seen, source

from crossbearing.live.kraken import doa_value, doa_xml


def fields(text):
    return [[field.strip() for field in line.split(",")] for line in text.splitlines()]


def test_the_line_has_krakens_fields():
    sighting = seen(source(40), heading_deg=270, latitude=51.5, longitude=-0.12)
    (line,) = fields(doa_value([sighting], "Hill"))
    assert line[:17] == [
        *("1700000000500", "320.0", "21.57", "-20.0", "433920000", "UCA", "437", "Hill"),
        *("51.5", "-0.12", "270", "270", "GPS", "R", "R", "R", "R"),
    ]
    spectrum = np.array(line[17:], float)
    assert (len(spectrum), spectrum.argmax(), spectrum.min()) == (360, 40, 0)


def test_the_xml_has_krakens_fields():
    sighting = seen(source(40), heading_deg=270, latitude=51.5, longitude=-0.12)
    assert doa_xml([sighting], "Hill") == (
        "<DATA><STATION_ID>Hill</STATION_ID><TIME>1700000000500</TIME><FREQUENCY>433.92</FREQUENCY>"
        "<LOCATION><LATITUDE>51.5</LATITUDE><LONGITUDE>-0.12</LONGITUDE><HEADING>270</HEADING>"
        "</LOCATION><DOA>40.0</DOA><PWR>80.0</PWR><CONF>2157</CONF></DATA>"
    )


@given(st.floats(-180, 180), st.floats(0, 359.99))
def test_both_tools_arrive_at_the_true_bearing(azimuth_deg, heading_deg):
    sighting = seen(source(azimuth_deg), heading_deg=heading_deg)
    (line,), xml = fields(doa_value([sighting], "a")), fromstring(doa_xml([sighting], "a"))
    by_app = float(line[10]) + float(line[1])
    by_aggregator = float(xml.findtext("LOCATION/HEADING")) + 360 - float(xml.findtext("DOA"))
    errors = np.array([by_app, by_aggregator]) - (heading_deg - azimuth_deg)
    np.testing.assert_allclose((errors + 180) % 360, 180, atol=0.051)


def test_only_a_source_that_is_ok_has_any_confidence():
    sightings = [
        seen(source(10, power=9, status="poor-fit"), frequency_hz=1e8),
        seen(source(20, power=1, status="weak"), source(30, power=0.1), source(35, power=0.05)),
        seen(source(50, power=9, status="noise")),
        seen(),
    ]
    assert [line[1:3] for line in fields(doa_value(sightings, "a"))] == [
        ["330.0", "21.57"],
        ["350.0", "0.00"],
    ]
    assert fromstring(doa_xml(sightings, "a")).findtext("DOA") == "30.0"


def test_before_any_bearing_the_xml_can_still_be_parsed():
    xml = fromstring(doa_xml([], "a"))
    assert [int(xml.findtext(name)) for name in ("TIME", "CONF")] == [0, 0]
    assert {float(leaf.text) for leaf in list(xml.iter())[2:] if leaf.text} == {0}
    assert doa_value([], "a") == ""


@pytest.mark.parametrize("name", ["<b>&amp;</STATION_ID>", "a,b\nc\x00\x1b", "Tromsø"])
def test_a_stations_name_stays_one_field(name):
    (line,) = fields(doa_value([seen(source(0))], name))
    assert len(line) == 377
    read = fromstring(doa_xml([], name)).findtext("STATION_ID")
    assert read == (name if name.isprintable() else "a,b c  ")
