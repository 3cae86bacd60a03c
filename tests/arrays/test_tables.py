"""Arrays from specs, tables and Acoular's files."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import crossbearing as cb

POSITIONS = [[0.5, 0, 0], [0, 0.25, 0], [-0.5, 0, 0], [0, -1.25, 0]]


def parsed(folder, text, name="a.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return cb.parse_array(folder / name)


@pytest.mark.parametrize(
    ("spec", "array"),
    [
        ("ula:10", cb.ula(10)),
        ("ULA:4:0.07935m", cb.ula(4, 0.07935, unit="m")),
        ("uca:5:0.4", cb.uca(5, 0.4)),
        ("uca:6:250 mm:cw", cb.uca(6, 0.25, clockwise=True, unit="m")),
        ("kraken:25cm", cb.uca(5, 0.25, clockwise=True, unit="m")),
        ("kraken:0.35wl", cb.uca(5, 0.35, clockwise=True)),
        ("kraken-line:25cm", cb.Array([0, -0.25, -0.5, -0.75, -1], "m")),
        ("ura:4x3:0.6", cb.ura(4, 3, 0.6)),
    ],
)
def test_specs(spec, array):
    assert cb.parse_array(spec) == array


@pytest.mark.parametrize(
    "spec",
    ["ula", "ula:1", "ula:4:0", "uca:5", "ula:99999", "ura:999x999", "no.csv", "kraken:0.21"],
)
def test_bad_specs(spec):
    with pytest.raises(cb.InputError):
        cb.parse_array(spec)


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z\n0.5,0,0\n0,0.25,0\n-0.5,0,0\n0,-1.25,0\n",
        "0.5 0\n0   .25\n#9 9\n-0.5\t0\n0 −1.25",
        "\ufeffRoof, 2024\r\n\r\nY;X;\r\n0;0,5;\r\n0,25;0;\r\n;;\r\n0;-0,5;\r\n-1,25;0;\r\n",
        "Gerät\nx [cm]\ty [cm]\n50\t0\n0\t25\n-50\t0\n0\t-125\n".encode("cp1252"),
        "x (mm) y (mm)\n500 0\n0 250\n-500 0\n0 -1,250.0\n",
        "x (mm);y (mm)\n500;0\n0;250\n-500;0\n0;-1 250\n",
        "Positions in mm\n500,0\n0,250\n-500,0\n0,-1250\n",
        "x,y,z\ncm,cm,-\n50,0,\n0,25,\n-50,0,\n0,-125,\n",
        "x,y\n50 cm,0 mm\n0 cm,250 mm\n-50 cm,0 mm\n0 cm,-1250 mm\n",
        "name,East_m,North_m\neast,0.5,0\nnorth,0,0.25\nwest,-0.5,0\nsouth,0,-1.25\nTotal,0,-1\n",
        "channel,posX,posY\n4,0,-1.25\n1,0.5,0\n3,-0.5,0\n2,0,0.25\n",
        "# x y z\n5e-1 0 0\n0 2.5E-01 0\n-0.5 0 0\n0 -1.25 0\n",
        "0.5,0,-0.5,0\n0,0.25,0,-1.25\n0,0,0,0\n",
        "x (mm),y (mm)\nmm,mm\n500,0\n0,250\n-500,0\n0,-1250\n",
        "(mm)\nname,x,y\n#1,500,0\n#2,0,250\n#3,-500,0\n#4,0,-1250\n",
        "Positions in cm\n50 0 0\n0 25 0\n-50 0 0\n0 -125 0\n",
        "x,y,unit\n500,0,mm\n0,250,mm\n-500,0,mm\n0,-1250,mm\n",
        "x,y\n500,0\n0,250\n-500,0\n0,-1250\n# units: mm\n",
        "All dimensions are millimetres\nx,y\n500,0\n0,250\n-500,0\n0,-1250\n",
        "Roof, microphone positions (cm)\n50 0\n0 25\n-50 0\n0 -125\n",
        "# Spacing (cm): 16\nx (m),y (m)\n0.5,0\n0,0.25\n-0.5,0\n0,-1.25\n",
        "North field\n# x points east, y north\nx,y,gain\n.5,0,1\n0,.25,1\n-.5,0,1\n0,-1.25,1",
        "x (µm),y (µm)\n5e5,0\n0,2.5e5\n-5e5,0\n0,-1.25e6\n",
        "| x | y |\n|---|---|\n| 0.5 | 0 |\n| 0 | 0.25 |\n| -0.5 | 0 |\n| 0 | -1.25 |\n",
    ],
)
def test_tables_as_people_type_and_export_them(tmp_path, text):
    array = parsed(tmp_path, text)
    assert array.unit == "m"
    np.testing.assert_allclose(array.positions, POSITIONS)


@pytest.mark.parametrize(
    ("name", "sign"), [("elevation", 1), ("altitude", 1), ("h", 1), ("down", -1), ("Depth (m)", -1)]
)
def test_the_vertical_axis_by_its_other_names(tmp_path, name, sign):
    array = parsed(tmp_path, f"easting,northing,{name}\n1,2,3\n4,5,7\n")
    np.testing.assert_array_equal(array.positions, [[1, 2, 3 * sign], [4, 5, 7 * sign]])


def test_yards(tmp_path):
    assert parsed(tmp_path, "Positions in yards\ny\n0\n1\n") == cb.ula(2, 0.9144, unit="m")


def test_whole_numbers_without_a_header_are_x_and_y(tmp_path):
    assert parsed(tmp_path, "0,0\n90,0\n0,90\n") == cb.Array([[0, 0], [90, 0], [0, 90]], "m")


@pytest.mark.parametrize("west", [10, 179.9995])
def test_latitude_and_longitude_become_metres_east_and_north(tmp_path, west):
    east = (west + 0.001 + 180) % 360 - 180
    text = f"Longitude (°E),Latitude,alt (ft)\n{west},60,0\n{east},60,0\n{west},60.001,10\n"
    positions = parsed(tmp_path, text).positions
    # At 60° on the WGS 84 ellipsoid, a degree is 55,800 m of longitude and 111,412 m of latitude.
    expected = [[55.8, 0, 0], [0, 111.412, 3.048]]
    np.testing.assert_allclose(positions[1:] - positions[0], expected, atol=2e-3)


def test_a_given_unit_settles_a_doubt_and_never_overrules_in_silence(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("# Spacing (cm): 25\ny\n0\n250\n")
    assert cb.parse_array(path, unit="mm") == cb.ula(2, 0.25, unit="m")
    assert cb.parse_array("kraken:0.21", unit="m") == cb.parse_array("kraken:0.21m")
    path.write_text("y (cm)\n0\n25\n")
    for spec in (path, "ula:4:25cm", "ula:4"):
        with pytest.raises(cb.InputError, match="mm"):
            cb.parse_array(spec, unit="mm")


def test_a_table_in_wavelengths(tmp_path):
    assert parsed(tmp_path, "y/λ\n0\n0.5\n1\n") == cb.ula(3)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    positions=arrays(float, (5, 3), elements=st.floats(-1e4, 1e4), unique=True),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,"]),
    order=st.permutations(range(3)),
)
def test_any_separator_decimal_mark_and_column_order(tmp_path_factory, positions, marks, order):
    rows = [["xyz"[at] for at in order], *(map(repr, row) for row in positions[:, order].tolist())]
    text = "\n".join(marks[0].join(row).replace(".", marks[1]) for row in rows)
    np.testing.assert_array_equal(parsed(tmp_path_factory.getbasetemp(), text).positions, positions)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n0,0\n1,\n", "line 3: a coordinate is missing"),
        ("x,y\n0,0\n1,one\n", "line 3: 'one'"),
        ("x,y\n0,5,1,5\n1,5,2,5\n", "semicolons"),
        ("x;y\n0.5;0\n1,250;0\n", "line 3: '1,250'"),
        ('x (mm),y (mm)\n750,0\n"1,250",0\n', "line 3: '1,250'"),
        ("n/a,0\n1,0\n0,1.5\n", "line 1 is not a row of 2 numbers"),
        ("a,b\n52.1,6.3\n52.2,6.4\n", "name its columns"),
        ("lat,lon\n6.3,152.1\n106.4,52.2\n", "swapped"),
        ("lat,lon (W)\n6.3,52.1\n6.4,52.2\n", "positive to the north and east"),
        ("x,y,level\n0,0,1.5\n1,0,2\n", "'level' holds numbers and an axis is missing"),
        ("x (?),y (?)\n0,0\n1,1\n", "not a unit"),
        ("x (µm),y (µm)\n0,0\n1,1\n".encode("cp1252"), "not a unit"),
        ("Positions in cubits\nx,y\n0,0\n1,1\n", "mentions 'cubits'"),
        ("x (m),y (m),unit\n0,0,mm\n1,1,mm\n", "in m and in mm"),
        ("# Spacing (cm): 16\nx,y\n0,0\n0,0.16\n", "line 1 mentions 'cm'"),
        ("tolerance under one mm\n0 0\n0 0.16\n", "line 1 mentions 'mm'"),
        ("Positions in mm, since converted to metres\n0 0\n0 0.16\n", "mentions 'metres'"),
        ("x,y,note\n0,0,\n0,160,all in mm\n", "line 3 mentions 'mm'"),
        ("channel,x,y\n1,0,0\n0,0,1\n1,1,0\n", "line 4: the channel '1' is repeated"),
        ("channel,x,y\n1,0,0\n,0,1\n0,1,0\n", "line 3: the channel '' is blank"),
        ("0,00\n0,16\n0,32\n", "decimal comma"),
        ("0,0\n0,5\n1,0\n1,5\n", "decimal comma"),
        ("y\n0,00\n0,16\n", "decimal comma"),
        ("gain = 3\nrate = 48000\nframes = 512\n", "expected a header such as x,y,z"),
        ("mics = (\n { mu = ( +0.04, +0.00, +0.00 ); },\n { mu = ( 0, 1, 0 ); }\n);", "expected"),
        ('{"ports": [\n80,\n443\n],\n"sizes": [\n1\n]}', "expected"),
        ("x,0.5,0,-0.5\ny,0,0.25,0\nz,0,0,1\n", "expected"),
        ("x (ell),y (ell)\n0,0\n1,1\n", "unit"),
        ("1,0.5,0\n2,0,0.5\n3,1,1\n", "add a header"),
        ("mic,x,y\n2,0,1\n1,1,0\n3,1,1\n", "rename it 'channel'"),
        ("x,y\n0,0\n1,1\n".encode("utf-16"), "UTF-8"),
        ("x,y\n", "no positions"),
        ("x,y\n" + "0,1\n1,0\n" * 2500, "4,096"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, text, cause):
    with pytest.raises(cb.InputError, match=cause):
        parsed(tmp_path, text)


def test_acoular_geometry_but_not_its_calibration(tmp_path):
    rows = "".join(f'<pos Name="{9 - x}" x="\t{x}" y="{y} " z="{z}"/>' for x, y, z in POSITIONS)
    assert parsed(tmp_path, f"<MicArray>{rows}</MicArray>", "a.xml") == cb.Array(POSITIONS, "m")
    with pytest.raises(cb.InputError, match="<Calib>"):
        parsed(tmp_path, f"<Calib>{rows}</Calib>", "a.xml")
