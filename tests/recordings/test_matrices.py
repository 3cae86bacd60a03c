"""NumPy, MATLAB, HDF5 and CSV files."""

import zipfile

import h5py
import numpy as np
import pytest
import scipy.io
from recording_files import matlab_73, scene

import crossbearing as cb

X = scene(80)
STACK = np.stack([X, 2 * X, 3 * X])
LINE = cb.ula(4)


def read(path, array=LINE, **options):
    return np.array([block.samples for block in cb.open_recording(path, array, **options).blocks()])


def npy(folder, values):
    np.save(folder / "a.npy", values)
    return folder / "a.npy"


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (STACK, {}),
        (STACK.mT, {}),
        (STACK[None], {}),
        (STACK.transpose(2, 1, 0), {"snapshot_axis": 0}),
        (STACK.transpose(1, 2, 0), {"snapshot_axis": 1}),
        (STACK[:, [1, 0, 3, 2]], {"channels": [1, 0, 3, 2]}),
        (np.concatenate([0 * STACK, STACK], 1), {"channels": [4, 5, 6, 7]}),
    ],
)
def test_stacks_in_every_layout_and_container(tmp_path, stored, options):
    scipy.io.savemat(tmp_path / "five.mat", {"x": stored})
    for path in (
        npy(tmp_path, stored),
        tmp_path / "five.mat",
        matlab_73(tmp_path / "7.mat", x=stored),
    ):
        np.testing.assert_array_equal(read(path, **options), STACK)


def test_a_square_matrix_is_never_guessed_at(tmp_path):
    path = npy(tmp_path, X[:, :4])
    with pytest.raises(cb.InputError, match=r"sensor_axis=.*covariance="):
        read(path)
    np.testing.assert_array_equal(read(path, sensor_axis=1)[0], X[:, :4].T)


def test_chosen_channels_do_not_make_a_short_matrix_unambiguous(tmp_path):
    with pytest.raises(cb.InputError, match="sensor_axis="):
        read(npy(tmp_path, np.ones((32, 8), complex)), channels=[0, 1, 2, 3])


def test_covariances_are_not_conjugated_by_any_container(tmp_path):
    covariances = STACK @ STACK.mT.conj()
    pages = covariances.transpose(1, 2, 0)  # as MATLAB stacks matrices
    for path in npy(tmp_path, covariances), matlab_73(tmp_path / "7.mat", R=pages):
        np.testing.assert_array_equal(read(path, covariance=True), covariances)
        chosen = read(path, cb.ula(2), covariance=True, channels=[3, 0])
        np.testing.assert_array_equal(chosen, covariances[:, [3, 0]][:, :, [3, 0]])


def test_two_candidate_variables_need_a_choice(tmp_path):
    np.savez(tmp_path / "a.npz", first=X, second=2 * X)
    with pytest.raises(cb.InputError, match=r"first \(4, 80\), second.*variable="):
        read(tmp_path / "a.npz")
    np.testing.assert_array_equal(read(tmp_path / "a.npz", variable="second")[0], 2 * X)


