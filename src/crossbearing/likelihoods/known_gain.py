"""Equation (7) on a uniform line: real symbols that reach the first sensor with unit gain."""

from typing import NamedTuple

from crossbearing.compiled.elementary import cis
from crossbearing.compiled.intrinsics import conj, splat
from crossbearing.compiled.jit import implements
from crossbearing.compiled.lanes import LaneArray, Lanes
from crossbearing.compiled.linalg import inner, two_products
from crossbearing.compiled.scratch import Scratch, complex_lanes
from crossbearing.dtypes import Complexes
from crossbearing.likelihoods import protocol


class KnownGain(NamedTuple):
    """Table I. A source's coordinates are sin θ, then its symbols. The cost is ‖Y - A X‖²."""

    data: Complexes  # (sensors, snapshots)
    energy: float  # ‖Y‖²
    spacing: float  # wavelengths


@implements(protocol.cost_of, KnownGain)
def _cost(model: KnownGain, candidates: LaneArray, scratch: Scratch) -> Lanes:
    """‖Y‖² - 2 Σₖ Re(aₖᴴ Y xₖ) + Σₖᵢ Re(aₖᴴ aᵢ) xₖᵀ xᵢ, where xₖ are source k's symbols."""
    sensors, snapshots = model.data.shape
    steering, scratch = complex_lanes(scratch, (len(candidates), sensors))
    total = splat(model.energy + len(candidates) * sensors * snapshots)  # with the terms i = k
    for k in range(len(candidates)):
        symbols = candidates[k][1:]
        phasor, ratio = splat(1.0 + 0j), cis(model.spacing * candidates[k, 0])
        match = splat(0.0)
        for m in range(0, sensors, 2):
            first, second = two_products(model.data, m, min(m + 1, sensors - 1), symbols)
            steering[k, m] = phasor
            match += (conj(phasor) * first).real
            if m + 1 < sensors:
                steering[k, m + 1] = phasor * ratio
                match += (conj(phasor * ratio) * second).real
            phasor *= ratio * ratio
        total -= 2.0 * match
        for i in range(k):
            agreement = splat(0.0)
            for n in range(snapshots):
                agreement += symbols[n] * candidates[i, 1 + n]
            total += 2.0 * agreement * inner(steering[k], steering[i]).real
    return total
