"""How far to trust a block's result. Where several apply, the last in this table is given."""

MEANING = {
    "ok": "the sources stand clear of the noise and of one another",
    "poor-fit": "much is left that is not noise; check the source count, the geometry, "
    "the channel order, the calibration and any model of the signals",
    "weak": "at least one source is no clearer than noise; there may be fewer than were asked for",
    "unresolved": "two sources are closer than their errors, or share one peak",
    "noise": "the fit is no better than noise alone would give",
    "no-source": "no source stands out from the noise",
    "not-converged": "the iteration limit was reached",
    "invalid": "the block holds NaN or infinity, or nothing but zeros",
}

OK, POOR_FIT, WEAK, UNRESOLVED, NOISE, NO_SOURCE, NOT_CONVERGED, INVALID = range(len(MEANING))
