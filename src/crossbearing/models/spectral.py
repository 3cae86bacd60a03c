"""MUSIC, root-MUSIC, ESPRIT, Bartlett and Capon under the same call and result."""

import functools
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.aliases import PHASE_TOLERANCE
from crossbearing.arrays.any_space import SAME_RESPONSE, directions
from crossbearing.arrays.coarray import CoArray, redundant_coarray
from crossbearing.arrays.grid import Grid
from crossbearing.arrays.interpolation import mismatch
from crossbearing.arrays.search_space import SearchSpace
from crossbearing.classical import subspace
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.scratch import Scratch, reals
from crossbearing.dtypes import Complexes, Floats, Integers
from crossbearing.errors import InputError, whole_number
from crossbearing.inference import status
from crossbearing.inference.block import infer_at
from crossbearing.inference.fit import Fit
from crossbearing.inference.problem import Data, Problem
from crossbearing.inference.statistics import Statistics
from crossbearing.likelihoods.point_sources import PointSources, beamform
from crossbearing.likelihoods.projection import observe_white
from crossbearing.manifold.plane_wave import PlaneWave
from crossbearing.manifold.region import Region
from crossbearing.manifold.response import Response
from crossbearing.models.lines import as_points, in_order, refuse_sector, uniform_line
from crossbearing.search.peaks import highest_peaks

_MOST_ALIASES = 3
_SHARPNESS = 1e4  # in place of the snapshot count: how closely a peak is located


def run_solver(
    solver: Callable[[Complexes, int], Floats],
    problem: Problem,
    statistics: Statistics,
    _: Data,
    sources: int,
) -> Fit:
    """A method that solves for the phase steps along a uniform line."""
    refuse_sector(problem.space, problem.method)
    order, spacing = uniform_line(problem.space, problem.method)
    covariance = _averaged_line(problem, in_order(statistics.covariance, order), sources)
    return infer_at(problem, statistics, as_points(solver(covariance, sources) / spacing))


def run_spectrum(
    form: Callable[[Complexes, int], Complexes],
    problem: Problem,
    statistics: Statistics,
    _: Data,
    sources: int,
) -> Fit:
    """A method that takes the highest peaks of aᴴ C a. There may be fewer than `sources`."""
    space, covariance, response = problem.space, statistics.covariance, problem.space.response
    if problem.subarray is not None:
        order, _spacing = uniform_line(space, "subarray")
        covariance = _averaged_line(problem, in_order(covariance, order), sources)
        response = PlaneWave(response.positions[order[: problem.subarray]], response.evenly_spaced)
    elif problem.forward_backward:
        covariance = subspace.forward_backward(covariance, _opposites(space))
    forms = np.ascontiguousarray(form(covariance, sources))
    points, steps = np.full((len(forms), sources, 3), np.nan), np.zeros(len(forms), np.int64)
    weights = np.ones(forms.shape[-1])
    shared = redundant_coarray(response.positions) if space.is_plane else space.coarray
    _peaks(len(forms), response, space.region, space.grid, shared, forms, weights, points, steps)
    return infer_at(problem, statistics, points, steps)


def list_hidden_aliases(space: SearchSpace, fit: Fit) -> None:
    """Make ambiguous each source whose response a table repeats in another direction.

    The search takes such directions for one, since they have one cost. They are the peaks of the
    beam that is steered to the source.
    """
    found = np.nonzero(fit.sources["status"] != status.ABSENT)
    points = fit.points[found][:, :3]
    own = space.response.at(points)
    forms = own[:, :, None] * own.conj()[:, None] + 1e-6 * np.eye(space.sensors)
    peaks, steps = np.full((len(own), _MOST_ALIASES + 1, 3), np.nan), np.zeros(len(own), np.int64)
    _peaks(
        len(own),
        space.response,
        space.region,
        space.grid,
        space.coarray,
        forms,
        np.ones(space.sensors),
        peaks,
        steps,
    )
    same = mismatch(own[:, None], space.response.at(np.nan_to_num(peaks))) < SAME_RESPONSE
    same &= np.linalg.norm(peaks - points[:, None], axis=-1) > space.region.beam / 2
    if not same.any():
        return
    x, y, z = np.moveaxis(directions(space.symmetry, np.nan_to_num(peaks, nan=1.0)), -1, 0)
    angles = np.degrees(np.stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))], -1))
    listed = np.full((*fit.sources.shape, _MOST_ALIASES + 1, 2), np.nan)
    listed[found] = np.where(same[..., None], angles, np.nan)
    known = fit.extras.get("ambiguities_deg", listed[:, :, :0])
    fit.extras["ambiguities_deg"] = np.concatenate([listed, known], axis=2)
    fit.sources["status"][found] = np.maximum(
        fit.sources["status"][found], same.any(axis=1) * status.AMBIGUOUS
    )
    fit.blocks["status"] = np.maximum(fit.blocks["status"], fit.sources["status"].max(axis=1))


def _averaged_line(problem: Problem, covariance: Complexes, sources: int) -> Complexes:
    if problem.subarray is not None:
        length = whole_number("subarray", problem.subarray, sources + 1, covariance.shape[-1])
        covariance = subspace.smoothed(covariance, length)
    if problem.forward_backward:
        covariance = subspace.forward_backward(covariance, np.arange(covariance.shape[-1])[::-1])
    return covariance


@functools.lru_cache(maxsize=32)
def _opposites(space: SearchSpace) -> NDArray[np.intp]:
    """For each sensor, the one across the array's centre from it."""
    if not space.is_plane:
        raise InputError("forward-backward averaging needs isotropic sensors; leave it out")
    positions = space.response.positions
    along = np.argsort(positions @ [1, math.e, math.pi**2])
    opposite = along[::-1][np.argsort(along)]
    if abs(positions + positions[opposite]).max() > PHASE_TOLERANCE:
        raise InputError(
            "forward-backward averaging needs an array that is symmetric about its centre; "
            "the default method handles coherent sources on any geometry"
        )
    return opposite


@PerBlock
def _peaks(
    block: int,
    scratch: Scratch,
    response: Response,
    region: Region,
    grid: Grid,
    shared: CoArray,
    forms: Complexes,
    weights: Floats,
    points: Floats,
    steps: Integers,
) -> None:
    """For one source, (9) falls as aᴴ C a rises, so its valleys are the spectrum's peaks."""
    seen = observe_white(response, forms[block], weights, _SHARPNESS, scratch)
    if seen.power > 0.0:
        beam, scratch = reals(scratch, (2, grid.towards.shape[1]))
        beamform(seen, grid, shared, beam, scratch)
        steps[block] = highest_peaks(
            PointSources(seen, False, beam), region, grid, points[block], scratch
        )
