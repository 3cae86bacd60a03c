"""Frames on their way from the thread that receives them to the one that estimates."""

import time
from collections import deque
from threading import Condition, Event

from crossbearing.recordings.receivers.frame import POLL_S, Frame

LAG_S = 1.0
"""The longest that a frame waits for its turn while newer ones arrive."""
_MOST_BYTES = 2**28  # over twice what a KrakenSDR sends in that time
_MOST_NOTES = 16


class Backlog:
    """A queue that is emptied when it falls behind.

    Dropping only the oldest frame would keep the delay at its limit, and would cut what is left
    into runs too short to fill a block.
    """

    def __init__(self, stop: Event) -> None:
        self._stop, self._changed = stop, Condition()
        self._frames: deque[tuple[float, Frame]] = deque()
        self._notes: deque[str | Exception] = deque(maxlen=_MOST_NOTES)
        self._bytes = self._dropped = 0

    def put(self, event: Frame | str | Exception) -> None:
        with self._changed:
            if isinstance(event, Frame):
                self._put_frame(event)
            else:
                self._notes.append(event)
            self._changed.notify_all()

    def _put_frame(self, frame: Frame) -> None:
        while self._bytes > _MOST_BYTES and not (self._is_late() or self._stop.is_set()):
            self._changed.wait(POLL_S)
        if self._is_late():
            self._dropped += sum(1 + (old.lost or 0) for _, old in self._frames)
            self._frames.clear()
            self._bytes = 0
        self._frames.append((time.monotonic(), frame))
        self._bytes += frame.samples.nbytes

    def _is_late(self) -> bool:
        return bool(self._frames) and time.monotonic() - self._frames[0][0] > LAG_S

    def take(self, timeout_s: float) -> Frame | str | int | None:
        """A frame, a note, the number of frames just dropped, or None if nothing came in time.

        An error of the receiving thread is raised here, after the frames that came before it.
        """
        with self._changed:
            if not self._changed.wait_for(lambda: self._frames or self._notes, timeout_s):
                return None
            if self._notes and (isinstance(self._notes[0], str) or not self._frames):
                if isinstance(note := self._notes.popleft(), Exception):
                    raise note
                return note
            if self._dropped:
                dropped, self._dropped = self._dropped, 0
                return dropped
            _, frame = self._frames.popleft()
            self._bytes -= frame.samples.nbytes
            self._changed.notify_all()
            return frame
