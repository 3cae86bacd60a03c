"""Noise as every narrowband likelihood sees it: a matrix W that makes it white.

W is a weight for each sensor, which is 0 for one that is left out, and then, only if the noise is
correlated, a `mixing` matrix. Data and responses are both multiplied by it.
"""

from typing import Any, NamedTuple

import numpy as np

from crossbearing.compiled.jit import kernel
from crossbearing.compiled.lanes import LaneArray
from crossbearing.compiled.linalg import multiply
from crossbearing.compiled.scratch import Scratch, complex_lanes
from crossbearing.dtypes import Complexes, Floats


class Whiteners(NamedTuple):
    """One for each block of a batch."""

    weights: Floats  # (blocks, sensors)
    mixing: Complexes  # (blocks, 1, sensors, sensors), or (blocks, 0, ...) if none is needed

    @staticmethod
    def of(matrices: Complexes) -> "Whiteners":
        weights = matrices.diagonal(0, 1, 2).real.astype(float)
        if np.count_nonzero(matrices) == np.count_nonzero(weights):
            return Whiteners(weights, matrices[:, None][:, :0].copy())
        return Whiteners(np.sign(weights), matrices[:, None].copy())

    def apply(self, rows: Any, vectors: Complexes) -> Complexes:
        """W times the `vectors`, ``(rows, vectors, sensors)``, of those `rows` of the batch."""
        if self.mixing.size:
            return vectors @ self.mixing[rows, 0].mT
        return vectors * self.weights[rows, None]

    def matrices(self, rows: Any) -> Complexes:
        return self.apply(rows, np.eye(self.weights.shape[1], dtype=complex)).mT


@kernel
def mix(mixing: Complexes, side: int, vectors: LaneArray, scratch: Scratch) -> None:
    """Multiply the `vectors` by a whitener's mixing matrix, if any, or on side 1 by its adjoint."""
    if len(mixing) > 0:
        products, scratch = complex_lanes(scratch, vectors.shape)
        multiply(mixing[side], vectors, products)
        for k in range(len(vectors)):
            for m in range(vectors.shape[1]):
                vectors[k, m] = products[k, m]
