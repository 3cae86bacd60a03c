"""Sensor positions from Acoular's XML."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.cells import real_number
from crossbearing.arrays.tables import MAX_TABLE_BYTES
from crossbearing.errors import InputError


def read_acoular(path: Path) -> NDArray[np.float64]:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_TABLE_BYTES >> 20} MiB for an array")
    try:
        root = ElementTree.fromstring(path.read_bytes().lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not well-formed XML: {error}") from None
    if root.tag.rpartition("}")[2] != "MicArray":
        raise InputError(f"{path} holds <{root.tag}>, not the <MicArray> of an Acoular geometry")
    positions = []
    for number, sensor in enumerate(root.iterfind(".//{*}pos"), 1):
        point = [real_number(sensor.get(axis, "").strip()) for axis in "xyz"]
        if None in point:
            raise InputError(f"{path}: <pos> number {number} needs numbers for x, y and z")
        positions.append(point)
    return np.array(positions, float)
