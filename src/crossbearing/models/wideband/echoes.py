"""Which fitted directions are sources, and which are the room."""

import numpy as np

from crossbearing.arrays.search_space import SearchSpace
from crossbearing.dtypes import Floats, Truths
from crossbearing.likelihoods.wideband import Evidence
from crossbearing.models.wideband.fitting import BRISK, THOROUGH, Found, find

_STACKED_DEG = 20.0  # in azimuth: the floor's and the ceiling's echoes come from this near
_ADJOINING = 1.2  # beams: a source that a room has blurred is fitted as two this near
_DISCOUNT = 0.3  # on the gain of what may be only a stronger source's echo
_CAUTION = 2.0  # as in `Evidence`, for the strongest source, which is nothing's echo
_RIVAL = 0.3  # of the strongest source's gain: a direction that promises so much is one of a crowd
_CROWD = 10  # sources at most


def locate(evidence: Evidence, space: SearchSpace, sources: int, seed: int) -> Found:
    """The best `sources` directions; one above or below a stronger one yields to a fair rival."""
    if space.region.angles == 1:
        return find(evidence, space, sources, BRISK, seed)
    found = find(evidence, space, sources, THOROUGH, seed)
    if not _outshone(found, _stacked(found)).any():
        return found
    more = find(evidence, space, sources + 1, BRISK, seed)
    suspect = _outshone(more, _stacked(more))
    least = np.argmin(np.where(suspect, _DISCOUNT, 1.0) * more.gains)
    return more.only(np.arange(sources + 1) != least) if suspect[least] else found


def significance(evidence: Evidence, space: SearchSpace, found: Found, strictness: float) -> Floats:
    """Each source's gain, over what noise, reverberation and the others' echoes would give it."""
    distance = np.linalg.norm(found.points[:, None] - found.points, axis=-1)
    suspect = _outshone(found, _stacked(found) | (distance < _ADJOINING * space.region.beam))
    lesser = strictness * _needed(evidence, found)
    needed = np.where(found.gains == found.gains.max(), _CAUTION * found.idle, lesser)
    return np.where(suspect, _DISCOUNT, 1.0) * found.gains / (evidence.chance + needed)


def prospect(evidence: Evidence, found: Found) -> int:
    """As in `Solution`. Many equal sources pass for a room until nearly all are fitted."""
    if found.prospect < evidence.foresight * (evidence.chance + _needed(evidence, found)):
        return 0
    rivals = found.prospect > evidence.chance + _RIVAL * found.gains.max()
    return 2 if rivals and len(found.points) < _CROWD else 1


def _needed(evidence: Evidence, found: Found) -> float:
    """The gain that the room and the strongest source's echoes may give to another direction."""
    return evidence.caution * found.idle + evidence.echo * found.gains.max()


def _stacked(found: Found) -> Truths:
    azimuth, elevation = found.sources["azimuth_deg"], found.sources["elevation_deg"]
    apart = abs((azimuth[:, None] - azimuth + 180) % 360 - 180)
    return apart < np.minimum(abs(elevation[:, None] - elevation), _STACKED_DEG)


def _outshone(found: Found, neighbours: Truths) -> Truths:
    return np.count_nonzero(neighbours & (found.gains[:, None] < found.gains), axis=1) > 0
