"""The statuses as kernels number them, from the mildest. `estimation.status` has their words."""

OK, AMBIGUOUS, POOR_FIT, WEAK, UNRESOLVED = range(5)
NOISE, NO_SOURCE, TOO_MANY, NOT_CONVERGED, INVALID = range(5, 10)
ABSENT = -1  # a place that holds no source
