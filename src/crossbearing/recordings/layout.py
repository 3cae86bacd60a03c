"""Which axis of a stored array holds the sensors, and which the snapshots."""

from dataclasses import dataclass, replace

from crossbearing.errors import InputError, whole_number
from crossbearing.recordings.segment import warn

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Layout:
    """What the user has said about a stored array."""

    sensors: int | None = None
    channels: tuple[int, ...] | None = None
    sensor_axis: int | None = None
    snapshot_axis: int | None = None
    covariance: bool = False

    def of_pairs(self) -> "Layout":
        """For an array that keeps each sensor's I and Q as two real channels."""
        channels = self.channels and tuple(2 * at + part for at in self.channels for part in (0, 1))
        return replace(self, sensors=self.sensors and 2 * self.sensors, channels=channels)

    def possible_axes(self, shape: Shape) -> list[int]:
        """The axes that are long enough for the chosen channels, or else as long as the array."""
        if self.channels is not None:
            return [axis for axis, size in enumerate(shape) if size > max(self.channels)]
        return [axis for axis, size in enumerate(shape) if self.sensors in (size, None)]

    def axes(self, shape: Shape, name: str) -> tuple[int, int]:
        """The sensor axis and the snapshot axis of `shape`; for covariances, rows and columns."""
        if self.covariance:
            return self._matrix_axes(shape, name)
        sensor = _given("`sensor_axis=`", self.sensor_axis, shape)
        snapshot = _given("`snapshot_axis=`", self.snapshot_axis, shape)
        if sensor is None:
            sensor = self._sensor_axis(shape, name, snapshot)
        if snapshot is None:
            snapshot = max(axis for axis in range(len(shape)) if axis != sensor)
            if sensor < len(shape) - 2:
                warn(
                    f"{name} has shape {shape}; its last axis was taken for the snapshots "
                    "(`snapshot_axis=` chooses another)"
                )
        if sensor == snapshot:
            raise InputError("`sensor_axis=` and `snapshot_axis=` must differ")
        return sensor, snapshot

    def _sensor_axis(self, shape: Shape, name: str, snapshot: int | None) -> int:
        fits = [axis for axis in self.possible_axes(shape) if axis != snapshot]
        usual = len(shape) - 2
        if self.sensors is None and usual in fits:
            return usual
        if self.channels is not None and len(fits) > 1:
            fits = self._narrowed(shape, fits)
        if len(fits) == 1:
            return fits[0]
        if fits:
            square = len(shape) > 1 and shape[-1] == shape[-2]
            raise InputError(
                f"{name} has shape {shape}, so the sensors could be on axis "
                f"{' or '.join(map(str, fits))}; say which with `sensor_axis=`"
                + (", or give `covariance=True` if that is what it holds" if square else "")
            )
        if self.channels is not None:
            raise InputError(f"{name} has shape {shape}, which has no channel {max(self.channels)}")
        raise InputError(
            f"{name} has shape {shape}, with no axis for the array's {self.sensors} sensors; "
            "check `array=`, or choose among the channels with `channels=`"
        )

    def _narrowed(self, shape: Shape, fits: list[int]) -> list[int]:
        """Chosen channels leave the file's own count open. A far longer axis is time."""
        assert self.channels is not None
        *_, second, longest = sorted(shape)
        if longest >= max(64, 4 * second):
            fits = [axis for axis in fits if shape[axis] != longest]
            if shape[-1] == longest and len(shape) - 2 in fits:
                return [len(shape) - 2]
        elif sorted(self.channels) == list(range(len(self.channels))) != list(self.channels):
            return [axis for axis in fits if shape[axis] == len(self.channels)] or fits
        return fits

    def _matrix_axes(self, shape: Shape, name: str) -> tuple[int, int]:
        fits = self.possible_axes(shape)
        pairs = [axis for axis in fits if axis + 1 in fits and shape[axis] == shape[axis + 1]]
        if self.sensor_axis is not None:
            pairs = [a for a in pairs if a == _given("`sensor_axis=`", self.sensor_axis, shape)]
        if len(pairs) > 1:
            raise InputError(
                f"{name} has shape {shape}; say with `sensor_axis=` which axis is a matrix's rows"
            )
        if not pairs:
            raise InputError(
                f"{name} has shape {shape}, but `covariance=True` needs square matrices with a "
                f"row for each of the {self.sensors or 'array’s'} sensors"
            )
        return pairs[0], pairs[0] + 1


def _given(flag: str, axis: int | None, shape: Shape) -> int | None:
    if axis is None:
        return None
    return whole_number(flag, axis, -len(shape), len(shape) - 1) % len(shape)
