"""A live run at a KrakenSDR's full rate, from a receiver on loopback to the page in Chromium.

    python benchmarks/live.py [--seconds 20] [--only NAME]
    python benchmarks/live.py --memory 600

It needs what `make test-browser` installs. The receiver, the command and the browser all share
this computer's processors. The delay runs from when the last sample of a block is due at the
receiver, before it is sent, to the browser's first frame after the page has drawn that block.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))

from receiver_servers import ARRAY, packet, receiver, waves, zeromq_sink  # noqa: E402
from recording_files import FREQUENCY, RATE, encode, heimdall_frame  # noqa: E402

AZIMUTH_DEG = (-100, 40)
TUNED = f"--frequency {FREQUENCY} --sample-rate {RATE}"
CASES = {  # name: (scheme, samples in a frame, command)
    "Heimdall, frames of 109 ms": ("heimdall", 2**18, "estimate"),
    "Heimdall, frames of 437 ms": ("heimdall", 2**20, "estimate"),
    "Heimdall version 2": ("heimdall2", 2**14, "estimate"),
    "ZeroMQ, 1,024 samples a message": ("zmq", 2**10, f"estimate {TUNED}"),
    "`scan`, Heimdall, frames of 109 ms": ("heimdall", 2**18, "scan"),
    "`scan`, Heimdall, frames of 437 ms": ("heimdall", 2**20, "scan"),
    "`scan`, Heimdall version 2": ("heimdall2", 2**14, "scan"),
}
# Runs in the page. A task queued from an animation frame runs after that frame has been painted.
WATCH = """() => {
    window.drawn = {};
    new MutationObserver(() => {
        const blocks = [...document.querySelectorAll("#signals tr")].map(row => +row.dataset.block);
        requestAnimationFrame(() => setTimeout(() => drawn[Math.max(...blocks)] ??= Date.now()));
    }).observe(document.getElementById("signals"), {childList: true});
}"""


def scene(length):
    """Two signals 20 kHz wide, 100 kHz to either side of the centre, 20 dB over their noise."""
    offsets = np.fft.fftfreq(length, 1 / RATE)
    spectrum = np.fft.fft(waves([], length=length))
    for seed, (azimuth, offset) in enumerate(zip(AZIMUTH_DEG, (-1e5, 1e5), strict=True), 1):
        own = np.fft.fft(waves(azimuth, FREQUENCY + offset, length, seed, noise=0))
        spectrum += 3 * own * (np.abs(offsets - offset) < 1e4)
    return np.fft.ifft(spectrum).astype("c8")


class Stream:
    """A receiver's frames in real time. Those of the timed run come on a second connection.

    So its samples can be counted from `began`, whatever was dropped while the command started.
    """

    def __init__(self, scheme, length, speed=1.0):
        self.scheme, self.length, self.speed = scheme, length, speed
        self.warm, self.began = False, None
        encoded = {"heimdall": np.ndarray.tobytes, "heimdall2": packet}
        encode_frame = encoded.get(scheme, lambda frame: encode(frame, "cf32"))
        self.bodies = [*map(encode_frame, np.split(scene(2**20), 2**20 // length, axis=1))]

    def script(self, timed):
        yield 1.0 * timed
        self.began = time.time()
        for index in count():
            if self.warm and not timed:
                return
            end = self.began + (index + 1) * self.length / RATE / self.speed
            yield end - time.time()
            body = self.bodies[index % len(self.bodies)]
            if self.scheme == "heimdall":
                fields = {"unix_ms": round(end * 1000), "length": self.length, "index": index}
                body = heimdall_frame(np.empty((5, 0)), **fields), body
            yield body

    @contextmanager
    def served(self):
        scripts = [self.script(False), self.script(True)]
        if self.scheme == "zmq":
            with zeromq_sink("PUB", scripts) as address:
                yield address
        else:
            with receiver(self.scheme, scripts) as (address, _):
                yield address


@contextmanager
def watched(browser, command, stream, output):
    """Yields the command's process, and its page once that shows a signal."""
    with stream.served() as address:
        line = f"-m crossbearing {command} {address} --array {ARRAY} --elevation 0 --serve 0"
        line += f" --track --heading 0 --position 52,4 -o {output}"
        run = subprocess.Popen([sys.executable, *line.split()], stderr=subprocess.PIPE, text=True)
        with run, browser.new_page() as page:
            try:
                page.goto(run.stderr.readline().split()[-1])
                page.wait_for_selector("#signals tr", timeout=120_000)
                yield psutil.Process(run.pid), page
            finally:
                run.terminate()
                run.communicate()


