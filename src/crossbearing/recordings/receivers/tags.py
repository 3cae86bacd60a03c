"""The header that GNU Radio's ZeroMQ sinks put before the samples when "Pass Tags" is on."""

import math
import struct
from typing import NamedTuple

_OPENING = b"\xf0\x5f\x01"  # a magic number and the header's version
_COUNTS = struct.Struct("<QQ")

# A tag's key, value and source are serialised "polymorphic types", each led by a byte for its kind.
_SYMBOL, _UNIFORM_VECTOR = 2, 10
_NUMBERS = {3: ">i", 4: ">d", 11: ">Q", 13: ">q"}
_FIXED_BYTES = {0: 0, 1: 0, 5: 16, 6: 0}  # true, false, a complex number, nil
_PAIRS, _SEQUENCES = (7, 9), (8, 12)  # a pair or a dictionary; a vector or a tuple
_ELEMENT_BYTES = (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)


class Tag(NamedTuple):
    item: int
    """The item that it belongs to, counted from the start of the message."""
    key: str
    value: float


class Tagged(NamedTuple):
    first_item: int
    """How many items the sink had taken before this message."""
    tags: list[Tag]
    """Those whose value is a number above zero."""
    header_bytes: int


def read_tags(message: memoryview) -> Tagged | None:
    """The message's header, or None if it starts with samples."""
    if message[: len(_OPENING)] != _OPENING:
        return None
    try:
        first, count = _COUNTS.unpack_from(message, len(_OPENING))
        at, tags = len(_OPENING) + _COUNTS.size, []
        for _ in range(count):
            (item,) = struct.unpack_from("<Q", message, at)
            key, at = _value(message, at + 8)
            value, at = _value(message, at)
            _, at = _value(message, at)
            if isinstance(key, str) and isinstance(value, float) and 0 < value < math.inf:
                tags.append(Tag(item - first, key, value))
    except (struct.error, LookupError):  # samples that began like a header by chance
        return None
    return Tagged(first, sorted(tags), at) if at <= len(message) else None


def _value(message: memoryview, at: int) -> tuple[str | float | None, int]:
    """The symbol or number at byte `at`, or None for any other kind, and the byte after it."""
    value: str | float | None = None
    outermost, left = message[at], 1
    while left:
        kind, at, left = message[at], at + 1, left - 1
        if kind == _SYMBOL:
            (size,) = struct.unpack_from(">H", message, at)
            value, at = bytes(message[at + 2 : at + 2 + size]).decode("latin-1"), at + 2 + size
        elif kind in _NUMBERS:
            value = float(*struct.unpack_from(_NUMBERS[kind], message, at))
            at += struct.calcsize(_NUMBERS[kind])
        elif kind in _PAIRS:
            left += 2
        elif kind in _SEQUENCES:
            left, at = left + struct.unpack_from(">I", message, at)[0], at + 4
        elif kind == _UNIFORM_VECTOR:
            element, count, padding = struct.unpack_from(">BIB", message, at)
            at += 6 + padding + count * _ELEMENT_BYTES[element]
        else:
            at += _FIXED_BYTES[kind]
    return (value if outermost == _SYMBOL or outermost in _NUMBERS else None), at
