"""The literal formulas and slow searches that the fast code is checked against."""

import itertools

import numpy as np
from scipy.optimize import minimize


def residual(steering, covariance):
    """tr(P⊥ R), equation (9)."""
    outside = np.eye(len(steering)) - steering @ np.linalg.pinv(steering, rcond=1e-12)
    return np.trace(outside @ covariance).real


def cost(method, steering, data):
    """Minus the concentrated log-likelihood, for steering matrices (..., sensors, sources)."""
    sensors, snapshots = data.shape
    covariance = data @ data.conj().T / snapshots
    basis = np.linalg.qr(steering)[0]
    values = np.linalg.eigvalsh(basis.conj().mT @ covariance @ basis)[..., ::-1]
    total = np.trace(covariance).real
    if method == "dml":
        return snapshots * sensors * np.log((total - values.sum(axis=-1)) / sensors)
    best = np.full(values.shape[:-1], sensors * np.log(total / sensors))
    for rank in range(1, values.shape[-1] + 1):
        kept = np.maximum(values[..., :rank], 1e-300)
        noise = (total - kept.sum(axis=-1)) / (sensors - rank)
        value = np.log(kept).sum(axis=-1) + (sensors - rank) * np.log(noise)
        best = np.where(kept[..., -1] >= noise, np.minimum(best, value), best)
    return snapshots * best


def exhaustive(method, array, data, sources, azimuths_deg):
    """The lowest cost over every set of grid azimuths, the best few then polished."""
    sets = np.array(list(itertools.combinations(azimuths_deg, sources)), float)
    order = np.argsort(cost(method, array.steering(sets), data))
    return min(
        minimize(lambda x: cost(method, array.steering(x), data), start, method="BFGS").fun
        for start in sets[order[:3]]
    )