def measure(browser, name, seconds, output):
    scheme, length, command = CASES[name]
    stream = Stream(scheme, length)
    with watched(browser, command, stream, output) as (process, page):
        stream.warm = True
        time.sleep(3)
        page.evaluate(WATCH)
        process.cpu_percent()
        time.sleep(seconds)
        busy, drawn = process.cpu_percent(), page.evaluate("drawn")
    records = [json.loads(line) for line in output.read_text().splitlines()]
    began = [datetime.fromisoformat(record["utc"]).timestamp() for record in records]
    first = np.flatnonzero(np.array(began) > stream.began - 0.1)[0]
    timed = records[first:]
    starts = np.array([record["start"] for record in timed])
    ends = starts + [record["length"] for record in timed] - starts[0]
    starts -= starts[0]
    due = stream.began + np.ceil(ends / length) * length / RATE
    delays = [when - 1000 * due[int(block) - first] for block, when in drawn.items()]
    missed = np.maximum(starts[1:] - np.maximum.accumulate(ends)[:-1], 0).sum() / ends.max()
    right = np.mean([is_right(record) for record in timed])
    print(
        f"| {name} | {1 - missed:.1%} | {right:.1%} | {busy:.0f}% | {np.median(delays):.0f} ms "
        f"| {np.quantile(delays, 0.95):.0f} ms | {max(delays):.0f} ms |",
        flush=True,
    )


def is_right(record):
    truth = AZIMUTH_DEG
    if "bandwidth_hz" in record:
        truth = [AZIMUTH_DEG[record["frequency_hz"] > FREQUENCY]]
    found = [source["azimuth_deg"] for source in record["sources"]]
    return len(found) == len(truth) and np.allclose(found, truth, atol=1)


def memory(browser, seconds, output):
    """Resident memory while one browser is frozen, and a client asks on but never reads."""
    stream = Stream("heimdall2", 2**14, speed=0.1)
    with watched(browser, "estimate --block 16384", stream, output) as (process, page):
        session = page.context.new_cdp_session(page)
        session.send("Debugger.enable")
        session.send("Debugger.pause")
        with socket.create_connection(("127.0.0.1", urlsplit(page.url).port)) as deaf:
            deaf.setblocking(False)
            for second in range(seconds + 1):
                if second % 60 == 0:
                    megabytes = process.memory_info().rss / 1e6
                    blocks = output.read_bytes().count(b"\n")
                    print(f"{second:4} s {megabytes:6.1f} MB {blocks:6,} blocks", flush=True)
                deaf.send(b"GET /state HTTP/1.1\r\nHost: localhost\r\n\r\n")
                time.sleep(1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="for each case")
    parser.add_argument("--only", default="", help="run the cases whose names hold this")
    parser.add_argument("--memory", type=int, metavar="SECONDS", help="watch the memory instead")
    options = parser.parse_args()
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(
            executable_path=chromium or ROOT / ".venv/chromium/chromium", args=["--disable-gpu"]
        )
        if options.memory:
            return memory(browser, options.memory, Path(folder) / "memory.json")
        print("| Receiver | Samples used | Right | Of one core | Delay: median | 95% | Most |")
        print("|---|---:|---:|---:|---:|---:|---:|")
        for number, name in enumerate(CASES):
            if options.only in name:
                measure(browser, name, options.seconds, Path(folder) / f"{number}.json")


if __name__ == "__main__":
    main()
