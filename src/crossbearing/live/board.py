"""What is on show: the latest signals and their recent past, in bounded memory."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import PurePath
from threading import Lock
from typing import Any

from crossbearing.estimation.status import MEANING
from crossbearing.live.kraken import has_bearing
from crossbearing.live.sighting import Sighting, colour_of, place_of, status_of
from crossbearing.output.records import Record

HISTORY_S = 120.0
LISTED_S = 30.0
"""How long a signal of a scan stays in the table after it was last heard."""
MOST_SIGNALS = 64
_MOST_POINTS = 8000
_POINT_SPACING_S = 0.05  # under a pixel of the time axis
_KRAKEN_S = 1.0  # a burst stays on their pages for this long, so that a poll does not miss it
_SILENCE_S, _SILENT_BLOCKS = 2.0, 3  # data have stopped after both of these without a result


@dataclass
class _Signal:
    number: int
    sighting: Sighting
    seen_s: float
    plotted_s: float = -math.inf
    listed_hz: float = 0.0
    """Its first frequency. A measured one wavers, which would shuffle the table's rows."""


class Board:
    """Written by the thread that estimates, and read by the server's.

    Every change has a rising version, so a reader asks for what came after the one that it has.
    Nothing is kept for a reader, and so one that has stopped reading costs nothing.
    """

    def __init__(self, station: str | None, clock: Callable[[], float] = time.monotonic) -> None:
        self.station, self.version = station, 0
        self.on_change: Callable[[], object] = lambda: None
        self._clock, self._began = clock, clock()
        self._lock, self._numbers = Lock(), count()
        self._signals: list[_Signal] = []
        self._with_bearings: list[_Signal] = []
        self._points: deque[tuple[int, list[Any]]] = deque(maxlen=_MOST_POINTS)
        self._map: tuple[int, dict[str, Any] | None] = (0, None)
        self._note: tuple[float, str] = (-math.inf, "")
        self._latest: Record = {}
        self._updated_s: float | None = None
        self._block_s = self._interval_s = 0.0
        self._ended = False

    def add(self, sightings: Sequence[Sighting], block_s: float | None) -> list[int]:
        """Show the next part of the recording, which lasts `block_s` and may hold no signal.

        Returns the number of the signal that each sighting was taken for.
        """
        now = self._now()
        newest = max((seen.end_unix_s for seen in sightings), default=0.0)
        with self._lock:
            self.version += 1
            # Results may come more seldom than blocks last, but one long wait is an outage.
            interval_s = 0.0 if self._updated_s is None else now - self._updated_s
            self._block_s = max(block_s or 0.0, min(interval_s, self._interval_s))
            self._updated_s, self._interval_s = now, interval_s
            self._signals = [old for old in self._signals if now - old.seen_s < LISTED_S]
            numbers = [self._add(seen, now - (newest - seen.end_unix_s)) for seen in sightings]
            self._signals = sorted(self._signals, key=lambda old: old.seen_s)[-MOST_SIGNALS:]
            if any(map(has_bearing, sightings)):
                self._with_bearings = [s for s in self._signals if now - s.seen_s <= _KRAKEN_S]
        self.on_change()
        return numbers

    def _add(self, seen: Sighting, at_s: float) -> int:
        record = seen.record
        if _frame_of(record) != _frame_of(self._latest):  # the old angles mean something else
            self._signals = []
            self._points.clear()
        self._latest = record
        same = [old for old in self._signals if _same_signal(old.sighting.record, record)]
        signal = _Signal(same[0].number if same else next(self._numbers), seen, at_s)
        self._signals = [old for old in self._signals if not any(old is s for s in same)]
        self._signals.append(signal)
        signal.listed_hz = same[0].listed_hz if same else record["frequency_hz"] or 0.0
        if same and at_s - same[0].plotted_s < _POINT_SPACING_S:
            signal.plotted_s = same[0].plotted_s
            return signal.number
        signal.plotted_s = at_s
        for source in _sources(signal):
            fields = ("dial_deg", "std_deg", "colour", "track", "track_dial_deg")
            point = [round(at_s, 2), source["status"] == "ok", *(source[name] for name in fields)]
            self._points.append((self.version, point))
        return signal.number

    def show_map(self, view: dict[str, Any]) -> None:
        with self._lock:
            self.version += 1
            self._map = self.version, view
        self.on_change()

    def note(self, text: str) -> None:
        """Show a line about the receiver for a while."""
        self._note = self._now(), text

    def end(self) -> None:
        with self._lock:
            self.version += 1
            self._ended = True
        self.on_change()

    def with_bearings(self) -> list[Sighting]:
        """The last signals that had a bearing. As under Kraken's squelch, they stay."""
        return [signal.sighting for signal in self._with_bearings]

    def view(self, after: int = 0) -> dict[str, Any]:
        """What the page draws. The points and the map are those newer than version `after`."""
        with self._lock:
            version, signals, latest = self.version, list(self._signals), self._latest
            points = [*takewhile(lambda point: point[0] > after, reversed(self._points))]
            updated_s, (map_version, map_view) = self._updated_s, self._map
        now = self._now()
        signals.sort(key=lambda signal: (signal.listed_hz, signal.number))
        noted_s, note = self._note
        return {
            "version": version,
            "state": self._state(now),
            "note": note if now - noted_s < LISTED_S or self._state(now) != "live" else "",
            "now_s": now,
            "updated_s": updated_s,
            "history_s": HISTORY_S,
            "station": self.station,
            "file": _without_folders(latest.get("file", "")),
            **{name: latest.get(name) for name in ("utc", "time_s", "heading_deg")},
            "place": place_of(latest),
            "signals": [_described(signal) for signal in signals],
            "points": [point for _, point in reversed(points)],
            "map": map_view if map_version > after else None,
        }

    def _now(self) -> float:
        return self._clock() - self._began

    def _state(self, now: float) -> str:
        if self._ended:
            return "ended"
        if self._updated_s is None:
            return "waiting"
        silent = now - self._updated_s > max(_SILENCE_S, _SILENT_BLOCKS * self._block_s)
        return "stopped" if silent else "live"


