"""Simulated snapshots as a file that the estimators read."""

import zipfile
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from crossbearing.arrays.geometry import Array
from crossbearing.errors import InputError
from crossbearing.output_files import Kind, replacing
from crossbearing.studies.simulation import Simulation

SUFFIXES = (".npy", ".npz", ".mat", ".sigmf-meta", ".sigmf")


def save_data(path: Path, made: Simulation, array: Array, frequency: float | None) -> None:
    """Write the snapshots in the format of `path`'s suffix. SigMF also keeps the geometry."""
    if path.suffix.lower().startswith(".sigmf"):
        from crossbearing.recordings.sigmf_writer import write_sigmf

        azimuths = ", ".join(f"{azimuth:g}°" for azimuth in made.azimuth_deg) or "none"
        description = f"Simulated. Source azimuths: {azimuths}"
        write_sigmf(path, made.data, array=array, frequency=frequency, description=description)
    else:
        _save(path, {"data": made.data}, Kind.SIMULATION)


def save_truth(path: Path, made: Simulation) -> None:
    """Write all that is known of the sources and the noise, as .npz or .mat."""
    names = (field.name for field in fields(made) if field.name != "data")
    _save(path, {name: getattr(made, name) for name in names}, Kind.TRUTH)


def files_of(path: Path) -> list[Path]:
    """The files that `save_data` writes."""
    return [path, path.with_suffix(".sigmf-data")] if path.suffix == ".sigmf-meta" else [path]


def check_suffix(path: Path, suffixes: tuple[str, ...] = SUFFIXES) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"cannot write {path}: its name must end in one of {', '.join(suffixes)}")


def _save(path: Path, variables: dict[str, Any], kind: Kind) -> None:
    """Each format is signed where its readers do not look, so that a later run may replace it."""
    signature = kind.value.encode()
    with replacing(path) as draft, draft.open("w+b") as file:
        if path.suffix.lower() == ".mat":
            from scipy.io import savemat

            savemat(file, variables)
            file.seek(0)
            file.write((b"MATLAB 5.0 MAT-file, %b;" % signature).ljust(116))  # its free text
        elif path.suffix.lower() == ".npz":
            np.savez(file, **variables)
            with zipfile.ZipFile(file, "a") as archive:
                archive.comment = signature
        else:
            np.save(file, variables["data"])
            np.save(file, np.bytes_(signature))  # np.load gives only a file's first array
