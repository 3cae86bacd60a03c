"""What a receiver's protocol hands over, and how it fails."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

PATIENCE_S = 5.0
"""How long a connection may be silent before it is taken for dead. A cable that is pulled, or a
receiver that loses power, closes nothing."""
POLL_S = 0.1
"""How soon a thread that waits for data notices that the run has ended."""


class Frame(NamedTuple):
    """One frame, packet or message."""

    samples: NDArray[Any]
    """``(channels, samples)``."""
    utc: datetime
    """The time of the first sample."""
    frequency: float | None = None
    sample_rate: float | None = None
    follows: bool = True
    """False if the protocol shows a gap before these samples, or a change of settings."""
    lost: int | None = None
    """How many frames are missing before this one, if the receiver's own count shows it."""
    unusable: str | None = None
    """The kind of frame that this is, if no bearing can be taken from it."""
    remark: str | None = None
    """Something that the user should hear once."""

    @property
    def duration_s(self) -> float:
        return self.samples.shape[1] / self.sample_rate if self.sample_rate else 0.0


class Client(Protocol):
    """One side of a protocol. It outlives its connections, and so can count across them."""

    frames_are_blocks: bool
    """Whether a frame is long enough to estimate from, or only a piece of a stream."""

    def frames(self) -> Iterator[Frame]:
        """Connect, and yield frames until the connection fails with `OSError` or `OutOfStep`."""


class OutOfStep(Exception):
    """The bytes that came are not what the protocol has at this point."""


def began_just_now(length: int, sample_rate: float | None) -> datetime:
    """By this computer's clock, the time of the first of `length` samples that have just come."""
    return datetime.now(UTC) - timedelta(seconds=length / sample_rate if sample_rate else 0)
