"""``crossbearing scan``, from files and pipes to each output."""

import csv
import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from radio import ARRAY, TUNED, Sent, record

import crossbearing as cb

RATE = 250e3
SENT = [
    Sent("fm", -60e3, 12e3, 20, 40),
    Sent("fsk", 50e3, 20e3, 15, -100, 0.098, 0.005),
    Sent("fsk", 50e3, 20e3, 15, 150, 0.15, 0.005),
    Sent("fsk", 50e3, 20e3, 15, -100, 0.25, 0.005),
]
RUN = "scan a.sigmf-meta --elevation 0"


@pytest.fixture
def samples(command):
    samples = record(SENT, 0.3, 0, rate=RATE)
    cb.write_sigmf("a.sigmf-meta", samples, array=ARRAY, frequency=TUNED, sample_rate=RATE)
    return samples


def test_each_signal_is_one_record(command, samples):
    outcome = command(f"{RUN} --format json --plot a.png")
    assert outcome.each("azimuth_deg") == pytest.approx([40, -100, 150, -100], abs=4)
    for found, sent in zip(outcome.records, SENT, strict=True):
        assert found["frequency_hz"] == pytest.approx(TUNED + sent.offset_hz, abs=3e3)
        assert found["bandwidth_hz"] == pytest.approx(sent.bandwidth_hz, rel=0.4)
        assert found["time_s"] == pytest.approx(sent.start_s, abs=1.5e-3)
        assert found["duration_s"] == pytest.approx(min(sent.duration_s, 0.3), abs=2e-3)
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_tracks_follow_both_frequency_and_direction(command, samples):
    rows = list(csv.DictReader(command(f"{RUN} --track --format csv").out.splitlines()))
    numbers = {}
    for row in rows:
        numbers.setdefault(round(float(row["azimuth_deg"]), -1), []).append(row["track"])
    assert numbers == {40: ["0"] * 3, -100: ["1", "1"], 150: ["2"]}


def test_a_pipe_is_reported_block_by_block_and_a_packet_stays_whole(command, samples, monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(samples.T.astype("c8").tobytes()))
    )
    line = "scan - --array uca:5:0.24m --datatype cf32 --frequency 433M --sample-rate 250k"
    durations = [r["duration_s"] for r in command(f"{line} --elevation 0 --format json").records]
    assert sorted(durations) == pytest.approx([0.005] * 3 + [0.1] * 3, abs=2e-3)


def test_sigmf_annotations_have_each_signal_s_band_and_are_in_order(command, samples):
    annotations = json.loads(command(f"{RUN} --track --format sigmf").out)["annotations"]
    starts = [annotation["core:sample_start"] for annotation in annotations]
    assert starts == sorted(starts)
    assert annotations[0]["core:freq_lower_edge"] == pytest.approx(TUNED - 66e3, abs=3e3)
    assert annotations[0]["crossbearing:track"] == 0


@pytest.mark.parametrize("name", ["out.txt", "out.csv", "out.json", "out.sigmf-meta"])
def test_a_scan_that_finds_nothing_replaces_an_earlier_one(command, samples, name):
    assert command(f"{RUN} -o {name}").status == 0
    assert "433" in Path(name).read_text()
    outcome = command(f"{RUN} -o {name} --offset 100k --bandwidth 10k")
    assert (outcome.status, outcome.err) == (0, "note: no signal was found")
    assert "robust" not in Path(name).read_text()
    assert " ok" not in Path(name).read_text()


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (np.ones((5, 9000)), "--sample-rate 1M", "holds real ones"),
        (np.ones((5, 9000), complex), "", "needs the sample rate"),
        (np.full((5, 9000), np.nan, complex), "--sample-rate 1M", "no stretch"),
        (np.ones((5, 90), complex), "--sample-rate 1M", "too short"),
        (np.ones((5, 9000), complex), "--sample-rate 1M --noise-power 1", "--noise-power does not"),
    ],
)
def test_what_cannot_be_scanned_is_named(command, data, options, cause):
    np.save("a.npy", data)
    outcome = command(f"scan a.npy --array uca:5:0.35 {options}")
    assert outcome.status == 1
    assert cause in outcome.err
