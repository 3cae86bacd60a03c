import csv
import json
import math
import os
import subprocess
import sys
import time
import tracemalloc
from unittest.mock import MagicMock

import numpy as np
import pytest

import crossbearing as cb

SCENE = {"array": "ula:8", "azimuth_deg": [25, -10], "snapshots": 40}
STUDY = {"trials": 600, "methods": ["sml", "esprit"], "scene": SCENE, "vary": {"snr_db": [-12, 10]}}


def untimed(results):
    return [
        {key: repr(value) for key, value in row.items() if not key.startswith("seconds")}
        for row in results.rows
    ]


def one_point(methods, trials=100, **scene):
    study = {"trials": trials, "methods": methods, "scene": {**SCENE, "snr_db": 10, **scene}}
    return cb.sweep(study).rows


@pytest.fixture(scope="module")
def results():
    return cb.sweep(STUDY, threads=1)


def test_figures_agree_with_a_plain_loop_on_other_data(results):
    data = cb.simulate(cb.ula(8), [25, -10], snr_db=10, snapshots=40, trials=3000, seed=9).data
    errors = cb.estimate(data, cb.ula(8), 2, method="esprit").azimuth_deg - [-10, 25]
    (row,) = results.where("esprit", snr_db=10)
    assert row["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=0.07)
    assert row["rmse_high"] / row["rmse_low"] == pytest.approx(1 + 2 * 1.96 / 2400**0.5, abs=0.02)
    assert row["resolved"] == 1
    assert 0 < row["seconds_low"] <= row["seconds"] <= row["seconds_high"]


def test_maximum_likelihood_meets_the_bound_above_its_threshold(results):
    faint, strong = results.where("sml")
    assert strong["rmse"] == pytest.approx(strong["bound"], rel=0.07)
    assert faint["resolved"] < 1
    assert results.threshold_snr_db("sml") == 10


def test_threads_and_other_points_or_methods_change_nothing(results):
    assert untimed(cb.sweep(STUDY, threads=3)) == untimed(results)
    alone = cb.sweep({**STUDY, "methods": ["esprit"], "vary": {"snr_db": [10.0]}})
    assert untimed(alone) == untimed(results)[-1:]
    assert untimed(cb.sweep({**STUDY, "seed": 1})) != untimed(results)


def test_an_interrupted_study_resumes_where_it_stopped(results, tmp_path):
    before, after = [], []

    def interrupt(trials):
        before.append(trials)
        if sum(before) > 700:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cb.sweep(STUDY, tmp_path / "saved.json", progress=interrupt)
    resumed = cb.sweep({**STUDY, "title": "New"}, tmp_path / "saved.json", progress=after.append)
    assert after[0] == sum(before)
    assert sum(after) == 1200
    assert untimed(resumed) == untimed(results)


def test_other_results_are_refused_and_kept(tmp_path):
    saved, small = tmp_path / "saved.json", {**STUDY, "trials": 4}
    cb.sweep(small, saved)
    ours = saved.read_text()
    for text, study, cause in [
        (ours, {**small, "scene": {**SCENE, "snapshots": 41}}, "scene differs"),
        (ours, {**small, "methods": ["sml", "music"]}, "methods differs"),
        (json.dumps({**json.loads(ours), "version": 2}), small, "version 2"),
        (ours[:-20], small, "does not hold"),
        ("[1]", small, "does not hold"),
    ]:
        saved.write_text(text)
        with pytest.raises(cb.InputError, match=cause):
            cb.sweep(study, saved)
        assert saved.read_text() == text
    cb.sweep(small, saved, restart=True)
    assert json.loads(saved.read_text())["trials"] == 8


def test_a_method_that_does_not_suit_a_late_point_fails_before_any_work(tmp_path):
    vary = {"array": ["ula:8", "uca:8:0.6"], "snr_db": [0]}
    with pytest.raises(cb.InputError, match=r"methods\[2\], esprit with array = uca"):
        cb.sweep({**STUDY, "trials": 10**9, "vary": vary}, tmp_path / "saved.json")
    assert not list(tmp_path.iterdir())


def test_memory_does_not_grow_with_trials():
    def peak(trials):
        tracemalloc.start()
        scene = {"array": "ula:4", "azimuth_deg": 0, "snapshots": 4, "snr_db": 10}
        cb.sweep({"trials": trials, "methods": ["esprit"], "scene": scene}, threads=1)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(4)
    assert peak(200_000) - peak(2_000) < 4 * 200_000  # half of one float a trial


def test_elevation_is_scored_when_the_scene_gives_it():
    (row,) = one_point(["sml"], 200, array="ura:4x3", elevation_deg=[30, -5])
    assert row["rmse"] == pytest.approx(row["bound"], rel=0.12)
    assert row["elevation_rmse"] == pytest.approx(row["elevation_bound"], rel=0.12)


def test_the_bound_of_coherent_sources_is_averaged_over_their_phases():
    scene = {"azimuth_deg": [0, 9], "snr_db": 20, "correlation": 1}
    (random,) = one_point(["sml"], 800, **scene, random_phase=True)
    (fixed,) = one_point(["sml"], 800, **scene)
    assert random["rmse"] == pytest.approx(random["bound"], rel=0.1)
    assert fixed["rmse"] == pytest.approx(fixed["bound"], rel=0.1)
    assert abs(math.log(random["bound"] / fixed["bound"])) > 0.25


def test_options_reach_the_estimator():
    smoothed = {"method": "root-music", "forward_backward": True, "subarray": 6}
    capped = {"method": "ce-ppml", "search": {"max_iterations": 3}}
    methods = ["root-music", smoothed, capped, {"count_sources": True}]
    plain, smoothed, capped, counted = one_point(methods, correlation=1)
    assert plain["rmse"] > 5 * smoothed["rmse"]
    assert (capped["iterations"], capped["not_converged"]) == (3, 1)
    assert counted["miscounted"] < 0.05
    assert one_point([{"count_sources": True}], snr_db=-30)[0]["miscounted"] > 0.9


def test_a_scattered_source_is_held_against_its_own_bound():
    scene = {"azimuth_deg": 15, "spread_deg": 5, "spread": "uniform", "gain": "0.5j", "rays": 20}
    scattered, point = one_point([{"spread": "uniform"}, "sml"], 150, **scene, snapshots=200)
    assert scattered["rmse"] == pytest.approx(scattered["bound"], rel=0.2)
    assert scattered["spread_rmse"] == pytest.approx(scattered["spread_bound"], rel=0.2)
    assert math.isnan(point["spread_rmse"])


def test_a_constellation_of_known_gain_meets_the_known_phase_bound():
    signal = {"constellation": "bpsk", "gain": "1j"}
    (row,) = one_point([{**signal, "bound": "known-phase"}], 300, **signal, azimuth_deg=40)
    assert row["rmse"] == pytest.approx(row["bound"], rel=0.12)
    with pytest.raises(cb.InputError, match="one source"):
        one_point([{"bound": "known-phase"}])


def test_each_trial_of_the_papers_search_has_its_own_random_numbers():
    first_guess = {"method": "ce-ppml", "search": {"max_iterations": 1}}
    scene = {"azimuth_deg": 20, "snr_db": math.inf, "snapshots": 1, "constellation": "bpsk"}
    (row,) = one_point([first_guess], 400, **scene)
    errors = [
        cb.estimate(
            cb.ula(8).steering(20),
            cb.ula(8),
            1,
            method="ce-ppml",
            search=cb.CrossEntropy(max_iterations=1),
            seed=seed,
        ).azimuth_deg
        - 20
        for seed in range(400)
    ]
    half_width = 1.96 * np.std(np.abs(errors)) / 20
    assert row["rmse_high"] - row["rmse"] == pytest.approx(half_width, rel=0.15)


def test_labels_stay_text_in_the_table_and_the_plot(tmp_path):
    labels = ["=1+1", "_cost $\\oops$"]
    study = {**STUDY, "trials": 4, "title": "$\\bad$", "methods": [{"label": x} for x in labels]}
    results = cb.sweep({**study, "vary": {"array": ["ula:6", "ula:8"], "snr_db": [0, 5, 9]}})
    results.write_csv(tmp_path / "table.csv")
    rows = list(csv.DictReader((tmp_path / "table.csv").read_text().splitlines()))
    assert [row["method"] for row in rows[:2]] == ["'=1+1", labels[1]]
    assert [float(row["rmse"]) for row in rows] == pytest.approx(results.column("rmse"))

    figure = cb.plot_study(results, tmp_path / "plot.png")
    assert [text.get_text() for text in figure.legends[0].texts] == [*labels, "stochastic bound"]
    drawn = figure.axes[-4].lines[1].get_ydata()
    assert list(drawn) == list(results.column("rmse", labels[1], snr_db=9))


@pytest.fixture
def cluster(tmp_path):
    """The address of a scheduler on loopback, then its process and those of its two workers."""
    distributed = pytest.importorskip("distributed")
    contact, started = tmp_path / "scheduler.json", []
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    shared += ["--scheduler-file", str(contact)]
    worker = ["worker", "--nthreads", "1", "--no-nanny"]
    environment = {**os.environ, "DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
    environment["DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"] = "5s"  # the wait for a dead worker
    try:
        for role in (["scheduler", "--port", "0"], worker, worker):
            command = [sys.executable, "-m", "dask", *role, *shared]
            started.append(subprocess.Popen(command, env=environment))
        deadline = time.monotonic() + 60
        while not contact.exists():
            assert time.monotonic() < deadline
            time.sleep(0.05)
        with distributed.Client(scheduler_file=str(contact), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, *started
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_results(cluster):
    address, _, *workers = cluster
    study, finished = {**STUDY, "trials": 12_000, "methods": ["esprit"]}, []

    def kill_a_worker(trials):
        finished.append(trials)
        if len(finished) == 10:
            workers[0].kill()

    remote = cb.sweep(study, scheduler=address, progress=kill_a_worker)
    assert [worker.poll() is None for worker in workers] == [False, True]
    assert untimed(remote) == untimed(cb.sweep(study))


@pytest.mark.parametrize(("found", "message"), [(None, "lacks"), ("other", "has another release")])
def test_a_worker_without_our_release_is_refused_before_any_work(found, message, monkeypatch):
    distributed = pytest.importorskip("distributed")
    answers = {"tcp://127.0.0.1:1": found}
    monkeypatch.setattr(distributed, "Client", client := MagicMock())
    client().run_on_scheduler.side_effect = lambda release: release()
    client().run.return_value = answers
    scene = {"array": "ula:4", "azimuth_deg": 0, "snr_db": 0, "snapshots": 9}
    with pytest.raises(cb.InputError, match=f"the worker at tcp://127.0.0.1:1 {message}"):
        cb.sweep({"trials": 9, "methods": ["sml"], "scene": scene}, scheduler="127.0.0.1:2")
    client().submit.assert_not_called()


def test_work_done_before_the_scheduler_is_lost_is_resumed_on_threads(cluster, tmp_path):
    address, scheduler, *_ = cluster
    study, saved = {**STUDY, "trials": 12_000, "methods": ["esprit"]}, tmp_path / "saved.json"
    with pytest.raises(ConnectionError, match="resume"):
        cb.sweep(study, saved, scheduler=address, progress=lambda done: done and scheduler.kill())
    assert 0 < json.loads(saved.read_text())["trials"] < 24_000
    assert untimed(cb.sweep(study, saved)) == untimed(cb.sweep(study))