class Leaves:
    """Unpickling this makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_pickles_are_never_loaded(tmp_path):
    objects = np.array([Leaves(tmp_path / "trace")] * 4)
    np.savez(tmp_path / "a.npz", x=objects)
    for path in npy(tmp_path, objects), tmp_path / "a.npz":
        with pytest.raises(cb.InputError, match="numbers"):
            read(path)
    assert not (tmp_path / "trace").exists()


def test_a_truncated_stack_gives_its_whole_blocks(tmp_path):
    path = npy(tmp_path, STACK)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.warns(cb.RecordingWarning, match=r"only \(2, 4, 80\)"):
        np.testing.assert_array_equal(read(path), STACK[:2])
    path.write_bytes(npy(tmp_path, X).read_bytes()[:-100])
    with pytest.raises(cb.InputError, match="truncated"):
        read(path)


def test_sizes_that_a_header_only_declares_are_refused(tmp_path):
    header = {"descr": "<c16", "fortran_order": False, "shape": (4, 10**12)}
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.write(tmp_path / "a.npy", "a.npy")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", header["shape"], complex, chunks=(4, 100))
    for suffix, cause in (("npy", "truncated"), ("npz", "limit"), ("h5", "does not hold")):
        with pytest.raises(cb.InputError, match=cause):
            read(tmp_path / f"a.{suffix}")


@pytest.mark.parametrize(
    "suffix", ["npy", "npz", "mat", "h5", "csv", "wav", "sigmf", "sigmf-meta", "sigmf-collection"]
)
@pytest.mark.parametrize("content", [b"", b"{}", bytes(range(256)) * 3])
def test_a_file_that_is_not_what_its_name_says_is_named(tmp_path, suffix, content):
    (tmp_path / f"odd.{suffix}").write_bytes(content)
    with pytest.raises(cb.InputError, match=f"odd.{suffix}"):
        read(tmp_path / f"odd.{suffix}")


@pytest.mark.parametrize(
    "text",
    [
        "1.5+2i,3-1i\n0.5-2i,1+-1i\n-1,2.5i\n",
        "\ufeffRun 7\r\n\r\nA;B\r\n1,5+2i;3-1i\r\n0,5-2i;1-1i\r\n;\r\n-1;2,5i\r\n",
        "Run 7\n1.5+2i 3-1i\n0.5-2i 1-1i\n-1 2.5i\n",
        "# saved today\n (1.5+2j)  (3-1j)\n (0.5-2j)  (1-1j)\n (-1+0j)  (0+2.5j)\n",
        "  1.5 + 2.0i   3.0 - 1.0i\n  0.5 - 2.0i   1.0 - 1.0i\n -1.0 + 0.0i   0.0 + 2.5i\n",
        ",0,1\n0,(1.5+2j),(3-1j)\n1,(0.5-2j),(1-1j)\n2,(-1+0j),2.5j\n",
        'time\tch1\tch0\n0\t"3-1j"\t1.5+2j\n1\t1-1j\t0.5-2j\n2\t2.5j\t-1\n',
        "Q1,I1,I0,Q0\nV,V,V,V\n-1,3,1.5,2\n-1,1,0.5,-2\n2.5,0,-1,0\n",
    ],
)
def test_complex_tables_as_programs_and_people_write_them(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    expected = [[1.5 + 2j, 0.5 - 2j, -1], [3 - 1j, 1 - 1j, 2.5j]]
    np.testing.assert_array_equal(read(tmp_path / "a.csv", cb.ula(2))[0], expected)


def test_a_damaged_first_or_last_row_is_not_taken_for_a_title(tmp_path):
    for text, line in (("1+2i,?,?,?\n1,2i,3,4\n", 1), ("1,2i,3,4\n1+2i,?,?,?\n", 2)):
        (tmp_path / "a.csv").write_text(text)
        with pytest.raises(cb.InputError, match=f"line {line}"):
            read(tmp_path / "a.csv")


def test_a_numbered_series_of_variables_is_read_in_order(tmp_path):
    frames = {f"frame_{number}": number * X for number in (10, 1, 2)}
    scipy.io.savemat(tmp_path / "a.mat", frames | {"azimuth": 3.0})
    for variable, numbers in (
        (None, [1, 2, 10]),
        ("frame_?", [1, 2]),
        (["frame_2", "frame_1"], [2, 1]),
        ("frame_10,frame_1", [10, 1]),
    ):
        blocks = list(cb.open_recording(tmp_path / "a.mat", LINE, variable=variable).blocks())
        assert [block.variable for block in blocks] == [f"frame_{number}" for number in numbers]
        np.testing.assert_array_equal([b.samples for b in blocks], [n * X for n in numbers])


def test_variables_of_one_channel_each_are_the_channels(tmp_path):
    np.savez(tmp_path / "a.npz", **{f"ch{m}": X[m] for m in range(4)})
    np.testing.assert_array_equal(read(tmp_path / "a.npz", variable="ch*")[0], X)


def test_arrays_saved_one_after_another_are_not_dropped_in_silence(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        np.save(file, X)
        np.save(file, X)
    with pytest.warns(cb.RecordingWarning, match="only the first"):
        read(tmp_path / "a.npy")


@pytest.mark.parametrize("name", ["a.h5", "a.mat"])
def test_octaves_hdf5_is_not_transposed(tmp_path, name):
    covariance = X @ X.conj().T
    with h5py.File(tmp_path / name, "w") as file:
        file["R/type"] = np.bytes_("complex matrix")
        file["R/value"] = np.rec.fromarrays(
            [covariance.T.real, covariance.T.imag], names="real,imag"
        )
        file["R"].attrs["OCTAVE_NEW_FORMAT"] = np.uint8(1)
    for variable in (None, "R"):
        found = read(tmp_path / name, covariance=True, variable=variable)
        np.testing.assert_array_equal(found[0], covariance)


@pytest.mark.parametrize("opening", [b"# Created by Octave 10.3.0\n", b"Octave-1-L\0"])
def test_octaves_own_formats_get_the_mend(tmp_path, opening):
    (tmp_path / "a.mat").write_bytes(opening + b"# name: R\n" * 20)
    with pytest.raises(cb.InputError, match="save -v7"):
        read(tmp_path / "a.mat")


@pytest.mark.parametrize("cell", ["", "n/a", "#DIV/0!", "(2)", "1 2i"])
def test_a_bad_cell_is_named_by_its_line(tmp_path, cell):
    (tmp_path / "a.csv").write_text(f"1+2i,3i,1,2\n{cell},1,1,2\n1,2i,3,4\n")
    with pytest.raises(cb.InputError, match="line 2"):
        read(tmp_path / "a.csv")
