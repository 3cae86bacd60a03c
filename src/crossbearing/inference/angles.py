"""From search coordinates to the angles and standard errors that users see. Kernels."""

import math

from crossbearing.arrays.aliases import Symmetry, preferred, to_degrees
from crossbearing.compiled.intrinsics import lane
from crossbearing.compiled.jit import kernel
from crossbearing.compiled.lanes import LaneArray
from crossbearing.dtypes import Floats
from crossbearing.inference import status
from crossbearing.inference.fit import Record, Records
from crossbearing.manifold.region import (
    LINE,
    SPHERE,
    Region,
    displacement,
    freedom,
    natural_step,
    squared_distance,
    tangent,
    vector,
)

_INTERVAL = 1.96  # standard errors
_RESOLVED = 2.0  # standard errors between two sources
_MERGED = 1e-3  # beams between two sources


@kernel
def clear(source: Record) -> None:
    """Make a record that of no source."""
    source.azimuth_deg = source.elevation_deg = source.power = source.range = source.range_std = (
        math.nan
    )
    source.azimuth_std_deg = source.elevation_std_deg = math.nan
    source.status, source.origin = status.ABSENT, 0


@kernel
def arrange(symmetry: Symmetry, points: Floats, sources: Records) -> None:
    """Choose each source's image, sort `points` by azimuth, and start their records."""
    for k in range(len(points)):
        azimuth, elevation = to_degrees(symmetry, preferred(symmetry, points[k]))
        place = k
        while place > 0:
            before, moved = sources[place - 1], sources[place]
            rise = azimuth - before.azimuth_deg
            if rise > 0.0 or (rise == 0.0 and elevation >= before.elevation_deg):
                break
            moved.azimuth_deg, moved.elevation_deg = before.azimuth_deg, before.elevation_deg
            moved.origin = before.origin
            for c in range(points.shape[1]):
                points[place, c], points[place - 1, c] = points[place - 1, c], points[place, c]
            place -= 1
        source = sources[place]
        source.azimuth_deg, source.elevation_deg, source.origin = azimuth, elevation, k
        sources[k].status = status.OK


@kernel
def write_errors(
    symmetry: Symmetry,
    region: Region,
    points: LaneArray,
    variances: Floats,
    sources: Records,
) -> None:
    """Standard errors in degrees, from the `variances` along each tangent of lane 0.

    Towards a line's end or a flat array's plane, an angle's linearised error grows without limit,
    and its interval is lopsided. There the error is taken from the longer side of the 95% interval
    of its cosine.
    """
    n = symmetry.normal
    for k in range(len(points)):
        source = sources[k]
        source.azimuth_std_deg = source.elevation_std_deg = 0.0
        for axis in range(region.angles):
            deviation = math.sqrt(variances[k * freedom(region) + axis])
            x, y, z = tangent(region.kind, vector(points[k]), axis)
            hidden = lane(
                points[k, 0] if region.kind == LINE else x * n[0] + y * n[1] + z * n[2], 0
            )
            visible = max(1.0 - hidden * hidden, 1e-16)
            if region.kind != LINE:
                deviation *= math.sqrt(visible)
            if visible > 0.75 or not deviation < math.inf:
                deviation = min(deviation / math.sqrt(visible), math.sqrt(2.0 * deviation))
            else:
                cosine, reach = math.sqrt(1.0 - visible), _INTERVAL * deviation
                nearer, angle = math.acos(min(cosine + reach, 1.0)), math.acos(cosine)
                nearer -= math.sqrt(2.0 * max(cosine + reach - 1.0, 0.0))  # into the mirror image
                farther = math.acos(max(cosine - reach, -1.0))
                deviation = max(angle - nearer, farther - angle) / _INTERVAL
            deviation = math.degrees(deviation)
            if axis == 1 or symmetry.azimuth_deg[0] == symmetry.azimuth_deg[1]:
                source.elevation_std_deg = deviation
            elif region.kind == SPHERE:
                source.azimuth_std_deg = deviation / math.cos(math.radians(source.elevation_deg))
            else:
                source.azimuth_std_deg = deviation
        if len(region.extra) > 0:  # the interval of the nearness is lopsided in the range too
            nearness, low, high = lane(points[k, 3], 0), region.extra[0, 0], region.extra[0, 1]
            reach = _INTERVAL * math.sqrt(variances[(k + 1) * freedom(region) - 1])
            source.range = 1.0 / nearness
            farther, nearer = 1.0 / max(nearness - reach, low), 1.0 / min(nearness + reach, high)
            longer = max(farther - source.range, source.range - nearer)
            source.range_std = longer / _INTERVAL if nearness > 0.0 else math.inf


@kernel
def mark_unresolved(region: Region, points: LaneArray, variances: Floats, sources: Records) -> None:
    """Mark each pair of lane 0 that shares a beam, if no angle parts it by twice its error."""
    each = freedom(region)
    for k in range(len(points)):
        for j in range(k):
            first, second = vector(points[j]), vector(points[k])
            squared = lane(squared_distance(region, first, second), 0)
            apart, whole = squared > (2.0 * region.beam) ** 2, 0.0
            for axis in range(each):
                along = squared
                if region.angles == 2 or axis > 0:
                    along = lane(displacement(region, points[j], points[k], axis), 0) ** 2
                error = variances[k * each + axis] + variances[j * each + axis]
                apart |= not along <= _RESOLVED**2 * error
                whole += along / natural_step(region, axis) ** 2
            if not apart or whole < _MERGED**2:
                for source in sources[k], sources[j]:
                    source.status = max(source.status, status.UNRESOLVED)
