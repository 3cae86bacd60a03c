"""The page, for the command line as a user runs it."""

import re
import threading

import numpy as np
import soundfile
from commands import page_of, running
from playwright.sync_api import expect
from receiver_servers import ARRAY, STALL, packet, receiver, waves

STARTING = {"timeout": 120_000}  # the estimator may have to be compiled


def shown_deg(page):
    cells = page.locator("td.angle").all_inner_texts()
    return [float(cell.split("°")[0].replace("−", "-")) for cell in cells]


def test_the_page_follows_a_receiver_through_a_stop_and_a_retune(visit):
    stop, resume = threading.Event(), threading.Event()

    def script(azimuth_deg, frequency, until):
        data = packet(waves(azimuth_deg, frequency, 16384), frequency)
        while not until.is_set():
            yield from (data, 0.007)

    def scripts():
        yield script(40, 433e6, stop)
        resume.wait(150)
        yield script(-120, 600e6, threading.Event())
        yield [STALL]

    with (
        receiver("heimdall2", scripts()) as (address, _),
        running(f"estimate {address} --array {ARRAY} --elevation 0 --serve 0 -o /dev/null") as run,
    ):
        page = visit(page_of(run))
        expect(page.get_by_role("status")).to_have_text("Live", **STARTING)
        np.testing.assert_allclose(shown_deg(page), [40], atol=0.5)
        stop.set()
        expect(page.get_by_role("status")).to_contain_text("No data for", timeout=15_000)
        expect(page.locator("#note")).to_contain_text("trying again")
        resume.set()
        expect(page.locator("#signals")).to_contain_text("600.000 MHz", timeout=15_000)
        np.testing.assert_allclose(shown_deg(page), [-120], atol=0.5)
        expect(page.get_by_role("status")).to_have_text("Live")


def test_a_replayed_sound_file_and_its_station_keep_their_names_as_text(visit, tmp_path):
    turns = np.radians([0, 90, 180, 270])
    early_s = 0.05 * np.cos(turns - np.radians(60)) / 343
    rng, hertz = np.random.default_rng(0), np.fft.rfftfreq(16_000, 1 / 16_000)
    spectrum = np.fft.rfft(rng.normal(size=16_000)) * np.exp(2j * np.pi * np.outer(early_s, hertz))
    sound = np.fft.irfft(spectrum) + 0.1 * rng.normal(size=(4, 16_000))
    file, station = tmp_path / "<img src=x onerror=alert(1)>.wav", "<script>alert(1)</script>"
    soundfile.write(file, sound.T / 8, 16_000)
    line = "estimate --array uca:4:5cm --elevation 0 --block 0.5s --heading 0 --xy 3,4 --serve 0"
    with running(line, "--station", station, file) as run:
        page = visit(page_of(run))
        expect(page.get_by_role("status")).to_have_text("The recording has ended", **STARTING)
        expect(page.locator("#station, #file")).to_have_text([station, file.name])
        assert page.locator("body img, body script").count() == 0
        np.testing.assert_allclose(shown_deg(page), [300], atol=1)
        expect(page.locator("#fixes")).to_contain_text("must move")


def test_the_demo_finds_its_three_transmitters(visit):
    with running("demo --serve 0") as run:
        truth = [re.findall(r"[\d.]+", run.stderr.readline())[1:] for _ in range(4)][1:]
        page = visit(page_of(run))
        expect(page.locator("#signals tr")).to_have_count(3, **STARTING)
        fixes = page.locator("#fixes li", has_text=re.compile("ok$"))
        expect(fixes).to_have_count(3, timeout=60_000)
        texts = fixes.all_inner_texts()
    for text, place in zip(texts, np.array(truth, float), strict=True):
        *found, _, _, within = map(float, re.findall(r"\d[\d.]*", text))
        miss_m = np.hypot(*(found - place) * [111_200, 68_500])
        assert miss_m < 1.5 * within * (1000 if " km" in text else 1)  # 99.9% of a normal error
