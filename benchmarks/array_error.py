"""Draw what the default gains over plain maximum likelihood and MUSIC as the array's error grows.

python benchmarks/array_error.py [PICTURE]

Every method is told the number of sources. Phase and gain errors grow together, 0.1 dB to a degree.
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import crossbearing as cb

ARRAY, TRIALS = cb.ula(10), 2000
PHASE_ERRORS_DEG = np.geomspace(0.05, 8, 12)
METHODS = {"robust": "C0o-", "sml": "C1s--", "music": "C2^:"}
SCENES = {
    "A source 35 dB below another": ([-33, 9], {"snr_db": 35, "power_db": [0, -35]}),
    "A source and its echo": ([-6, 14], {"snr_db": 20, "power_db": [0, -4], "correlation": 1}),
}


def second_source_rmse(azimuth: list[int], scene: dict, error_deg: float) -> list[float]:
    """For each method, against whichever of its estimates is nearer."""
    flaws = {"phase_error_deg": error_deg, "gain_error_db": error_deg / 10}
    made = cb.simulate(
        ARRAY, azimuth, snapshots=500, trials=TRIALS, random_phase=True, **scene, **flaws
    )
    fits = (cb.estimate(made.data, ARRAY, 2, method=method) for method in METHODS)
    return [
        np.sqrt(np.mean(np.nanmin((fit.azimuth_deg - azimuth[1]) ** 2, axis=1))) for fit in fits
    ]


def main(picture: str = "array-error.png") -> None:
    figure = Figure((9, 3.8), dpi=110, layout="constrained")
    panels = figure.subplots(1, len(SCENES), sharey=True)
    for axes, (title, (azimuth, scene)) in zip(panels, SCENES.items(), strict=True):
        rmse = np.array([second_source_rmse(azimuth, scene, error) for error in PHASE_ERRORS_DEG])
        for (method, style), values in zip(METHODS.items(), rmse.T, strict=True):
            width = 2.8 if method == "robust" else 1.3  # it lies under the better of the others
            axes.loglog(
                PHASE_ERRORS_DEG, values, style, label=method, ms=3 * width, linewidth=width
            )
        axes.set(title=title, xlabel="Phase error of each channel (degrees, rms)")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("RMSE of the weaker source (degrees)")
    panels[0].legend()
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
