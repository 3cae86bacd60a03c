"""Tracks of two emitters that cross, beside Stone Soup's on the same bearings.

    python benchmarks/tracks.py [--trials 200] [--compared 20] [--seed 1000]

The bearings are the default estimator's, with no count given, from a new array of the good grade in
each trial. Stone Soup runs a Kalman filter of constant velocity with global nearest neighbours, its
fastest tracker, and is given the best of five process noises in each scene, chosen afterwards.
"""

import argparse
import time
from datetime import datetime, timedelta
from types import SimpleNamespace

import numpy as np
from timing import duration, header, ratio, row

import crossbearing as cb

BLOCKS, STEP_S = 100, 0.1
# Each has the array, SNR in dB, how far each turns and weaves in degrees, and the share heard.
SCENES = {
    "A line of 8": (cb.ula(8), 5, (15, 35), 0, 1.0),
    "A circle of 5, anywhere": (cb.uca(5, 0.35), 10, (30, 60), 0, 1.0),
    "The same at 0 dB": (cb.uca(5, 0.35), 0, (30, 60), 0, 1.0),
    "The same, weaving, each silent a fifth of the time": (cb.uca(5, 0.35), 10, (40, 70), 6, 0.8),
}


def wrapped(angle):
    return (angle + 180) % 360 - 180


def trial(scene, rng):
    """The true azimuths ``(blocks, 2)``, and the estimate."""
    array, snr_db, turn, wobble, heard = scene
    line = np.ptp(array.positions[:, 0]) == 0
    when = np.linspace(-1, 1, BLOCKS)[:, None] + rng.uniform(-0.2, 0.2)
    truth = rng.uniform(-20, 20) if line else rng.uniform(-180, 180)
    truth = truth + when * rng.uniform(*turn, 2) * [1, -1]
    truth += wobble * np.sin(when * rng.uniform(2, 4, 2) + rng.uniform(0, 6, 2))
    sensors = array.sensors

    def gaussian(*shape):
        return rng.normal(0, 0.5**0.5, (*shape, 2)).view(complex)[..., 0]

    gains = 10 ** (rng.normal(0, 0.3, sensors) / 20) * np.exp(
        1j * np.radians(rng.normal(0, 3, sensors))
    )
    leaks = np.diag(0.02 * gaussian(sensors - 1), 1)
    response = gains[:, None] * (np.eye(sensors) + leaks + leaks.T) @ array.steering(truth)
    amplitude = 10 ** ((snr_db + np.array([0, rng.uniform(0, 6)])) / 20) * (
        rng.random((BLOCKS, 2)) < heard
    )
    data = response @ (amplitude[..., None] * gaussian(BLOCKS, 2, 200)) + gaussian(
        BLOCKS, sensors, 200
    )
    return truth, cb.estimate(data, array, elevation_deg=0)


def textbook_trial(rng):
    """Straight paths, errors of 1° that are independent, a tenth missed, and stray bearings."""
    truth = np.linspace(-1, 1, BLOCKS)[:, None] * rng.uniform(15, 50, 2) * [1, -1] + rng.uniform(
        -180, 180
    )
    azimuth = np.column_stack(
        [truth + rng.normal(0, 1, truth.shape), rng.uniform(-180, 180, BLOCKS)]
    )
    azimuth = np.sort(
        np.where(rng.random(azimuth.shape) < [0.9, 0.9, 0.1], wrapped(azimuth), np.nan)
    )
    zeros, count = 0 * azimuth, np.isfinite(azimuth).sum(axis=1)
    fields = {"azimuth_std_deg": zeros + 1, "elevation_deg": zeros, "elevation_std_deg": zeros}
    return truth, SimpleNamespace(azimuth_deg=azimuth, count=count, **fields)


def ours(fit):
    tracks = cb.track(fit, STEP_S * np.arange(BLOCKS))
    return tracks.number, tracks.azimuth_deg, tracks.std_deg


