"""Scenes and files made from the formats' descriptions alone, without the package's own code."""

import hashlib
import json
import struct
import tarfile

import h5py
import numpy as np
import scipy.io

LIGHT = 299_792_458.0
FREQUENCY, RATE = 433e6, 2.4e6
LINE_M = np.array([[0, 0.3 * m, 0] for m in range(4)])


def plane_waves(wavelengths, azimuth_deg, snapshots=256, noise=0.05, elevation_deg=0, seed=0):
    """(sensors, snapshots) of independent unit-power sources."""
    generator = np.random.default_rng(seed)

    def gaussian(rows):
        return generator.normal(size=(rows, snapshots, 2)) @ [0.5**0.5, 0.5**0.5 * 1j]

    az, el = np.radians(np.broadcast_arrays(np.atleast_1d(azimuth_deg), elevation_deg))
    towards = np.array([np.cos(el) * np.cos(az), np.cos(el) * np.sin(az), np.sin(el)])
    steering = np.exp(2j * np.pi * np.asarray(wavelengths) @ towards)
    return steering @ gaussian(len(az)) + noise * gaussian(len(steering))


def half_wave_line(sensors):
    return np.array([[0, m / 2, 0] for m in range(sensors)])


def scene(snapshots=256):
    """Two sources on LINE_M at FREQUENCY, within full scale."""
    return plane_waves(LINE_M * FREQUENCY / LIGHT, [-25, 20], snapshots) / 6


def encode(samples, datatype):
    """Interleaved bytes of (channels, samples) in a SigMF datatype."""
    name, _, order = datatype.partition("_")
    values = np.stack([samples.T.real, samples.T.imag], -1) if name[0] == "c" else samples.T.real
    bits = int(name[2:])
    if name[1] != "f":
        values = np.round(values * 2.0 ** (bits - 1)) + (name[1] == "u") * 2.0 ** (bits - 1)
    return values.astype(f"{'>' if order == 'be' else '<'}{name[1]}{bits // 8}").tobytes()


def geometry(points):
    return [{"point": list(point)} for point in np.asarray(points, float).tolist()]


def sigmf_pair(stem, samples, datatype="cf32_le", header=None, captures=None, data=None):
    described = {"core:frequency": FREQUENCY, "spatial:element_geometry": geometry(LINE_M)}
    metadata = {
        "global": {
            "core:datatype": datatype,
            "core:version": "1.2.5",
            "core:sample_rate": RATE,
            "core:num_channels": len(samples),
        }
        | (header or {}),
        "captures": [{"core:sample_start": 0} | described] if captures is None else captures,
        "annotations": [],
    }
    stem.with_suffix(".sigmf-meta").write_text(json.dumps(metadata))
    stem.with_suffix(".sigmf-data").write_bytes(data or encode(samples, datatype))
    return stem.with_suffix(".sigmf-meta")


def sigmf_collection(folder, samples, offsets_deg=(0, 0, 0, 0), pairs=False):
    """One recording a channel, listed backwards, so that only channel_index gives the order."""
    streams = []
    for m in reversed(range(len(samples))):
        meta = sigmf_pair(
            folder / f"antenna-{m}",
            samples[m : m + 1] * np.exp(1j * np.radians(offsets_deg[m])),
            header={
                "spatial:num_elements": len(samples),
                "spatial:channel_index": m,
                "core:collection": "all",
            },
            captures=[
                {
                    "core:sample_start": 0,
                    "core:frequency": FREQUENCY,
                    "spatial:phase_offset": offsets_deg[m],
                }
            ],
        )
        stream = {"name": meta.stem, "hash": hashlib.sha512(meta.read_bytes()).hexdigest()}
        streams.append(list(stream.values()) if pairs else stream)
    collection = {"core:streams": streams, "spatial:element_geometry": geometry(LINE_M)}
    path = folder / "all.sigmf-collection"
    path.write_text(json.dumps({"collection": {"core:version": "1.2.5"} | collection}))
    return path


def tar(path, files, mode="w"):
    with tarfile.open(path, mode) as archive:
        for file in files:
            top = file.suffix == ".sigmf-collection"
            archive.add(file, file.name if top else f"{file.stem}/{file.name}")
    return path


