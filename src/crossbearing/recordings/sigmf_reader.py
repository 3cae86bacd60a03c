"""SigMF recordings, collections and archives, with the ``spatial`` extension.

The samples are located here because the ``sigmf`` package (1.14) reads capture headers as
samples, narrows cf64, and drops all but one of an archive's recordings.
"""

import hashlib
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.compass import Attitude
from crossbearing.errors import InputError, positive_number, whole_number
from crossbearing.limits import MAX_SENSORS
from crossbearing.recordings.datatype import Datatype
from crossbearing.recordings.joining import side_by_side
from crossbearing.recordings.raw import report_part_sample
from crossbearing.recordings.segment import Beacon, Point, Segment, Source, parsing, warn
from crossbearing.recordings.sigmf_files import ARCHIVES, Find, in_archive, in_folder
from crossbearing.recordings.stream import Take, take_from

META, DATA, COLLECTION = ".sigmf-meta", ".sigmf-data", ".sigmf-collection"
SUFFIXES = (META, DATA, COLLECTION, *ARCHIVES)

_PLACE_KEYS = {"core:sample_start", "core:global_index", "core:datetime", "core:header_bytes"}
_STAMP_SLACK_S = 1e-3  # many recorders write whole milliseconds

Json = dict[str, Any]


def open_sigmf(path: Path, name: str | None = None) -> Source:
    """Open `path`; `name` chooses among the recordings of an archive."""
    with parsing(path, "SigMF"):
        if path.name.lower().endswith(ARCHIVES):
            return _archive(path, name)
        if path.suffix.lower() == COLLECTION:
            return _collection(in_folder(path.parent), path.name)
        meta = path.name if path.suffix.lower() == META else path.stem + META
        return _recording(in_folder(path.parent), meta)


def _archive(path: Path, name: str | None) -> Source:
    names, find = in_archive(path)
    recordings = [full for full in names if full.endswith(META)]
    collections = [full for full in names if full.endswith(COLLECTION)]
    if name is not None:
        return _recording(find, name.removesuffix(META) + META)
    if collections:
        return _collection(find, collections[0])
    if not recordings:
        raise InputError(f"{path} holds no {META} file: it is truncated, or is not SigMF")
    sources = [_recording(find, recording) for recording in recordings]
    if len(sources) == 1:
        return sources[0]
    if len({source.first_channel for source in sources} - {None}) == len(sources):
        return side_by_side(sources)
    listed = ", ".join(PurePosixPath(recording).stem for recording in recordings[:8])
    raise InputError(f"{path} holds several recordings ({listed}); choose one with `variable=`")


def _collection(find: Find, name: str) -> Source:
    member = find(name)
    collection = member.json()["collection"]
    streams = collection["core:streams"]
    whole_number(f"the number of streams in {member.name}", len(streams), 1, MAX_SENSORS)
    sources: list[Source] = []
    for stream in streams:
        stem, digest = (stream["name"], stream.get("hash")) if isinstance(stream, dict) else stream
        meta = stem.removesuffix(META) + META
        if digest and hashlib.sha512(find(meta).content()).hexdigest() != digest.lower():
            warn(f"{meta} has been changed since {member.name} was written")
        before = sum(source.channels for source in sources)
        sources.append(_recording(find, meta, collection.get("spatial:element_geometry"), before))
    joined = side_by_side(sources)
    return replace(joined, files=(member.on_disk, *joined.files))


