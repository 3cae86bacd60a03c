"""Which fitted directions are sources, and which are the room."""

import math

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.chart import Chart
from crossbearing.estimation.wideband.fitting import BRISK, NOTHING, THOROUGH, Found, find
from crossbearing.likelihoods.wideband import Evidence

MOST_SOURCES = 16

_STACKED_DEG = 20.0  # in azimuth: the floor's and the ceiling's echoes come from this near
_ADJOINING = 1.2  # beams: a source that a room has blurred is fitted as two this near
_SMEARED = 0.3  # beams: a sub-band's width alone can split a source this far
_DISCOUNT = 0.3  # on the gain of what may be only a stronger source's echo
_CAUTION = 2.0  # as in `Evidence`, for the strongest source, which is nothing's echo
_LOUDEST_ECHO = 20.0  # times what an arbitrary direction gains, which is little without a room
_FAINTEST = 0.04  # of the strongest source's gain: less may be the model's own error

# Many equal sources pass for a room until nearly all are fitted, so counting goes on regardless.
_CROWD = 10  # sources at most
_RIVAL = 0.3  # of the strongest source's gain: what a direction left out must promise
_DECISIVE = 2.0  # times the usual evidence, which such a late count needs


def locate(evidence: Evidence, chart: Chart, sources: int, seed: int) -> Found:
    """The best `sources` directions; one above or below a stronger one yields to a fair rival."""
    if chart.region.angles == 1:
        return find(evidence, chart, sources, BRISK, seed)
    found = find(evidence, chart, sources, THOROUGH, seed)
    if not _outshone(found, _stacked(found)).any():
        return found
    more = find(evidence, chart, sources + 1, BRISK, seed)
    suspect = _outshone(more, _stacked(more))
    least = np.argmin(np.where(suspect, _DISCOUNT, 1.0) * more.gains)
    return more.only(np.arange(sources + 1) != least) if suspect[least] else found


def count(evidence: Evidence, chart: Chart, seed: int) -> Found:
    """Fit ever more directions, until none looks promising, or two in a row bring no source."""
    best = NOTHING
    for fitted in range(1, MOST_SOURCES + 1 if evidence.chance < math.inf else 0):
        found = find(evidence, chart, fitted, BRISK, seed)
        overdue = fitted > len(best.points) + 2
        clear = found.only(stands_out(evidence, chart, found, _DECISIVE if overdue else 1.0))
        if len(clear.points) > (fitted - 2 if overdue else len(best.points)):
            best = clear
        if found.prospect < evidence.foresight * (evidence.chance + _needed(evidence, found)):
            break
        crowded = fitted < _CROWD and found.prospect > evidence.chance + _RIVAL * found.gains.max()
        if fitted > len(best.points) + 1 and not crowded:
            break
    return best


def stands_out(
    evidence: Evidence, chart: Chart, found: Found, strictness: float = 1.0
) -> NDArray[np.bool_]:
    """Which sources gain more than noise, reverberation and the others' echoes would."""
    distance = np.linalg.norm(found.points[:, None] - found.points, axis=-1)
    suspect = _outshone(found, _stacked(found) | (distance < _ADJOINING * chart.region.beam))
    lesser = strictness * _needed(evidence, found)
    needed = np.where(found.gains == found.gains.max(), _CAUTION * found.idle, lesser)
    clear = np.where(suspect, _DISCOUNT, 1.0) * found.gains > evidence.chance + needed
    return clear & ~_outshone(found, distance < _SMEARED * chart.region.beam)


def _needed(evidence: Evidence, found: Found) -> float:
    """The gain that the room and the strongest source's echoes may give to another direction."""
    strongest = found.gains.max()
    echo = min(evidence.echo * strongest, _LOUDEST_ECHO * found.idle + _FAINTEST * strongest)
    return evidence.caution * found.idle + echo


def _stacked(found: Found) -> NDArray[np.bool_]:
    azimuth, elevation = found.sources["azimuth_deg"], found.sources["elevation_deg"]
    apart = abs((azimuth[:, None] - azimuth + 180) % 360 - 180)
    return apart < np.minimum(abs(elevation[:, None] - elevation), _STACKED_DEG)


def _outshone(found: Found, neighbours: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.count_nonzero(neighbours & (found.gains[:, None] < found.gains), axis=1) > 0
