"""What `scan` finds in a band of five channels at 2.4 MS/s, what it invents, and how fast it is.

    python benchmarks/scan.py [signals] [noise] [speed] [--scenes 40] [--seconds 60] [--seed 1000]

Every scene has a new array of the good grade, behind a receiver whose floor tilts, ripples and
rolls off, with DC offsets and I/Q imbalances. The call is the default one, with elevation fixed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from timing import header, row

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from radio import ARRAY, RATE, TUNED, Sent, error_deg, record, within

import crossbearing as cb

RIGHT_DEG = 5
LOADS = (  # name, how many kinds of signal, and whether through a pipe
    ("Noise", 0, False),
    ("Two FM, OFDM and 40 packets a second", 4, False),
    ("The whole scene: 80 packets a second", 8, False),
    ("The whole scene, through a pipe", 8, True),
)


def scene(rng: np.random.Generator, seconds: float) -> dict[str, list[Sent]]:
    """Signals 10 dB over the noise, each kind in its own slot, and their strong neighbours."""
    slots = iter(rng.permutation(np.arange(-3.5, 4) * 280e3) + rng.uniform(-30e3, 30e3, 8))

    def sent(kind: str, offset_hz: float, width_hz: float, snr_db: float, *when: float) -> Sent:
        return Sent(kind, offset_hz, width_hz, snr_db, rng.uniform(-180, 180), *when)

    def packets(offset_hz: float, width_hz: float, snr_db: float) -> list[Sent]:
        starts = np.arange(0.005, seconds - 0.04, 0.05)
        starts += rng.uniform(0, 0.03, len(starts))
        return [sent("fsk", offset_hz, width_hz, snr_db, start, 0.005) for start in starts]

    pairs = [(next(slots), rng.choice([-25e3, 25e3])) for _ in range(3)]
    return {
        "Narrow FM": [sent("fm", next(slots), 12.5e3, 10)],
        "Wide FM": [sent("fm", next(slots), 180e3, 10)],
        "OFDM": [sent("ofdm", next(slots), 200e3, 10)],
        "5 ms packets": packets(next(slots), 25e3, 10) + packets(next(slots), 100e3, 10),
        "FM, 25 kHz from FM 40 dB stronger": [sent("fm", sum(pairs[0]), 12.5e3, 10)],
        "Packets, 25 kHz from FM 40 dB stronger": packets(sum(pairs[1]), 12.5e3, 10),
        "FM, 25 kHz from FM bursts 40 dB stronger": [sent("fm", sum(pairs[2]), 12.5e3, 10)],
        "Those stronger signals": [
            *(sent("fm", offset_hz, 12.5e3, 50) for offset_hz, _ in pairs[:2]),
            *(packet._replace(kind="fm") for packet in packets(pairs[2][0], 12.5e3, 50)),
        ],
    }


def scanned(samples: np.ndarray) -> list[cb.Signal]:
    return list(cb.scan(samples, ARRAY, sample_rate=RATE, frequency=TUNED, elevation_deg=0))


def signals(options: argparse.Namespace) -> None:
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for seed in range(options.seed, options.seed + options.scenes):
        kinds = scene(np.random.default_rng(seed), 0.3)
        everything = [sent for group in kinds.values() for sent in group]
        found = scanned(record(everything, 0.3, seed))
        for kind, group in kinds.items():
            for sent in group:
                own = [signal for signal in found if within(signal, sent)]
                right = [signal for signal in own if abs(error_deg(signal, sent)) < RIGHT_DEG]
                tallies[kind].update(sent=1, right=bool(right), one=len(own) == len(right) == 1)
                if right:
                    fit = right[0].fit
                    std = fit.azimuth_std_deg[fit.power.argmax()]
                    covered = abs(error_deg(right[0], sent)) < 1.96 * std
                    tallies[kind].update(covered=covered, ok=fit.status == "ok" and fit.count == 1)
        tallies[""].update(all=len(found))
        tallies[""].update(false=sum(not any(within(s, t) for t in everything) for s in found))
    total = tallies.pop("")
    header("Signal", "Sent", "Found, within 5°", "As one record", "One source, `ok`", "Covered")
    for kind, tally in tallies.items():
        shares = [tally[name] / tally["sent"] for name in ("right", "one", "ok")]
        row(
            kind,
            tally["sent"],
            *map("{:.1%}".format, shares),
            f"{tally['covered'] / tally['right']:.0%}",
        )
    print(f"\n{total['false']} of {total['all']} records are of nothing that was sent.")


def noise(options: argparse.Namespace) -> None:
    header("Noise", "Seconds", "False signals")
    for name, ambient in (("Each channel's own", 0), ("With ambient noise 10 dB stronger", 10)):
        seeds = range(options.seed, options.seed + options.seconds)
        row(
            name,
            options.seconds,
            sum(len(scanned(record([], 1, s, ambient=ambient))) for s in seeds),
        )


def write(path: str, seconds: int, count: int) -> None:
    """With the first `count` kinds of the scene's signals."""
    kinds = list(scene(np.random.default_rng(0), 1).values())[:count]
    second = record([sent for group in kinds for sent in group], 1, 0).T.astype("c8").tobytes()
    with Path(path).open("wb") as file:
        for _ in range(seconds):
            file.write(second)
        os.fsync(file.fileno())  # so that writing to disk does not compete with the run


def speed(options: argparse.Namespace) -> None:
    """The whole command, start-up included."""
    header(f"{options.seconds} s of cf32", "Records", "Time", "Times real time", "Peak memory")
    flags = "--array uca:5:0.24m --elevation 0 --datatype cf32 --frequency 433M --sample-rate 2.4M"
    with tempfile.TemporaryDirectory() as folder:
        path, output = f"{folder}/band.cf32", Path(folder, "signals.json")
        for name, count, piped in LOADS:
            if (
                not piped
            ):  # in another process, since a child's peak memory starts from its parent's
                code = f"import scan; scan.write({path!r}, {options.seconds}, {count})"
                code = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); {code}"
                subprocess.run([sys.executable, "-c", code], check=True)
            began = time.perf_counter()
            feeder = subprocess.Popen(["cat", path], stdout=subprocess.PIPE) if piped else None
            line = [
                "-m",
                "crossbearing",
                "scan",
                "-" if piped else path,
                "-o",
                output,
                *flags.split(),
            ]
            child = subprocess.Popen(
                [sys.executable, *line], stdin=feeder and feeder.stdout, stderr=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - began
            if status:
                sys.exit("the scan failed")
            records = len(output.read_text().splitlines())
            megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
            row(
                name,
                records,
                f"{seconds:.1f} s",
                f"{options.seconds / seconds:.1f}",
                f"{megabytes:.0f} MB",
            )


if __name__ == "__main__":
    parts = {"signals": signals, "noise": noise, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--scenes", type=int, default=40)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1000)
    given = parser.parse_args()
    for part in given.parts:
        parts[part](given)
