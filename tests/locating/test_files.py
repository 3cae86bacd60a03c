"""Tables of bearings as people save them."""

import numpy as np
import pytest

from crossbearing.errors import InputError
from crossbearing.locating.files import read_bearings


def read(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    return read_bearings([tmp_path / "a.csv"])


@pytest.mark.parametrize(
    "text",
    [
        "x,y,azimuth_deg\n1.5,-2,30\n0,4,-100\n",
        "\ufeffField day\r\n\r\nAzimuth (°);Y [m];X [m];Note\r\n"
        "30;-2;1,5;hill\r\n;;\r\n-100;4;0;\r\n",
        "x (cm)\ty (cm)\tBearing\n150\t-200\t60°\n0\t400\t190°\nTotal\t200\t250\n",
        "x,y,az\nkm,km,deg\n0.0015,-0.002,30\n0,0.004,−100\n",
    ],
)
def test_forms_of_one_table_agree(tmp_path, text):
    found = read(tmp_path, text)
    assert found.positions == pytest.approx(np.array([[1.5, -2], [0, 4]]))
    assert found.bearing_deg == pytest.approx([60, 190])


def test_hemispheres_and_units_of_frequency_are_read(tmp_path):
    found = read(tmp_path, "Lat,Long,Bearing,Freq (MHz),Std\n33.5 S,70.25° W,10,433.92,2\n")
    assert found.positions.tolist() == [[-33.5, -70.25]]
    assert (found.frequency_hz[0], found.std_deg[0]) == pytest.approx((433.92e6, 2))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3\n4,5,6\n", "needs a header"),
        ("lat,lon,azimuth\n1,2,3\n", "name them bearing_deg"),
        ("x,y,azimuth\n1,2,north\n", "line 2: 'north'"),
        ("x,y,azimuth\n1,5,2,5,30\n", "more cells than the header"),
        ("x,y,bearing,lob\n1,2,3,4\n", "mean the same"),
        ('{"sources": 3}\n', "damaged or is not"),
    ],
)
def test_what_is_in_doubt_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)
