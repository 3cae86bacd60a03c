"""The page's map: where the station has been, its lines of bearing, and where they cross."""

import math
import time
from collections.abc import Callable, Sequence
from threading import Event, Lock, Thread
from typing import Any, Self

import numpy as np
import pymap3d

from crossbearing.errors import InputError
from crossbearing.live.sighting import Floats, colour_of, place_of, status_of
from crossbearing.locating.files import of_records
from crossbearing.locating.fix import Fix
from crossbearing.locating.locate import locate_emitters
from crossbearing.output.records import Record

MOST_RECORDS = 2000
_MOST_LINES, _MOST_FIXES = 120, 16  # that are drawn
_STEP_M = 10.0  # a GPS receiver that stands still wanders by less
_DEGREE_M = 111_200.0  # of a great circle; used only over the distance between two updates
_PERIOD_S = 1.0
_BUSY_SHARE = 0.1  # of the time, so that locating never holds up the bearings
_NO_HEADING = "Lines of bearing need the array's heading."
_NO_FIX = "No fix yet: the station must move until its lines of bearing cross."


class Chart:
    """Keeps a bounded sample of a run's records, and locates from it on a thread of its own."""

    def __init__(self, show: Callable[[dict[str, Any]], None]) -> None:
        self._show = show
        self._kept: list[tuple[Record, int]] = []
        self._latest: Record = {}
        self._lock, self._changed, self._ended = Lock(), Event(), Event()
        self._thread = Thread(target=self._keep_up, name="chart", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._changed.set()
        self._thread.join()

    def add(self, records: Sequence[Record], signals: Sequence[int]) -> None:
        """A signal's bearings are kept once for each place, since more would show nothing new."""
        for record, signal in zip(records, signals, strict=True):
            if place_of(record) is None:
                continue
            with self._lock:
                self._latest = record
                last = next((old for old, own in reversed(self._kept) if own == signal), None)
                moved = last is None or _distance_m(last, record) >= _STEP_M
                if moved and any(s.get("bearing_deg") is not None for s in record["sources"]):
                    self._kept.append((record, signal))
                if len(self._kept) > MOST_RECORDS:
                    self._kept = _thinned(self._kept)
            self._changed.set()

    def _keep_up(self) -> None:
        while self._changed.wait() and not self._ended.is_set():
            self._changed.clear()
            began = time.thread_time()
            self._show(self.view())
            self._ended.wait(max(_PERIOD_S, (time.thread_time() - began) / _BUSY_SHARE))

    def view(self) -> dict[str, Any]:
        """Positions are metres east and north of the station, whose own is the path's last."""
        with self._lock:
            kept, latest = list(self._kept), self._latest
        path = _on_plan(np.array([place_of(record) for record, _ in [*kept, (latest, 0)]]), latest)
        lines = [
            [*origin, round(source["bearing_deg"], 2), colour_of(source, signal)]
            for origin, (record, signal) in zip(path, kept, strict=False)
            for source in record["sources"]
            if status_of(record, source) == "ok"
        ]
        fixes = [fix for fix in _fixes([record for record, _ in kept]) if len(fix.used)]
        fixes = sorted(fixes, key=lambda fix: fix.status != "ok")[:_MOST_FIXES]
        return {
            "origin": place_of(latest),
            "metres_per_unit": _metres_per_unit(latest),
            "path": path,
            "lines": [lines[at] for at in _spread(len(lines), _MOST_LINES)],
            "fixes": [_described(fix, at, latest) for at, fix in enumerate(fixes)],
            "remark": _NO_HEADING if latest.get("heading_deg") is None else _NO_FIX,
        }


def _fixes(records: list[Record]) -> list[Fix]:
    if len({place_of(record) for record in records}) < 2:
        return []
    try:
        return list(locate_emitters(**of_records(records, "the station")._asdict()))
    except InputError:  # no bearing is usable yet
        return []


def _thinned(kept: list[tuple[Record, int]]) -> list[tuple[Record, int]]:
    """Halve the older half, so that the start of a long drive is never wholly forgotten."""
    half = len(kept) // 2
    return [kept[at] for at in _spread(half, half // 2)] + kept[half:]


def _spread(count: int, most: int) -> list[int]:
    """Up to `most` of `count` indices. An even stride could miss a signal that takes turns."""
    return sorted(np.argsort(np.arange(count) * (5**0.5 - 1) / 2 % 1)[:most].tolist())


def _on_plan(places: Floats, origin: Record) -> list[list[float]]:
    """`places` is ``(count, 2)``, with east first."""
    if origin.get("latitude") is None:
        return (places - [origin["x"], origin["y"]]).round(1).tolist()
    centre = origin["latitude"], origin["longitude"], 0
    east, north, _ = pymap3d.geodetic2enu(places[:, 1], places[:, 0], 0, *centre)
    return np.column_stack([east, north]).round(1).tolist()


def _metres_per_unit(origin: Record) -> list[float]:
    if origin.get("latitude") is None:
        return [1.0, 1.0]
    return [_DEGREE_M * math.cos(math.radians(origin["latitude"])), _DEGREE_M]


def _distance_m(one: Record, other: Record) -> float:
    return math.hypot(*_on_plan(np.array([place_of(one)]), other)[0])


def _described(fix: Fix, number: int, origin: Record) -> dict[str, Any]:
    order = -1 if fix.geographic else 1
    return {
        "name": chr(ord("A") + number),
        "place": ", ".join(
            format(value, ".5f" if fix.geographic else ".1f") for value in fix.position
        ),
        "position": _on_plan(fix.position[None, ::order], origin)[0],
        "ellipse": _on_plan(fix.outline(36)[:, ::order], origin),
        "major_m": fix.ellipse[0],
        "frequency_hz": fix.frequency_hz,
        "status": fix.status,
    }
