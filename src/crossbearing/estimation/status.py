"""How far to trust a source, or a block. Where several apply, the last in this table is given."""

MEANING = {
    "ok": "the sources stand clear of the noise and of one another",
    "ambiguous": "another direction, which is listed, fits nearly as well",
    "poor-fit": "part of the signal is no plane wave on this array; check the channel order, "
    "the positions and their unit, the frequency, the calibration, and any count, "
    "noise or signal model that was given; a near source needs a range",
    "weak": "at least one source is no clearer than noise or the array's errors could make it",
    "unresolved": "two sources are closer than their errors, or share one peak",
    "noise": "the fit is no better than noise alone would give",
    "no-source": "no source stands out from the noise",
    "too-many": "there is more signal than can be counted; select a narrower band or a shorter "
    "block, and check that the channels keep their phases",
    "not-converged": "the iteration limit was reached",
    "invalid": "the block holds NaN or infinity, or nothing but zeros",
}
