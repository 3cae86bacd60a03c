"""Simulated snapshots as a file that the estimators read."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from crossbearing.arrays.geometry import Array
from crossbearing.errors import InputError
from crossbearing.safely import replacing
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
        _save(path, {"data": made.data})


def save_truth(path: Path, made: Simulation) -> None:
    """Write all that is known of the sources and the noise, as .npz or .mat."""
    names = (field.name for field in fields(made) if field.name != "data")
    _save(path, {name: getattr(made, name) for name in names})


def check_suffix(path: Path, suffixes: tuple[str, ...] = SUFFIXES) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"cannot write {path}: its name must end in one of {', '.join(suffixes)}")


def _save(path: Path, variables: dict[str, Any]) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        if path.suffix.lower() == ".mat":
            from scipy.io import savemat

            savemat(file, variables)
        elif path.suffix.lower() == ".npz":
            np.savez(file, **variables)
        else:
            np.save(file, variables["data"])
