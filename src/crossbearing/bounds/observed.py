"""Variances from the curvature of any likelihood. A kernel."""

from crossbearing.bounds.information import invert_diagonal
from crossbearing.compiled.intrinsics import lane
from crossbearing.compiled.jit import kernel
from crossbearing.compiled.lanes import LaneArray
from crossbearing.compiled.scratch import Scratch, real_lanes, reals
from crossbearing.dtypes import Floats
from crossbearing.likelihoods.protocol import Model, derivatives
from crossbearing.manifold.region import Region


@kernel
def variances_at(
    model: Model,
    region: Region,
    candidates: LaneArray,
    variances: Floats,
    scratch: Scratch,
) -> None:
    """The variance of each parameter of lane 0; infinite where the likelihood is level."""
    count = len(variances)
    rows, scratch = real_lanes(scratch, (count + 1, count))
    information, scratch = reals(scratch, (count, count))
    derivatives(model, region, candidates, rows[count], rows[:count], scratch)
    for p in range(count):
        for q in range(p + 1):
            information[p, q] = lane(rows[p, q], 0)
    invert_diagonal(region, information, variances, scratch)
