"""Equation (7) on a uniform line: real symbols that reach the first sensor with unit gain."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.compiled.elementary import cis
from crossbearing.compiled.intrinsics import splat
from crossbearing.compiled.jit import implements
from crossbearing.compiled.lanes import LaneArray, Lanes
from crossbearing.compiled.linalg import inner
from crossbearing.compiled.scratch import Scratch, complex_lanes
from crossbearing.likelihoods import protocol


class KnownGain(NamedTuple):
    """Table I. A source's coordinates are sin θ, then its symbols. The cost is ‖Y - A X‖²."""

    data: NDArray[np.complex128]  # (sensors, snapshots)
    energy: float  # ‖Y‖²
    spacing: float  # wavelengths


@implements(protocol.score, KnownGain)
def _score(model: KnownGain, candidates: LaneArray, scratch: Scratch) -> Lanes:
    """‖Y‖² - 2 Σₖₙ xₖₙ Re(aₖᴴ yₙ) + Σₖᵢ Re(aₖᴴ aᵢ) Σₙ xₖₙ xᵢₙ."""
    sensors, snapshots = model.data.shape
    steering, scratch = complex_lanes(scratch, (len(candidates), sensors))
    total = splat(model.energy)
    for k in range(len(candidates)):
        phasor, ratio = splat(1.0 + 0j), cis(model.spacing * candidates[k, 0])
        for m in range(sensors):
            steering[k, m] = phasor
            phasor *= ratio
        for n in range(snapshots):
            in_phase = quadrature = splat(0.0)
            for m in range(sensors):
                in_phase += steering[k, m].real * model.data[m, n].real
                quadrature += steering[k, m].imag * model.data[m, n].imag
            total -= 2.0 * candidates[k, 1 + n] * (in_phase + quadrature)
        for i in range(k + 1):
            agreement = splat(0.0)
            for n in range(snapshots):
                agreement += candidates[k, 1 + n] * candidates[i, 1 + n]
            total += agreement * (
                2.0 * inner(steering[k], steering[i]).real if i < k else splat(1.0 * sensors)
            )
    return total
