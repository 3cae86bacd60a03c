import numpy as np
import pytest

import crossbearing as cb
from crossbearing.studies.reading import read_study

TEXT = """
version = 1
trials = 20
methods = ["sml", { method = "root-music", forward_backward = true, subarray = 6 }]

[scene]
array = "ula:8"
azimuth_deg = [10, 20]
snapshots = 30

[vary]
snr_db = { from = 0, to = 0.3, step = 0.1 }
separation_deg = [2, 6]
"""


def read(folder, text, **options):
    (folder / "study.toml").write_text(text, **options)
    return read_study(folder / "study.toml")


def test_points_are_every_combination_of_the_varied_values(tmp_path):
    study = read(tmp_path, TEXT)
    assert [point.scene["snr_db"] for point in study.points[::2]] == [0, 0.1, 0.2, 0.3]
    assert [list(point.scene["azimuth_deg"]) for point in study.points[:2]] == [[14, 16], [12, 18]]
    assert [m.label for m in study.methods] == ["sml", "root-music forward_backward subarray=6"]


def test_a_file_saved_on_windows_is_the_same_study(tmp_path):
    windows = read(tmp_path, TEXT, encoding="utf-8-sig", newline="\r\n")
    assert windows.definition == read(tmp_path, TEXT).definition


def test_a_positions_file_is_found_beside_the_study_and_is_part_of_it(tmp_path):
    definitions = []
    for last in (1, 2):
        (tmp_path / "mast.csv").write_text(f"x,y,z\n0,0,0\n0,0.5,0\n0,{last},0\n")
        study = read(tmp_path, TEXT.replace('"ula:8"', '"mast.csv"\nfrequency = 1e8'))
        definitions.append(study.definition)
    assert study.points[0].array.sensors == 3
    assert definitions[0] != definitions[1]


def test_a_mapping_may_hold_arrays_ranges_and_complex_numbers():
    scene = {"array": cb.uca(5, 0.4), "azimuth_deg": np.array([5.0]), "gain": 1j, "snr_db": 0}
    vary = {"snapshots": range(10, 30, 10)}
    study = read_study({"trials": np.int64(3), "methods": ("SML",), "scene": scene, "vary": vary})
    assert study.points[1].array == cb.uca(5, 0.4)
    assert study.points[1].scene["gain"] == 1j
    assert study.points[1].scene["snapshots"] == 20


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("version = 1", "version = 2", "version is 2"),
        ("trials = 20", "trails = 20", "trails; did you mean trials"),
        ("trials = 20", "trials = 0", "trials must"),
        ("trials = 20", "", "trials is missing"),
        ("trials = 20", "trials = = 20", "line 3"),
        ("trials = 20", 'trials = 20\nplot = ["bias"]', "plot must"),
        ("snapshots = 30", "snapshots = 30\nseed = 4", "scene.seed; it belongs at the top"),
        ("snapshots = 30", "snapshots = [30, 60]", r"scene.snapshots .* \[vary\]"),
        ("snapshots = 30", "snapshots = 1_000_000_000", "snapshots must"),
        ("snapshots = 30", "", "scene.snapshots is missing"),
        ("snapshots = 30", "snapshots = 30\ncorrelation = 2", "correlation must"),
        ('"ula:8"', '"line:8"', "array: "),
        ('"ula:8"', '"ula:8:10cm"', "frequency"),
        ("[10, 20]", "[10]", "separation_deg needs two"),
        ("[10, 20]", '[10, "x"]', "azimuth_deg must"),
        ("[2, 6]", "[]", "vary.separation_deg has no values"),
        ("[2, 6]", '[2, "6"]', "vary.separation_deg must"),
        ("[2, 6]", "[2, -6]", "separation_deg = -6"),
        ("step = 0.1", "step = 0", "vary.snr_db.step"),
        ("step = 0.1", "step = 1e-12", "vary.snr_db must rise"),
        ('"sml"', '"musik"', r"methods\[1\].method must"),
        ('"sml"', '"sml", "sml"', "'sml' twice"),
        ("= true", '= "no"', r"methods\[2\].forward_backward must"),
        ("subarray = 6", "search = { alpha = 0.9 }", r"methods\[2\].search.alpha"),
    ],
)
def test_a_mistake_is_named_with_its_key(tmp_path, old, new, named):
    with pytest.raises(cb.InputError, match=f"study.toml: .*{named}"):
        read(tmp_path, TEXT.replace(old, new))


def test_a_value_given_twice_is_run_once(tmp_path):
    repeated = read(tmp_path, TEXT.replace("[2, 6]", "[2, 6.0, 2.0, 6]"))
    assert repeated.definition == read(tmp_path, TEXT).definition


def test_version_1_keeps_its_default_method_and_its_kraken_radius(tmp_path):
    text = TEXT.replace('"ula:8"', '"kraken:0.35"').replace('"sml"', '{ label = "plain" }')
    study = read(tmp_path, text)
    assert study.methods[0].options["method"] == "sml"
    assert study.points[0].array == cb.uca(5, 0.35, clockwise=True)


def test_a_study_of_a_flawed_array_is_held_against_the_bound_with_its_error():
    scene = {"array": "ula:8", "azimuth_deg": [10], "snapshots": 100, "snr_db": 40}
    methods = [{"method": "robust", "false_alarm": 0.01}]
    study = {
        "trials": 400,
        "methods": methods,
        "scene": scene,
        "vary": {"array_error": [0.02, 0.1]},
    }
    results = cb.sweep(study)
    rmse, bound = (
        results.column(name, results.study.methods[0].label) for name in ("rmse", "bound")
    )
    assert rmse == pytest.approx(bound, rel=0.1)
    assert bound[1] == pytest.approx(5 * bound[0], rel=0.01)
