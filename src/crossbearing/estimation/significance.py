"""How large a gain in likelihood must be before noise is an unlikely cause of it."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from crossbearing.arrays.chart import Chart

FALSE_ALARM = 0.004  # the chance that noise passes for one more source, unless the user gives it


class Thresholds(NamedTuple):
    """In nats, for a fit of some number of sources."""

    all_sources: float  # over no source
    last_source: float  # over one source fewer


@functools.lru_cache(maxsize=1024)
def thresholds(chart: Chart, snapshots: float, sources: int, false_alarm: float) -> Thresholds:
    """Twice a gain at fixed directions is χ² in the parameters added; a search gives more tries.

    The tries are the expected upcrossings of such a field (Rice). With few snapshots the noise
    power is itself uncertain, which Bartlett's factor allows for. Beyond one source for each
    snapshot the evidence for a count allows for that, so the last source is spared the factor.
    """
    if sources == 0:
        return Thresholds(0.0, 0.0)
    angles, rank = chart.region.angles, min(sources, snapshots)
    plain = snapshots * (chart.sensors - rank)
    inflation = plain / max(plain - rank * (sources - rank) - angles * sources / 2, 0.25)

    def level(freedom: float, searched: int) -> float:
        def log_chance(gain: float) -> float:
            tries = 1 + chart.cells * (gain / searched / math.pi) ** (angles / 2)
            return _log_tail(freedom, gain) + searched * math.log(tries) - math.lgamma(searched + 1)

        return _crossing(log_chance, freedom, false_alarm)

    last = level(1 + 2 * min(sources - 1, snapshots), 1) * (inflation if rank == sources else 1)
    return Thresholds(inflation * level(rank * (2 * sources - rank), sources), last)


def _log_tail(freedom: float, gain: float) -> float:
    """log P(χ² > 2 gain), by the first term of its continued fraction: good in the far tail."""
    half = freedom / 2
    return half * math.log(gain) - gain - math.lgamma(half) - math.log(gain + 1 - half)


def _crossing(log_chance: Callable[[float], float], freedom: float, chance: float) -> float:
    low, high = freedom / 2 + 1, 4 * freedom + 2000
    while high - low > 1e-3:
        middle = (low + high) / 2
        low, high = (middle, high) if log_chance(middle) > math.log(chance) else (low, middle)
    return high