def _recording(find: Find, name: str, geometry: list[Json] | None = None, place: int = 0) -> Source:
    """One recording. A collection lends it a `geometry` and a `place` among the channels."""
    meta = find(name)
    metadata = meta.json()
    header = metadata["global"]
    datatype = Datatype.named(header["core:datatype"])
    channels = header.get("core:num_channels", 1)
    channels = whole_number(f"core:num_channels in {meta.name}", channels, 1, MAX_SENSORS)
    dataset = header.get("core:dataset", PurePosixPath(name).stem + DATA)
    if PurePosixPath(dataset).name != dataset:
        raise InputError(f"core:dataset in {meta.name} must name a file beside it, not {dataset!r}")
    data = find(str(PurePosixPath(name).with_name(dataset)))
    if geometry is None and "core:collection" in header:
        geometry = _shared_geometry(find, header["core:collection"])
    stride = channels * datatype.size
    end = data.size - _count(header, "core:trailing_bytes")
    captures = metadata.get("captures") or [{"core:sample_start": 0}]
    offset = _count(header, "core:offset")
    # Some writers count their captures from the file's start, and not from core:offset.
    origin = offset if _count(captures[0], "core:sample_start") >= offset else 0
    spans = list(_spans(captures, origin, stride, end))
    beacons = [_beacon(capture) for capture in captures]
    rate = header.get("core:sample_rate")
    rate = None if rate is None else positive_number(f"core:sample_rate in {meta.name}", rate)
    place = whole_number(
        "spatial:channel_index", header.get("spatial:channel_index", place), 0, MAX_SENSORS
    )

    def read(
        take: Take, position: int, turn: NDArray[Any] | None, offset: int, count: int
    ) -> NDArray[Any]:
        with parsing(data.name, "SigMF data"):
            samples = datatype.decode(take(position + offset * stride, count * stride), channels)
        return samples if turn is None else samples * turn.astype(np.result_type(samples, 1j))

    def segments() -> Iterator[Segment]:
        previous: Segment | None = None
        with data.open() as file:
            for number, (position, length) in enumerate(spans):
                capture, before = captures[number], captures[max(number - 1, 0)]
                with parsing(meta.name, "SigMF"):
                    points = capture.get("spatial:element_geometry", geometry)
                    segment = Segment(
                        read=partial(read, take_from(file), position, _turn(capture, channels)),
                        file=str(meta.on_disk),
                        start=capture["core:sample_start"],
                        length=length,
                        dropped=_dropped(capture, offset - origin),
                        time_s=_seconds_between(captures[0], capture, rate),
                        utc=_utc(capture),
                        sample_rate=rate,
                        frequency=float(capture.get("core:frequency") or 0) or None,
                        positions=_positions(points, channels, place) if points else None,
                        attitude=_attitude(capture),
                        beacon=beacons[number],
                        geolocation=_geolocation(capture, header, meta.name),
                    )
                    if previous and _conditions(capture) == _conditions(before):
                        stamp = capture.get("core:datetime")
                        copied = stamp is None or stamp == before.get("core:datetime")
                        segment = _carried_on(previous, segment, stamped=not copied)
                yield segment
                previous = segment
        if spans[-1][0] >= end and len(spans) > 1:
            missing = sum(position >= end for position, _ in spans)
            warn(f"{data.name} is truncated: it ends before its last {missing:,} captures")
        else:
            report_part_sample(data.name, max(end - spans[-1][0], 0), stride)

    partial_array = header.get("spatial:num_elements", channels) > channels
    beside = {"core:dataset": dataset} if data.on_disk != meta.on_disk else {}
    return Source(
        segments=segments,
        files=(meta.on_disk, data.on_disk),
        channels=channels,
        length=sum(length for _, length in spans),
        sample_rate=rate,
        beacons=frozenset(beacon for beacon in beacons if beacon is not None),
        first_channel=place if partial_array and "spatial:channel_index" in header else None,
        sigmf={**metadata, "global": header | beside},
    )


def _shared_geometry(find: Find, collection: str) -> list[Json] | None:
    try:
        member = find(PurePosixPath(collection).name.removesuffix(COLLECTION) + COLLECTION)
    except (FileNotFoundError, InputError):  # a recording may travel without its collection
        return None
    return member.json()["collection"].get("spatial:element_geometry")


def _count(fields: Json, key: str) -> int:
    return whole_number(key, fields.get(key, 0), 0, 2**64)


