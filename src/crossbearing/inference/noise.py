"""Factor analysis: the noise covariance (M2) and the rank of the signal, found together. Kernels.

Nothing here depends on the array's response, so its errors cannot hide a weak source.
"""

import math
from typing import NamedTuple

from crossbearing.compiled.jit import kernel
from crossbearing.compiled.linalg import cholesky, congruence, solve, squared
from crossbearing.compiled.scratch import Scratch, complexes, reals
from crossbearing.dtypes import Complexes, Floats
from crossbearing.inference.priors import NOISE_SPREAD, TYPICAL_ERROR, Priors
from crossbearing.inference.problem import NOMINAL_SNAPSHOTS
from crossbearing.inference.whitening import (
    LOADING,
    Whitened,
    eigenvalue_threshold,
    likeliest_rank,
    recompose,
    trailing_sum,
    whiten,
)

_UNCORRELATED = -1  # in place of the index of a coherence
_TAIL = 4.0  # degrees of freedom of Student's t, which lets one sensor be far louder than the rest
_UNEQUAL_ODDS = 2.0  # nats against unequal powers, so that equal ones are seldom weighted by chance
_SETTLED = 1.0  # nats still to gain
_MOST_STEPS = 16  # a power can fall fivefold in each, so these span over 100 dB
_FEWEST_SPARE = 3  # dimensions beyond the rank; in fewer, some coherence would fit any covariance
_FEWEST_SNAPSHOTS = 3  # beyond the rank, to learn anything about the noise


class Noise(NamedTuple):
    """The model of the noise that a block chose."""

    rank: int
    mixed: bool  # whether it is correlated, so that `Whitened.mixing` is in use
    snapshots: float  # as many as its errors leave, (M4)
    typical: float  # the geometric mean of its eigenvalues, whose mean is 1
    inequality: float  # the evidence that the sensors' own powers differ, in nats


