"""The method table. A new method is one file and one row here, and its name in `names`."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crossbearing.classical import subspace
from crossbearing.estimation.devices import on_host
from crossbearing.inference.block import infer
from crossbearing.inference.explanation import DETERMINISTIC, ROBUST, STOCHASTIC
from crossbearing.inference.fit import Fit, merge
from crossbearing.inference.problem import Data, Problem
from crossbearing.inference.statistics import Statistics
from crossbearing.inference.status import TOO_MANY
from crossbearing.models import paper, spectral
from crossbearing.models.constellation.fitting import run_constellation
from crossbearing.models.incoherent.spread import run_spread
from crossbearing.models.incoherent.uncorrelated import run_uncorrelated


class Method(NamedTuple):
    run: Callable[[Problem, Statistics, Data, Any], Fit]
    options: tuple[str, ...] = ()  # those that only some methods take
    needs_snapshots: bool = False
    effort: float = 1.0  # rough time beside the default's
    counts: bool = False  # `run` takes None for the count, and finds it


_SAMPLING, _AVERAGING = ("search", "history"), ("forward_backward", "subarray")


def _likelihood(which: int) -> Method:
    return Method(lambda problem, found, _, count: infer(problem, found, count, which), counts=True)


TABLE = {
    "robust": _likelihood(ROBUST),
    "sml": _likelihood(STOCHASTIC),
    "dml": _likelihood(DETERMINISTIC),
    "ce-ml": Method(paper.run_ce_ml, _SAMPLING, needs_snapshots=True, effort=40),
    "ce-ppml": Method(paper.run_ce_ppml, _SAMPLING, effort=40),
    "iqml": Method(paper.run_iqml, ("search",)),
    "music": Method(partial(spectral.run_spectrum, subspace.music_form), _AVERAGING),
    "root-music": Method(partial(spectral.run_solver, subspace.root_music), _AVERAGING),
    "esprit": Method(partial(spectral.run_solver, subspace.esprit), _AVERAGING),
    "bartlett": Method(partial(spectral.run_spectrum, subspace.bartlett_form), _AVERAGING),
    "capon": Method(partial(spectral.run_spectrum, subspace.capon_form), _AVERAGING),
}

# The options of these names put a likelihood of their own in place of the default method's.
WITH_SIGNAL_MODELS = TABLE | {
    "constellation": Method(run_constellation, needs_snapshots=True, effort=200, counts=True),
    "spread": Method(run_spread, effort=200, counts=True),
    "uncorrelated": Method(run_uncorrelated, effort=400, counts=True),
}


def fit_blocks(problem: Problem, statistics: Statistics, data: Data) -> Fit:
    """Run the problem's method, on as many sources as the default counts if they are not given."""
    method = WITH_SIGNAL_MODELS[problem.method]
    if problem.sources is not None or method.counts:
        return method.run(problem, statistics, data, problem.sources)
    counted = infer(problem, statistics, None)
    counts = counted.blocks["count"]
    parts = [(np.arange(len(counts)), counted)]
    data = None if data is None else on_host(data)  # a GPU cannot pick rows
    for count in np.unique(counts[counts > 0]).tolist():
        rows = np.flatnonzero(counts == count)
        chosen = None if data is None else data[rows]
        fit = method.run(problem, statistics.take(rows), chosen, count)
        for own, doubts in (fit.blocks, counted.blocks), (fit.sources, counted.sources[:, :count]):
            own["status"] = np.where(doubts[rows]["status"] == TOO_MANY, TOO_MANY, own["status"])
        parts.append((rows, fit))
    return merge(parts, len(counts))
