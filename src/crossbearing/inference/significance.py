"""How large a gain in likelihood must be before noise is an unlikely cause of it."""

import functools
import math
from typing import NamedTuple

from scipy.special import chdtri

from crossbearing.arrays.search_space import SearchSpace

FALSE_ALARM = 0.004  # the chance that noise passes for one more source, unless the user gives it
_REFINEMENTS = 6  # the tries hardly depend on the gain, so each gives about one more digit


class Thresholds(NamedTuple):
    """In nats, for a fit of some number of sources."""

    all_sources: float  # over no source
    last_source: float  # over one source fewer


@functools.lru_cache(maxsize=1024)
def thresholds(
    space: SearchSpace, snapshots: float, sources: int, false_alarm: float
) -> Thresholds:
    """Twice a gain at fixed directions is χ² in the parameters added; a search gives more tries.

    The tries are the expected upcrossings of such a field (Rice). With few snapshots the noise
    power is itself uncertain, which Bartlett's factor allows for. Beyond one source for each
    snapshot the evidence for a count allows for that, so the last source is spared the factor.
    """
    if sources == 0:
        return Thresholds(0.0, 0.0)
    angles, rank = space.region.angles + space.varies_in_range, min(sources, snapshots)
    plain = snapshots * (space.sensors - rank)
    inflation = plain / max(plain - rank * (sources - rank) - angles * sources / 2, 0.25)

    def level(freedom: float, searched: int) -> float:
        gain = freedom
        for _ in range(_REFINEMENTS):
            tries = 1 + space.cells * (gain / searched / math.pi) ** (angles / 2)
            log_tries = max(searched * math.log(tries) - math.lgamma(searched + 1), 0.0)
            gain = float(chdtri(freedom, false_alarm * math.exp(-min(log_tries, 680.0)))) / 2
        return gain

    last = level(1 + 2 * min(sources - 1, snapshots), 1) * (inflation if rank == sources else 1)
    return Thresholds(inflation * level(rank * (2 * sources - rank), sources), last)