def _frame_of(record: Record) -> str:
    return "array" if record.get("heading_deg") is None else "compass"


def _same_signal(old: Record, new: Record) -> bool:
    """Only a scan has several signals. There, their bands or their tracks tell them apart."""
    if "bandwidth_hz" not in new:
        return True
    apart_hz = abs((old["frequency_hz"] or 0) - (new["frequency_hz"] or 0))
    if apart_hz > max(old["bandwidth_hz"], new["bandwidth_hz"]) / 2:
        return False
    before, now = ({s.get("track") for s in one["sources"]} - {None} for one in (old, new))
    return not (before and now and before.isdisjoint(now))


def _without_folders(name: str) -> str:
    return name if "://" in name else PurePath(name).name


def _described(signal: _Signal) -> dict[str, Any]:
    record = signal.sighting.record
    return {
        "number": signal.number,
        "seen_s": signal.seen_s,
        "meaning": MEANING[record["status"]],
        **{name: record.get(name) for name in ("block", "status", "frequency_hz", "bandwidth_hz")},
        "spectrum_db": signal.sighting.spectrum_db.round(1).tolist(),
        "heading_deg": record.get("heading_deg"),
        "sources": _sources(signal),
    }


def _sources(signal: _Signal) -> list[dict[str, Any]]:
    """A dial angle runs clockwise from the top: from north, or without a heading from +x."""
    record = signal.sighting.record
    by_compass = _frame_of(record) == "compass"
    angle, sense = ("bearing_deg", 1) if by_compass else ("azimuth_deg", -1)

    def dial(angle_deg: float | None) -> float | None:
        return None if angle_deg is None else round(sense * angle_deg, 2) % 360

    return [
        {
            "dial_deg": dial(source[angle]),
            "track_dial_deg": dial(source.get(f"track_{angle}")),
            "alias_dial_deg": [dial(alias) for alias in source.get(f"alias_{angle}") or ()],
            "std_deg": source["azimuth_std_deg"] and round(source["azimuth_std_deg"], 3),
            "elevation_deg": source["elevation_deg"],
            "power": source["power"],
            "status": status_of(record, source),
            "meaning": MEANING[status_of(record, source)],
            "track": source.get("track"),
            "colour": colour_of(source, signal.number),
        }
        for source in record["sources"]
        if source[angle] is not None
    ]
