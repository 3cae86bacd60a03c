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

    def decode(self, data: NDArray[np.uint8], channels: int) -> NDArray[Any]:
        """The whole samples in interleaved `data`, as ``(channels, samples)``."""
        count = len(data) // (channels * self.size)
        whole = data[: count * channels * self.size].view(f"V{self.size}")
        return self._values(np.ascontiguousarray(whole.reshape(count, channels).T))

    def decode_planar(self, data: NDArray[np.uint8], channels: int) -> NDArray[Any]:
        """The same for `data` that holds one whole channel after another."""
        return self._values(data.reshape(channels, len(data) // channels))

    def _values(self, rows: NDArray[Any]) -> NDArray[Any]:
        stored = rows.view(self.component)
        parts = stored.astype(np.result_type(self.component, np.float32), copy=False)
        values = parts.view(np.result_type(parts, np.complex64)) if self.is_complex else parts
        if self.component.kind != "f":
            full_scale = 2.0 ** (8 * self.component.itemsize - 1)
            if self.component.kind == "u":
                parts -= 127.5 if full_scale == 128 else full_scale
                if full_scale == 128:
                    _remove_offset(values)
            parts *= 1 / full_scale
        return values


def _remove_offset(values: NDArray[Any]) -> None:
    """Subtract each channel's mean, unless the block is short or a signal sits at the centre.

    Writers put a byte's zero anywhere from 127 to 128. A fixed choice would leave the same offset
    in every channel, which looks like a source at broadside.
    """
    if (count := values.shape[1]) >= 64:
        mean = values.mean(axis=1, keepdims=True)
        by_chance = 5 * values[:, :1024].std(axis=1).max() / count**0.5
        if abs(mean).max() < 1.5 + by_chance:
            values -= mean
