from dataclasses import replace

import numpy as np
import pytest
from live_records import seen, source

import crossbearing as cb
from crossbearing.arrays.compass import Attitude
from crossbearing.live.sighting import level_azimuth_deg, sighting


@pytest.fixture
def block(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((4, 10), complex))
    return next(cb.open_recording(tmp_path / "a.npy").blocks())


def peak_at_40(azimuth_deg, elevation_deg):
    return 1 + 1000 * np.exp(-((azimuth_deg - 40) ** 2) - (elevation_deg - 30) ** 2)


@pytest.mark.parametrize(("roll_deg", "level_deg"), [(0, 40), (180, 320)])
def test_the_spectrum_peaks_at_the_sources_level_azimuth(block, roll_deg, level_deg):
    record = seen(source(40, elevation_deg=30), heading_deg=100).record
    record["sources"][0]["bearing_deg"] = (100 - level_deg) % 360
    block = replace(block, attitude=Attitude(100, 0, roll_deg))
    spectrum_db = sighting(record, block, peak_at_40).spectrum_db
    assert spectrum_db.argmax() == level_azimuth_deg(record, record["sources"][0]) == level_deg
    assert spectrum_db.min() == pytest.approx(-30, abs=0.01)


@pytest.mark.parametrize("value", [0.0, np.nan, np.inf])
@pytest.mark.filterwarnings("error")
def test_a_spectrum_that_cannot_be_scaled_is_flat(block, value):
    flat = sighting(seen().record, block, lambda *angles: np.full((1, 360), value)).spectrum_db
    assert np.isfinite(flat).all() and np.ptp(flat) == 0


@pytest.mark.parametrize(
    ("spec", "shape"), [("kraken:20cm", "UCA"), ("kraken-line:17cm", "ULA"), ("ura:3x3", "Custom")]
)
def test_the_array_is_named_as_kraken_names_it(block, spec, shape):
    assert sighting(seen().record, replace(block, array=cb.parse_array(spec)), None).shape == shape
