"""Keeping a receiver's frames coming: reconnecting, and accounting for those that do not come."""

import math
import time
import warnings
from collections import Counter
from collections.abc import Generator, Iterator
from threading import Event, Thread

from crossbearing.errors import InputError
from crossbearing.recordings.receivers.backlog import LAG_S, Backlog
from crossbearing.recordings.receivers.frame import Client, Frame, OutOfStep
from crossbearing.recordings.segment import RecordingWarning

_RETRY_S = 0.25
_REPORT_EVERY_S = 5.0


class ReceiverWarning(RecordingWarning):
    """Something has happened to the connection or its frames."""


class Link:
    """Waits for a receiver's first usable frame when it is made, and then hands them on."""

    def __init__(self, client: Client, name: str, stop: Event) -> None:
        self._name, self._stop = name, stop
        self._events = _reconnecting(client, name, stop)
        self._tally = _Tally(name)
        for event in self._events:
            if not isinstance(event, Frame):
                _tell(event)
            elif event.unusable:
                self._tally.count(event)
            else:
                self._first = [event]
                self.channels, self.sample_rate = len(event.samples), event.sample_rate
                break

    def frames(self) -> Generator[Frame | None, None, None]:
        """Usable frames until `close`, and None after each `LAG_S` without one."""
        if not self._first:
            raise InputError(f"{self._name} has been read already; open it again")
        backlog, broken, waiting_since = Backlog(self._stop), False, time.monotonic()
        backlog.put(self._first.pop())
        Thread(target=_pump, args=(self._events, backlog), name=self._name, daemon=True).start()
        try:
            while not self._stop.is_set():
                event = backlog.take(LAG_S)
                self._tally.count(event)
                if isinstance(event, Frame) and not event.unusable:
                    self._check_channels(event)
                    yield event._replace(follows=event.follows and not (broken or event.lost))
                    broken, waiting_since = False, time.monotonic()
                    continue
                broken |= isinstance(event, Frame | int)
                if time.monotonic() - waiting_since >= LAG_S:
                    yield None
                    waiting_since = time.monotonic()
        finally:
            self.close()

    def close(self) -> None:
        if not self._stop.is_set():
            self._stop.set()
            self._tally.sum_up()

    def _check_channels(self, frame: Frame) -> None:
        if len(frame.samples) != self.channels:
            raise InputError(
                f"{self._name} changed from {self.channels} to {len(frame.samples)} channels; "
                "start again with the new `array=`"
            )


def _pump(events: Iterator[Frame | str], backlog: Backlog) -> None:
    try:
        for event in events:
            backlog.put(event)
    except Exception as error:
        backlog.put(error)


def _reconnecting(client: Client, name: str, stop: Event) -> Iterator[Frame | str]:
    """The frames of one connection after another, with a note at each change."""
    heard: float | None = None  # when the last frame came
    duration_s, down = 0.0, False
    while not stop.is_set():
        try:
            for frame in client.frames():
                if down and frame.unusable != "stale":
                    if heard and frame.lost is None and duration_s:
                        missed = (time.monotonic() - heard) / duration_s
                        frame = frame._replace(lost=max(round(missed) - 1, 0))
                    yield f"{name} is sending{' again' * bool(heard)}"
                    frame, down = frame._replace(follows=False), False
                heard, duration_s = time.monotonic(), frame.duration_s
                yield frame
                if stop.is_set():
                    return
        except (OSError, OutOfStep) as error:
            if isinstance(error, OutOfStep) and not heard:
                raise InputError(str(error)) from None
            if not down:
                cause = str(getattr(error, "strerror", None) or error).removeprefix(name).strip()
                yield f"no data from {name}: {cause[:1].lower()}{cause[1:]}; trying again"
            down = True
            stop.wait(_RETRY_S)


class _Tally:
    """Counts what becomes of the frames, and tells the user without flooding them."""

    def __init__(self, name: str) -> None:
        self._name, self._used = name, 0
        self._skipped: Counter[str] = Counter()
        self._missing: Counter[str] = Counter()
        self._untold: Counter[str] = Counter()
        self._remarks: set[str] = set()
        self._told_at = -math.inf

    def count(self, event: Frame | str | int | None) -> None:
        if isinstance(event, str):
            _tell(event)
        elif isinstance(event, int):
            self._untold["dropped to keep up"] += event
        elif event:
            self._count_frame(event)
        if self._untold and time.monotonic() - self._told_at > _REPORT_EVERY_S:
            self._missing += self._untold
            so_far = self._missing.total()
            _tell(f"{self._name}: frames {_listed(self._untold)}; {so_far:,} missing so far")
            self._untold, self._told_at = Counter(), time.monotonic()

    def _count_frame(self, frame: Frame) -> None:
        if frame.lost:
            self._untold["lost"] += frame.lost
        if frame.unusable:
            if not self._skipped[frame.unusable]:
                _tell(f"skipping {frame.unusable} frames")
            self._skipped[frame.unusable] += 1
            return
        self._used += 1
        if frame.remark and frame.remark not in self._remarks:
            self._remarks.add(frame.remark)
            _tell(f"{self._name} {frame.remark}")

    def sum_up(self) -> None:
        if others := self._missing + self._untold + self._skipped:
            _tell(f"{self._name}: frames used: {self._used:,}, {_listed(others)}")


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{fate}: {count:,}" for fate, count in counts.items())


def _tell(message: str) -> None:
    """Warn every time. Python would remember each message for ever, and show it only once."""
    warnings.warn_explicit(message, ReceiverWarning, __file__, 0)
