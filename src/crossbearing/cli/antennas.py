"""The options that describe an array's sensors, beside their positions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from crossbearing.cli.options import File, Text, degrees_list, option
from crossbearing.errors import InputError

if TYPE_CHECKING:
    from crossbearing.arrays.geometry import Array

Pattern = Annotated[
    Text, option("NAME", "cardioid, figure-eight, dipole or isotropic; or one a sensor.")
]
Facing = Annotated[
    Any,
    option(
        "LIST", "Each sensor's azimuth. Default: outwards on a ring, else 0.", parser=degrees_list
    ),
]
Coupling = Annotated[File, option("FILE", "A matrix that multiplies the sensors' response.")]


def described_array(
    spec: str | None, unit: str | None, pattern: str | None, facing_deg: Any, coupling: Path | None
) -> "Array | None":
    from crossbearing.arrays.spec import parse_array
    from crossbearing.cli.selection import one_matrix

    if spec is None:
        if pattern or facing_deg or coupling:
            raise InputError(
                "--pattern, --facing-deg and --coupling describe --array, so give that too"
            )
        return None
    matrix = None if coupling is None else one_matrix(coupling, "--coupling")
    names = None if pattern is None else pattern.split(",")
    return parse_array(spec, unit=unit).with_response(names, facing_deg, matrix)
