"""Bytes as samples, for every SigMF datatype. Integers are scaled to lie within ±1."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.errors import InputError

OTHER_NAMES = {
    "cfile": "cf32",
    "fc32": "cf32",
    "complex64": "cf32",
    "fc64": "cf64",
    "complex128": "cf64",
    "cs8": "ci8",
    "sc8": "ci8",
    "cs16": "ci16",
    "sc16": "ci16",
}
_NAME = re.compile(r"([cr])(f32|f64|[iu]32|[iu]16|[iu]8)(?:_([lb])e)?")


def is_datatype(name: str) -> bool:
    return name in OTHER_NAMES or bool(_NAME.fullmatch(name))


@dataclass(frozen=True)
class Datatype:
    component: np.dtype[Any]
    is_complex: bool

    @classmethod
    def named(cls, name: str) -> "Datatype":
        found = _NAME.fullmatch(OTHER_NAMES.get(name.lower(), name.lower()))
        if not found:
            raise InputError(
                f"{name!r} is not a datatype; use SigMF's names, such as cf32_le, ci16_le or cu8"
            )
        order = ">" if found[3] == "b" else "<"
        return cls(np.dtype(f"{order}{found[2][0]}{int(found[2][1:]) // 8}"), found[1] == "c")

    @property
    def size(self) -> int:
        """Bytes in one sample of one channel."""
        return self.component.itemsize * (1 + self.is_complex)

    def decode(self, data: bytes, channels: int) -> NDArray[Any]:
        """The whole samples in interleaved `data`, as ``(channels, samples)``."""
        width = channels * (1 + self.is_complex)
        count = len(data) // (channels * self.size)
        stored = np.frombuffer(data, self.component, count * width).reshape(count, width)
        values = stored.astype(np.result_type(self.component, np.float32), copy=False)
        if self.component.kind != "f":
            full_scale = 2.0 ** (8 * self.component.itemsize - 1)
            if self.component.kind == "u" and count:
                values -= _zero_of_bytes(values) if self.component.itemsize == 1 else full_scale
            values *= 1 / full_scale
        if self.is_complex:
            values = values.view(np.result_type(values, np.complex64))
        return values.T


def _zero_of_bytes(values: NDArray[Any]) -> NDArray[Any] | float:
    """Each column's mean, unless the block is short or a signal sits at the centre frequency.

    Writers put a byte's zero anywhere from 127 to 128. A fixed choice would leave the same offset
    in every channel, which looks like a source at broadside.
    """
    count = len(values)
    mean = np.einsum("ij->j", values, dtype=float) / count
    by_chance = 5 * values[:1024].std(axis=0).max() / count**0.5
    offset_alone = count >= 64 and np.all(abs(mean - 127.5) < 1 + by_chance)
    return mean.astype(values.dtype) if offset_alone else 127.5
