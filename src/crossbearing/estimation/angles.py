"""From search coordinates to the angles and standard errors that users see. Kernels."""

import math

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.aliases import Symmetry, preferred, to_degrees
from crossbearing.arrays.region import (
    LINE,
    SPHERE,
    Region,
    displacement,
    squared_distance,
    tangent,
    vector,
)
from crossbearing.compiled.intrinsics import lane
from crossbearing.compiled.jit import kernel
from crossbearing.compiled.lanes import LaneArray

Floats = NDArray[np.float64]

AZIMUTH, ELEVATION, AZIMUTH_STD, ELEVATION_STD, POWER, ORIGIN = range(6)  # rows of a block's table
ROWS = ORIGIN + 1

_RESOLVED = 2.0  # standard errors between two sources
_MERGED = 1e-3  # beams between two sources


@kernel
def arrange(symmetry: Symmetry, points: Floats, table: Floats) -> int:
    """Choose each source's image, sort `points` by azimuth, and count those that are not NaN.

    Starts the `table`, ``(ROWS, sources)``: the angles, and each source's ORIGIN, its index before.
    """
    for row in range(len(table)):
        for k in range(len(points)):
            table[row, k] = k if row == ORIGIN else math.nan
    count = 0
    for k in range(len(points)):
        if math.isnan(points[k, 0]):
            break
        table[AZIMUTH, k], table[ELEVATION, k] = to_degrees(
            symmetry, preferred(symmetry, points[k])
        )
        count += 1
        for j in range(k, 0, -1):
            rise = table[AZIMUTH, j] - table[AZIMUTH, j - 1]
            if rise > 0.0 or (rise == 0.0 and table[ELEVATION, j] >= table[ELEVATION, j - 1]):
                break
            for row in range(len(table)):
                table[row, j], table[row, j - 1] = table[row, j - 1], table[row, j]
            for c in range(points.shape[1]):
                points[j, c], points[j - 1, c] = points[j - 1, c], points[j, c]
    return count


@kernel
def write_errors(
    symmetry: Symmetry, region: Region, sources: LaneArray, variances: Floats, table: Floats
) -> None:
    """Standard errors in degrees, from the `variances` along each tangent of lane 0.

    Towards a line's end or a flat array's plane, an angle's linearised error grows without limit,
    while the true one stops near the root of twice the error in its cosine.
    """
    n = symmetry.normal
    for k in range(len(sources)):
        table[AZIMUTH_STD, k] = table[ELEVATION_STD, k] = 0.0
        for axis in range(region.angles):
            deviation = math.sqrt(variances[k * region.angles + axis])
            x, y, z = tangent(region.kind, vector(sources[k]), axis)
            hidden = lane(
                sources[k, 0] if region.kind == LINE else x * n[0] + y * n[1] + z * n[2], 0
            )
            visible = max(1.0 - hidden * hidden, 1e-16)
            if region.kind != LINE:
                deviation *= math.sqrt(visible)
            deviation = math.degrees(
                min(deviation / math.sqrt(visible), math.sqrt(2.0 * deviation))
            )
            if axis == 1 or symmetry.azimuth_deg[0] == symmetry.azimuth_deg[1]:
                table[ELEVATION_STD, k] = deviation
            elif region.kind == SPHERE:
                table[AZIMUTH_STD, k] = deviation / math.cos(math.radians(table[ELEVATION, k]))
            else:
                table[AZIMUTH_STD, k] = deviation


@kernel
def any_unresolved(region: Region, sources: LaneArray, variances: Floats) -> bool:
    """Whether two sources of lane 0 share a beam and no angle parts them by twice its error."""
    for k in range(len(sources)):
        for j in range(k):
            first, second = vector(sources[j]), vector(sources[k])
            squared = lane(squared_distance(region, first, second), 0)
            apart = squared > (2.0 * region.beam) ** 2
            for axis in range(region.angles):
                along = squared
                if region.angles == 2:
                    along = lane(displacement(region, sources[j], sources[k], axis), 0) ** 2
                error = variances[k * region.angles + axis] + variances[j * region.angles + axis]
                apart |= along > _RESOLVED**2 * error
            if not apart or squared < (_MERGED * region.beam) ** 2:
                return True
    return False