def _spans(captures: list[Json], origin: int, stride: int, end: int) -> Iterator[tuple[int, int]]:
    """Each capture's first byte, and how many of its samples the file holds."""
    starts = [whole_number("core:sample_start", c["core:sample_start"], 0, 2**64) for c in captures]
    if starts != sorted(starts):
        raise InputError("SigMF captures must be sorted by core:sample_start")
    headers = 0
    for capture, start, following in zip(captures, starts, [*starts[1:], 2**65], strict=True):
        headers += _count(capture, "core:header_bytes")
        position = (start - origin) * stride + headers
        yield position, max(min(following - start, (end - position) // stride), 0)


def _conditions(capture: Json) -> Json:
    return {key: value for key, value in capture.items() if key not in _PLACE_KEYS}


def _carried_on(previous: Segment, segment: Segment, *, stamped: bool) -> Segment:
    """`segment`, marked as following an equivalent capture unless samples are missing between."""
    rate = segment.sample_rate
    elapsed = timedelta(seconds=(segment.start - previous.start) / rate if rate else 0)
    due = previous.utc and previous.utc + elapsed
    if segment.dropped != previous.dropped:
        return segment
    if stamped:
        late_s = (segment.utc - due).total_seconds() if segment.utc and due else 0
        return segment._replace(follows=abs(late_s) <= _STAMP_SLACK_S)
    if not rate or previous.time_s is None:
        return segment._replace(follows=True)
    time_s = previous.time_s + (segment.start - previous.start) / rate
    return segment._replace(follows=True, time_s=time_s, utc=due)


def _utc(capture: Json) -> datetime | None:
    if "core:datetime" not in capture:
        return None
    # Python has no leap second, so that one is read as the second which follows it.
    text, leap = re.subn(r"(?<=\d\d:\d\d:)60", "59", capture["core:datetime"].upper())
    moment = datetime.fromisoformat(text) + timedelta(seconds=leap)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _seconds_between(first: Json, capture: Json, rate: float | None) -> float | None:
    began, now = _utc(first), _utc(capture)
    if began and now and not (rate and "core:global_index" in capture):
        return (now - began).total_seconds()
    recorded = capture["core:sample_start"] - first["core:sample_start"]
    return (recorded + _dropped(capture) - _dropped(first)) / rate if rate else None


def _dropped(capture: Json, unstated: int = 0) -> int:
    start = capture["core:sample_start"]
    return capture.get("core:global_index", start + unstated) - start


def _turn(capture: Json, channels: int) -> NDArray[np.complex128] | None:
    """The factor that undoes the capture's phase offset."""
    offset = np.radians(np.asarray(capture.get("spatial:phase_offset", 0), float))
    return np.exp(-1j * np.broadcast_to(offset, channels))[:, None] if offset.any() else None


def _positions(geometry: list[Json], channels: int, place: int) -> tuple[Point | None, ...]:
    own = geometry if len(geometry) == channels else geometry[place : place + channels]
    if len(own) != channels:
        raise InputError(
            f"spatial:element_geometry has {len(geometry)} points, "
            f"too few for channels {place} to {place + channels - 1}"
        )
    return tuple(_point(*element["point"]) if "point" in element else None for element in own)


def _point(x: float, y: float, z: float) -> Point:
    return float(x), float(y), float(z)


def _attitude(capture: Json) -> Attitude | None:
    boresight = capture.get("spatial:aperture_bearing", {})
    heading = boresight.get("azimuth", capture.get("spatial:aperture_azimuth"))
    if heading is None:
        return None
    roll = capture.get("spatial:aperture_rotation", 0)
    return Attitude(float(heading), float(boresight.get("elevation", 0)), float(roll))


def _geolocation(capture: Json, header: Json, name: str) -> tuple[float, float] | None:
    """The latitude and longitude of a GeoJSON point, which has them the other way round."""
    match capture.get("core:geolocation", header.get("core:geolocation")):
        case None:
            return None
        case {"coordinates": [int() | float() as longitude, int() | float() as latitude, *_]} if (
            abs(latitude) <= 90 and abs(longitude) <= 360
        ):
            return float(latitude), float(longitude)
    warn(f"core:geolocation in {name} is no GeoJSON point [longitude, latitude], and was left out")
    return None


def _beacon(capture: Json) -> Beacon | None:
    if "spatial:calibration" not in capture:
        return None
    marks = capture["spatial:calibration"]
    if "azimuth" in (bearing := marks.get("bearing", {})):
        direction = -float(bearing["azimuth"]), float(bearing.get("elevation", 0))
        return Beacon(direction, float(bearing.get("range", 0)) or None)
    x, y, z = _point(*marks.get("cal_geometry", {}).get("point", (0, 0, 0)))
    if not (x or y or z):
        return Beacon()
    direction = math.degrees(math.atan2(y, x)), math.degrees(math.atan2(z, math.hypot(x, y)))
    return Beacon(direction, math.hypot(x, y, z))