def stone_soup(fit, noise):
    from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
    from stonesoup.deleter.time import UpdateTimeStepsDeleter
    from stonesoup.hypothesiser.distance import DistanceHypothesiser
    from stonesoup.initiator.simple import SimpleMeasurementInitiator
    from stonesoup.measures import Mahalanobis
    from stonesoup.models.measurement.linear import LinearGaussian
    from stonesoup.models.transition.linear import ConstantVelocity
    from stonesoup.predictor.kalman import KalmanPredictor
    from stonesoup.tracker.simple import MultiTargetTracker
    from stonesoup.types.detection import Detection
    from stonesoup.types.state import GaussianState
    from stonesoup.updater.kalman import KalmanUpdater

    # Its angles are measured from the middle of the scene, so that none of them wraps.
    middle = np.angle(np.nansum(np.exp(1j * np.radians(fit.azimuth_deg))), deg=True)

    def scans():
        for block in range(BLOCKS):
            moment = datetime(2026, 1, 1) + timedelta(seconds=STEP_S * block)
            yield (
                moment,
                {
                    Detection(
                        [wrapped(fit.azimuth_deg[block, at] - middle)],
                        timestamp=moment,
                        measurement_model=LinearGaussian(2, (0,), np.array([[min(std, 90) ** 2]])),
                        metadata={"at": (block, at)},
                    )
                    for at, std in enumerate(fit.azimuth_std_deg[block, : fit.count[block]])
                },
            )

    updater = KalmanUpdater(None)
    predictor = KalmanPredictor(ConstantVelocity(noise))
    tracker = MultiTargetTracker(
        initiator=SimpleMeasurementInitiator(GaussianState([0, 0], np.diag([0, 15.0**2]))),
        deleter=UpdateTimeStepsDeleter(20),
        detector=scans(),
        data_associator=GNNWith2DAssignment(
            DistanceHypothesiser(predictor, updater, Mahalanobis(), 4)
        ),
        updater=updater,
    )
    numbers, found = {}, np.full((3, *fit.azimuth_deg.shape), np.nan)
    for _, tracks in tracker:
        for track in tracks:
            if (hypothesis := getattr(track.state, "hypothesis", None)) is not None:
                number = numbers.setdefault(track.id, len(numbers))
                state = number, track.state_vector[0, 0] + middle, track.covar[0, 0] ** 0.5
                found[(slice(None), *hypothesis.measurement.metadata["at"])] = state
    return found


def judge(truth, fit, tracks):
    """Whether both kept their numbers; and the errors and error bars, where they are 10° apart."""
    number, azimuth, std = tracks
    apart = np.abs(wrapped(fit.azimuth_deg[:, :, None] - truth[:, None]))
    clear = (apart < 5) & (np.abs(wrapped(truth[:, 0] - truth[:, 1])) > 10)[:, None, None]
    block, source, emitter = np.nonzero(clear)
    own = [number[block, source][emitter == each] for each in (0, 1)]
    kept = all(np.median(n[3:8]) == np.median(n[-5:]) for n in own) and own[0][-1] != own[1][-1]
    return kept, wrapped(azimuth[block, source] - truth[block, emitter]), std[block, source]


def summary(trials, tracker):
    began = time.process_time()
    tracks = [tracker(fit) for _, fit in trials]
    seconds = (time.process_time() - began) / (len(trials) * BLOCKS)
    kept, errors, bars = zip(
        *(judge(*t, own) for t, own in zip(trials, tracks, strict=True)), strict=True
    )
    errors, bars = np.concatenate(errors), np.concatenate(bars)
    return (
        np.mean(kept),
        np.sqrt(np.mean(errors**2)),
        np.mean(np.abs(errors) < 1.96 * bars),
        seconds,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--compared", type=int, default=20, help="of those trials, for Stone Soup")
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    rng, compared = np.random.default_rng(options.seed), {}
    header("Scene", "Numbers kept", "RMSE, unsmoothed", "RMSE", "Covered")
    for name, scene in (SCENES | {"Drawn bearings: 1°, with misses and strays": None}).items():
        trials = [
            trial(scene, rng) if scene else textbook_trial(rng) for _ in range(options.trials)
        ]
        kept, error, covered, _ = summary(trials, ours)
        raw = summary(trials, lambda fit: (fit.azimuth_deg, fit.azimuth_deg, fit.azimuth_std_deg))[
            1
        ]
        row(name, f"{kept:.1%}", f"{raw:.2f}°", f"{error:.2f}°", f"{covered:.0%}")
        compared[name] = trials[: options.compared]
    if not options.compared:
        return
    header("Scene", "Kept", "Its kept", "RMSE", "Its RMSE", "A block", "Its block", "Faster")
    for name, trials in compared.items():
        own = summary(trials, ours)
        peers = [
            summary(trials, lambda fit, q=q: stone_soup(fit, q)) for q in (0.01, 0.1, 1, 10, 100)
        ]
        peer = max(peers, key=lambda figures: (figures[0], -figures[1]))
        error, seconds = min(p[1] for p in peers), min(p[3] for p in peers)
        shown = f"{own[0]:.0%}", f"{peer[0]:.0%}", f"{own[1]:.3f}°", f"{error:.3f}°"
        row(name, *shown, duration(own[3]), duration(seconds), ratio(seconds / own[3]))


if __name__ == "__main__":
    main()