def heimdall_frame(
    samples,
    kind=0,
    synchronised=True,
    unix_ms=1_700_000_000_000,
    length=None,
    index=0,
    frequency=FREQUENCY,
):
    """The header is laid out by the C compiler's rules of alignment, as in Heimdall itself."""
    channels, held = samples.shape
    header = struct.pack(
        "@II16sIIIQQQIQIIQIII32IIIII192II",
        *(0x2BF7B95A, kind, b"kraken5", 0, channels, 0, int(frequency), int(RATE), int(RATE)),
        *(held if length is None else length, unix_ms, 0, index, 0, 3, 32, 0, *[0] * 32),
        *(1, synchronised, 6, kind == 3, *[0] * 192, 7),
    )
    assert len(header) == 1024
    return header + samples.astype("<c8").tobytes()


def matlab_73(path, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            stored = np.empty(value.T.shape, [("real", float), ("imag", float)])
            stored["real"], stored["imag"] = value.T.real, value.T.imag
            file[name] = stored
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    return path


def every_format(folder, x):
    """For each format, the files that hold the scene `x`."""

    def written(name, content):
        (folder / name).write_bytes(content)
        return folder / name

    def inside(name):
        (folder / name).mkdir()
        return folder / name

    np.save(folder / "rows.npy", x)
    np.save(folder / "columns.npy", x.T)
    np.save(folder / "fortran.npy", np.asfortranarray(x.astype(">c16")))
    np.savez_compressed(folder / "both.npz", iq=x, positions=LINE_M, rate=RATE)
    np.savetxt(folder / "numpy.csv", x, delimiter=",")
    np.savetxt(folder / "numpy.txt", x.T)
    scipy.io.savemat(folder / "five.mat", {"x": x.T, "pos": LINE_M.T, "note": "text", "fs": RATE})
    scipy.io.savemat(folder / "struct.mat", {"run": {"iq": x, "fs": RATE}})
    with h5py.File(folder / "plain.h5", "w") as file:
        file.create_dataset("run/iq", data=x, compression="gzip")
    matlab = "\n".join(",".join(f"{v.real:.5g}+{v.imag:.5g}i" for v in row) for row in x.T)
    for m, channel in enumerate(x):
        np.save(folder / f"channel{m}.npy", channel)
    pair = sigmf_pair(folder / "pair", x)
    collection = sigmf_collection(inside("collection"), x, (0, 40, 80, 120))
    halves = [pair, pair.with_suffix(".sigmf-data")]
    noise = heimdall_frame(np.ones_like(x), kind=3)
    single = "rows.npy columns.npy fortran.npy both.npz numpy.csv numpy.txt five.mat struct.mat"
    return {name: [folder / name] for name in [*single.split(), "plain.h5"]} | {
        "matlab.csv": [written("matlab.csv", matlab.encode())],
        "v7.3": [matlab_73(folder / "seven.mat", x=x.T)],
        "sigmf pair": [pair],
        "sigmf pair, both halves": halves,
        "sigmf ci16_be": [sigmf_pair(folder / "short", x, "ci16_be")],
        "sigmf archive": [tar(folder / "one.sigmf", halves)],
        "sigmf gzip archive": [tar(folder / "one.sigmf.gz", halves, "w:gz")],
        "sigmf collection": [collection],
        "sigmf collection of pairs": [sigmf_collection(inside("pairs"), x, pairs=True)],
        "sigmf archived collection": [tar(folder / "all.sigmf", collection.parent.iterdir())],
        "sigmf loose channels": sorted(collection.parent.glob("*-meta"), reverse=True),
        "heimdall": [written("frames.iq", noise + heimdall_frame(x))],
        "heimdall recorder": [written("frame.iqf", heimdall_frame(x) + bytes(262_144))],
        "gnu radio": [written("vector.cfile", encode(x, "cf32"))],
        "gnu radio channels": [written(f"{m}.cf32", encode(x[[m]], "cf32")) for m in range(4)],
        "rtl_sdr channels": [written(f"{m}.cu8", encode(x[[m]], "cu8")) for m in range(4)],
        "npy channels": [folder / f"channel{m}.npy" for m in range(4)],
    }