@kernel
def fit_noise(
    sample: Complexes,
    live: Floats,
    sensors: int,
    snapshots: float,
    known_noise: float,
    priors: Priors,
    white: Whitened,
    scratch: Scratch,
) -> Noise:
    """Choose among equal, unequal and correlated noise, and leave `white` whitened for that.

    Each is fitted by Fisher scoring at a trial rank, and then judged at the rank that suits it. The
    trial rank rises from the highest that no noise could mimic to that of the best model so far.
    """
    size, kinds, given = len(live), len(priors.coherences), len(priors.noise_covariance) > 0
    rows, scratch = reals(scratch, (4, size + 1))  # each has ψ for every sensor, and then β
    powers, chosen, step, uncorrelated = rows[0], rows[1], rows[2], rows[3]
    promising, scratch = reals(scratch, kinds)
    best, best_kind, least = Noise(0, given, snapshots, 1.0, 0.0), _UNCORRELATED, math.inf
    sure, rank, moved, loud, equal_cost = 0, 0, False, False, 0.0
    kind, taken, unequal, shown, tied_cost = _UNCORRELATED, 0, False, False, 0.0
    while True:
        for m in range(size + 1 if taken == 0 else 0):
            powers[m] = uncorrelated[m] if unequal else 1.0 * (m < size)
        determinant, effective = _whiten_for(
            sample, live, snapshots, priors, kind, powers, white, scratch
        )
        own_rank, cost = likeliest_rank(
            white, sensors, snapshots, effective, known_noise, priors.false_alarm, sure
        )
        if least == math.inf:
            sure = rank = _sure_rank(white, sensors, snapshots, own_rank, priors.contrasts, scratch)
        learning = not given and snapshots - rank >= _FEWEST_SNAPSHOTS and sensors - rank > 1
        cost += snapshots * determinant
        cost += math.inf if kind != _UNCORRELATED and sensors - own_rank < _FEWEST_SPARE else 0.0
        if sensors - own_rank > 1 and _holds_an_axis(white, sensors, own_rank):
            cost += eigenvalue_threshold(sensors - own_rank, priors.false_alarm)
            loud |= least == math.inf
        if kind != _UNCORRELATED:  # it must also beat the one source that it could pass for
            cost += 0.5 * eigenvalue_threshold(sensors - rank, priors.false_alarm) + _UNEQUAL_ODDS

        gain = penalty = 0.0
        if learning and (unequal or kind != _UNCORRELATED):
            gain, penalty = _scoring_step(
                white, sensors, snapshots, rank, priors, kind, unequal, powers, step, scratch
            )
        equal_cost = cost if least == math.inf else equal_cost
        tied_cost = equal_cost if kind == _UNCORRELATED else tied_cost if unequal else cost
        shown = not cost + penalty >= least
        if shown:
            typical = math.exp(determinant / sensors)
            mixed = given or kind != _UNCORRELATED
            inequality = math.inf if unequal and loud else tied_cost - cost
            if (sensors - own_rank) * (sensors - own_rank) <= sensors and not loud:
                inequality = 0.0  # past Ledermann's bound, some powers would fit any covariance
            best = Noise(own_rank, mixed, effective, typical, inequality - penalty)
            best_kind, least = kind, min(cost + penalty, 1e300)
            for m in range(size + 1):
                chosen[m] = powers[m]
        if not learning:
            break
        if gain < _SETTLED and not unequal:
            unequal = True
            gain, penalty = _scoring_step(
                white, sensors, snapshots, rank, priors, kind, unequal, powers, step, scratch
            )
            gain += _SETTLED - penalty
        if gain >= _SETTLED and taken < _MOST_STEPS:
            _take_step(priors, kind, live, step, powers)
            taken += 1
            continue

        if kind == _UNCORRELATED:
            # The next rank starts from here. Otherwise it would take a loud sensor for a signal.
            moved = moved or taken > 0
            for m in range(size + 1):
                uncorrelated[m] = powers[m]
            _screen(white, sensors, snapshots, rank, priors.coherences, promising, scratch)
        kind, taken, unequal = kind + 1, 0, False
        while kind < kinds and promising[kind] == 0.0:
            kind += 1
        if kind == kinds:
            if rank >= best.rank:
                break
            kind, rank = _UNCORRELATED, rank + max((best.rank - rank) // 2, 1)
            unequal = moved
    if not shown:
        _whiten_for(sample, live, snapshots, priors, best_kind, chosen, white, scratch)
    return best


@kernel
def effective_snapshots(
    sample: Complexes, live: Floats, sensors: int, sources: int, white: Whitened, scratch: Scratch
) -> float:
    """The snapshots that would make noise as correlated as what lies beyond so many `sources`.

    In m dimensions, the squared correlations of white noise sum to (m² - m) / N. `white` is spoilt.
    """
    departure, scratch = complexes(scratch, sample.shape)
    for m in range(len(live)):
        white.noise_powers[m] = max(sample[m, m].real, LOADING)
    whiten(sample, live, departure[:0], white, scratch)
    _departure(white, sensors, sources, departure, scratch)
    scatter, spare = NOMINAL_SNAPSHOTS**-2, sensors - sources
    for m in range(len(live)):
        for n in range(m):
            scatter += 2.0 * squared(departure[m, n])
    return max((spare * (spare - 1) + 1.0 / NOMINAL_SNAPSHOTS) / scatter, sources + 1.0)


@kernel
def _whiten_for(
    sample: Complexes,
    live: Floats,
    snapshots: float,
    priors: Priors,
    kind: int,
    powers: Floats,
    white: Whitened,
    scratch: Scratch,
) -> tuple[float, float]:
    """Whiten for the noise (M2). Returns its log determinant, and the effective snapshots (M4)."""
    size, given = len(live), priors.noise_covariance
    rows = size if kind != _UNCORRELATED else len(given)
    noise, scratch = complexes(scratch, (rows, rows))
    for m in range(size):
        white.noise_powers[m] = powers[m]
        for n in range(m + 1 if rows > 0 else 0):
            if kind == _UNCORRELATED:
                noise[m, n] = given[m, n]
            else:
                noise[m, n] = powers[m] * (m == n) + powers[size] * priors.coherences[kind, m, n]
    determinant = whiten(sample, live, noise, white, scratch)
    inflation = sensors = 0.0
    for m in range(size if kind != _UNCORRELATED else 0):
        for n in range(size):
            inflation += live[m] * white.noise_powers[m] * squared(white.mixing[1, m, n])
        sensors += live[m]
    error = priors.array_error if priors.array_error >= 0.0 else TYPICAL_ERROR
    # Doubled once for the two sides of the covariance, and again for arrays worse than typical.
    distortion = 4.0 * error * error * max(inflation - sensors, 0.0) / max(sensors * sensors, 1.0)
    return determinant, max(snapshots / (1.0 + snapshots * distortion), min(snapshots, sensors))


@kernel
def _holds_an_axis(white: Whitened, sensors: int, rank: int) -> bool:
    """Whether the leading eigenvectors span one sensor by itself, as a loud sensor makes them do.

    Plane waves leave each sensor a share outside their span, here taken as a tenth of the mean.
    """
    least = 1.0
    for m in range(len(white.weights)):
        outside = 1.0
        for k in range(rank):
            outside -= squared(white.vectors[k, m])
        least = min(least, outside)
    return least < 0.1 * (sensors - rank) / sensors


@kernel
def _sure_rank(
    white: Whitened, sensors: int, snapshots: float, rank: int, contrasts: Floats, scratch: Scratch
) -> int:
    """The highest rank, up to that in equal noise, whose last eigenvalue no noise can mimic.

    It must exceed what the larger ones leave at any sensor, which bounds the noise there (Guttman),
    and its subspace must not hold a sensor's own axis, as it would for a loud sensor.
    """
    size, root = len(white.weights), 1.0 + math.sqrt(sensors / snapshots)
    rows, scratch = reals(scratch, (2, size))
    left, share = rows[0], rows[1]
    for m in range(size):
        left[m], share[m] = white.covariance[m, m].real, 1.0
    sure = 0
    for k in range(rank):
        spare = sensors - k - 1
        loudest = contrasts[k + 1] * trailing_sum(white, k + 1) / spare
        for m in range(size):
            loudest, weight = max(loudest, left[m] / share[m]), squared(white.vectors[k, m])
            left[m], share[m] = left[m] - white.values[k] * weight, share[m] - weight
        if _holds_an_axis(white, sensors, k + 1):
            break
        sure = k + 1 if white.values[k] > root * root * loudest else sure
    return sure


@kernel
def _departure(
    white: Whitened, sensors: int, rank: int, matrix: Complexes, scratch: Scratch
) -> None:
    """Z = P⊥ R P⊥ / σ² - P⊥: how far what lies beyond the rank is from white."""
    level = trailing_sum(white, rank) / (sensors - rank)
    levels, scratch = reals(scratch, rank)
    for k in range(rank):
        levels[k] = level
    recompose(white, 1.0, level, levels, matrix)
    scale = 1.0 / level
    for m in range(len(matrix)):
        for n in range(len(matrix)):
            matrix[m, n] = complex(scale * matrix[m, n].real, scale * matrix[m, n].imag)
        matrix[m, m] -= 1.0 * (white.weights[m] > 0.0)


@kernel
def _screen(
    white: Whitened,
    sensors: int,
    snapshots: float,
    rank: int,
    coherences: Floats,
    promising: Floats,
    scratch: Scratch,
) -> None:
    """Mark the coherences that could explain a third of the departure, by Rao's score test."""
    size, spare = len(white.weights), sensors - rank
    departure, scratch = complexes(scratch, (size, size))
    _departure(white, sensors, rank, departure, scratch)
    excess = -0.5 * spare * spare
    for m in range(size):
        for n in range(m):
            excess += snapshots * squared(departure[m, n])
    for kind in range(len(coherences)):
        score = information = 0.0
        for m in range(size):
            for n in range(m):
                entry = coherences[kind, m, n] * white.weights[m] * white.weights[n]
                score += entry * departure[m, n].real
                information += entry * entry
        gain = snapshots * score * score / information * (sensors * sensors) / (spare * spare)
        possible = score > 0.0 or coherences[kind, 0, 0] == 0.0  # only a leak has either sign
        promising[kind] = (
            possible and spare >= _FEWEST_SPARE and gain > max(excess / 3.0, spare + _UNEQUAL_ODDS)
        )


@kernel
def _scoring_step(
    white: Whitened,
    sensors: int,
    snapshots: float,
    rank: int,
    priors: Priors,
    kind: int,
    unequal: bool,
    powers: Floats,
    step: Floats,
    scratch: Scratch,
) -> tuple[float, float]:
    """Set the `step` in each ψ, relative to itself, and in β. Returns its gain, and a cost.

    With Π = Wᴴ P⊥ W, a term B of the noise has the score N tr(Wᴴ Z W B), and two have the
    information N tr(Π B Π B'). The cost is Laplace's approximation for the powers' differences.
    """
    size, mixed = len(white.weights), kind != _UNCORRELATED
    squares, scratch = complexes(scratch, (3, size, size))
    information, scratch = reals(scratch, (size + 1, size + 1))
    rows, scratch = reals(scratch, (3, size + 1))
    departure, projector, sandwich = squares[0], squares[1], squares[2]
    score, precision, deviation = rows[0], rows[1], rows[2]
    _departure(white, sensors, rank, departure, scratch)
    for m in range(size):
        for n in range(m + 1):
            entry = (m == n and white.weights[m] > 0.0) + 0j
            for k in range(rank):
                entry -= white.vectors[k, m] * white.vectors[k, n].conjugate()
            projector[m, n], projector[n, m] = entry, entry.conjugate()
    for m in range(size + 1):
        information[size, m] = m == size and not mixed
    score[size] = 0.0
    if mixed:
        coherence = priors.coherences[kind]
        for i in range(2):
            congruence(white.mixing[1], squares[i], scratch)
        for m in range(size):
            for n in range(size):
                sandwich[m, n] = coherence[m, n]
        congruence(projector, sandwich, scratch)
        for m in range(size):
            information[size, m] = snapshots * powers[m] * sandwich[m, m].real
            for n in range(size):
                score[size] += snapshots * coherence[m, n] * departure[m, n].real
                information[size, size] += snapshots * coherence[m, n] * sandwich[m, n].real

    cost, total = _power_prior(white.weights, snapshots, unequal, powers, precision, deviation)
    common = 0.0  # the information on the powers' common scale, which is no part of the cost
    for m in range(size):
        own = powers[m] if mixed else 1.0  # weights alone leave Z and P⊥ in relative terms
        score[m] = snapshots * own * departure[m, m].real - precision[m] * deviation[m]
        for n in range(m + 1):
            shared = snapshots * own * (powers[n] if mixed else 1.0) * squared(projector[m, n])
            common += shared if m == n else 2.0 * shared
            information[m, n] = shared - precision[m] * precision[n] / total
        information[m, m] += precision[m] if precision[m] > 0.0 else 1.0
    cholesky(information, 1e-12)
    for m in range(size + 1):
        step[m] = score[m]
    solve(information, step)
    gain, volume = 0.5 * score[size] * step[size], 0.5 * math.log(total / common)
    for m in range(size):
        gain += 0.5 * score[m] * step[m]
        if precision[m] > 0.0:
            volume += math.log(information[m, m] / math.sqrt(precision[m]))
    return gain, cost + max(volume, 0.0) + _UNEQUAL_ODDS if unequal else 0.0


@kernel
def _power_prior(
    weights: Floats,
    snapshots: float,
    unequal: bool,
    powers: Floats,
    precision: Floats,
    deviation: Floats,
) -> tuple[float, float]:
    """Student's t for each log ψ about their centre, as the normal law that touches it there.

    Powers that are not `unequal` are tied by a precision far above the data's. Returns the prior's
    cost, and the sum of the precisions.
    """
    size, scale = len(weights), _TAIL * NOISE_SPREAD * NOISE_SPREAD
    for m in range(size):
        deviation[m], precision[m] = math.log(powers[m]), 1.0 * (weights[m] > 0.0)
    total = cost = 0.0
    for turn in range(5):
        total = centre = 0.0
        for m in range(size):
            total, centre = total + precision[m], centre + precision[m] * deviation[m]
        for m in range(size):
            deviation[m] -= centre / total
            if turn < 4 and weights[m] > 0.0:
                loose = (_TAIL + 1.0) / (scale + deviation[m] * deviation[m])
                precision[m] = loose if unequal else 1e3 * snapshots
    product = 1.0
    for m in range(size):
        product *= 1.0 + (weights[m] > 0.0) * deviation[m] * deviation[m] / scale
        if m % 16 == 15 or m == size - 1:  # before the product can overflow
            cost, product = cost + 0.5 * (_TAIL + 1.0) * math.log(product), 1.0
    return cost, total


@kernel
def _take_step(priors: Priors, kind: int, live: Floats, step: Floats, powers: Floats) -> None:
    """Keep the covariance positive, and scale it to a mean power of 1."""
    size, mean, sensors = len(live), 0.0, 0.0
    for m in range(size):
        powers[m] *= max(1.0 + step[m], 0.2)
        mean, sensors = mean + live[m] * powers[m], sensors + live[m]
    mean /= sensors
    if kind != _UNCORRELATED:
        strength = powers[size] + step[size]
        ambient = priors.coherences[kind, 0, 0] > 0.0
        powers[size] = max(strength, 0.0) if ambient else min(max(strength, -mean), mean)
        mean += ambient * powers[size]
    for m in range(size + 1):
        powers[m] /= mean
