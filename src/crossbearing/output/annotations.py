"""Results as SigMF metadata, with one annotation for each source in each block."""

import json
from bisect import bisect_right
from collections import deque
from pathlib import Path

from crossbearing.arrays.compass import Attitude
from crossbearing.arrays.geometry import Array
from crossbearing.output.records import Record, Results, timestamp
from crossbearing.output.text import Format
from crossbearing.recordings.recording import Block, Recording
from crossbearing.recordings.segment import is_carrier
from crossbearing.recordings.sigmf_writer import SPATIAL, element_geometry
from crossbearing.stations.station import Station

# This extension's name tells a file of estimates from a recording's own metadata. Its fields are
# those of an annotation that SigMF has no name for.
_OURS = {"name": "crossbearing", "version": "1.1.0", "optional": True}
_OUR_FIELDS = (
    *("station", "x", "y", "snr_db"),
    *("track", "track_azimuth_deg", "track_bearing_deg", "track_std_deg", "track_rate_deg_s"),
)
_GAP_S = 1e-3  # a clock's steps below this are its rounding


class Annotations(Format):
    """The recording's metadata, made up where it has none, with the results added.

    The file must give another reader the same true bearings, so it states the heading, frequency,
    rate and geometry that were used. Captures come last, since a stream reveals them as it goes.
    """

    def __init__(
        self,
        recording: Recording,
        path: Path | None,
        station: Station,
        bandwidth_hz: float | None,
    ) -> None:
        self._recording, self._path = recording, path
        self._station, self._bandwidth_hz = station, bandwidth_hz
        self._metadata = recording.source.sigmf or {}
        self._earlier = deque(self._metadata.get("annotations", []))
        self._captures: dict[int, Record] = {}
        self._last: Block | None = None
        self._comma = ""

    def text(self, results: Results) -> str:
        entries = []
        for record in results.records():
            while self._earlier and self._earlier[0].get("core:sample_start", 0) <= record["start"]:
                entries.append(self._earlier.popleft())
            entries += [self._annotation(record, source) for source in record["sources"]]
        listed = self._listed(entries)
        blocks = sorted(filter(None, [results.scanned, *results.blocks]), key=lambda b: b.start)
        opening = "" if self._last else self._opening(blocks[0])
        own = self._metadata.get("captures")
        for block in blocks:
            if (self._station.log or not own) and not self._carries_on(block):
                self._captures[block.start] = self._capture(block)
            self._last = block
        return opening + listed

    def ending(self) -> str:
        captures = self._captures_in_order()
        listed = ",".join(f"\n    {json.dumps(capture)}" for capture in captures)
        return f'{self._listed(list(self._earlier))}\n  ],\n  "captures": [{listed}\n  ]\n}}\n'

    def _captures_in_order(self) -> list[Record]:
        """The recording's own captures, divided wherever a log moved or turned the station."""
        own = [self._amended(capture) for capture in self._metadata.get("captures") or []]
        starts = [capture["core:sample_start"] for capture in own]
        captures = dict(zip(starts, own, strict=True))
        for start, capture in self._captures.items():
            within = dict(own[bisect_right(starts, start) - 1]) if own else {}
            if later := start - within.get("core:sample_start", start):
                within.pop("core:header_bytes", None)
                if "core:global_index" in within:
                    within["core:global_index"] += later
            captures[start] = within | capture
        return [captures[start] for start in sorted(captures)]

    def _opening(self, block: Block) -> str:
        channels = self._recording.source.channels
        header: Record = {
            "core:datatype": "rf32_le" if block.recorded.real else "cf32_le",
            "core:version": "1.2.0",
            "core:num_channels": channels,
            "spatial:num_elements": channels,
            "spatial:channel_index": 0,
        } | self._metadata.get("global", {})
        if block.recorded.sample_rate:
            header["core:sample_rate"] = block.recorded.sample_rate
        ours = {SPATIAL["name"], _OURS["name"]}
        others = [e for e in header.get("core:extensions", []) if e.get("name") not in ours]
        header["core:extensions"] = [*others, SPATIAL, _OURS]
        header.pop("core:collection", None)
        if not self._beside_dataset():
            header.pop("core:dataset", None)
            header.pop("core:trailing_bytes", None)
            header["core:metadata_only"] = True
        return (
            json.dumps({"global": header}, indent=2).removesuffix("\n}") + ',\n  "annotations": ['
        )

    def _beside_dataset(self) -> bool:
        """SigMF can point only at a dataset in the metadata's own folder."""
        name = self._metadata.get("global", {}).get("core:dataset")
        if not (name and self._path and (beside := self._path.with_name(name)).exists()):
            return False
        return beside.samefile(self._recording.files[-1])

    def _carries_on(self, block: Block) -> bool:
        last, rate = self._last, block.recorded.sample_rate
        if last is None or last.recorded != block.recorded:
            return False
        if rate and last.utc and block.utc:
            late_s = (block.utc - last.utc).total_seconds() - (block.start - last.start) / rate
            if abs(late_s) > _GAP_S:
                return False
        now = block.array, block.attitude, block.geolocation
        return now == (last.array, last.attitude, last.geolocation)

    def _capture(self, block: Block) -> Record:
        capture: Record = {"core:sample_start": block.start}
        if block.utc:
            capture["core:datetime"] = timestamp(block.utc)
        rate, frequency, real = block.recorded
        if real and not is_carrier(frequency, rate):  # a tone is not the centre of the recording
            frequency = None
        array = self._recording.array or block.array
        return self._described(capture, frequency, array, block.attitude, block.geolocation)

    def _amended(self, own: Record) -> Record:
        """One of the recording's own captures, with what the user gave in place of its values."""
        capture, array = dict(own), self._recording.array
        if not self._beside_dataset():
            capture.pop("core:header_bytes", None)
        if array is None and self._last and "spatial:element_geometry" not in own:
            array = self._last.array  # from a collection
        frequency = self._recording.frequency or own.get("core:frequency")
        return self._described(capture, frequency, array, None, self._station.geolocation)

    def _described(
        self,
        capture: Record,
        frequency: float | None,
        array: Array | None,
        attitude: Attitude | None,
        geolocation: tuple[float, float] | None,
    ) -> Record:
        if geolocation:
            capture["core:geolocation"] = {"type": "Point", "coordinates": geolocation[::-1]}
        if frequency:
            capture["core:frequency"] = frequency
        if array and array.table is None and (frequency or array.unit == "m"):
            points = dict(
                zip(self._recording.channels, element_geometry(array, frequency), strict=True)
            )
            capture["spatial:element_geometry"] = [
                points.get(at, {"unknown": True}) for at in range(self._recording.source.channels)
            ]
        heading_deg = self._station.heading_deg
        if attitude:
            heading_deg = attitude.heading_deg if heading_deg is None else heading_deg
            if attitude.pitch_deg:
                capture["spatial:aperture_bearing"] = {"elevation": attitude.pitch_deg}
            if attitude.roll_deg:
                capture["spatial:aperture_rotation"] = attitude.roll_deg
        if heading_deg is not None:
            capture["spatial:aperture_azimuth"] = heading_deg % 360
            if boresight := capture.get("spatial:aperture_bearing"):
                capture["spatial:aperture_bearing"] = boresight | {"azimuth": heading_deg % 360}
        return capture

    def _listed(self, entries: list[Record]) -> str:
        if not entries:
            return ""
        listed = self._comma + ",".join(f"\n    {json.dumps(entry)}" for entry in entries)
        self._comma = ","
        return listed

    def _annotation(self, record: Record, source: Record) -> Record:
        bearing = {
            "azimuth": _clockwise(source["azimuth_deg"]),
            "elevation": source["elevation_deg"],
            # An angle that was fixed has an error of zero in the result, but was not measured.
            "az_error": source["azimuth_std_deg"] or None,
            "el_error": source["elevation_std_deg"] or None,
        }
        comment = f"{record['method']}: {source['source_status']}; errors are standard deviations"
        for az, el in zip(source["alias_azimuth_deg"], source["alias_elevation_deg"], strict=True):
            comment += f"; ({_clockwise(az):.2f}, {el:z.2f}) fits equally"
        annotation = {
            "core:sample_start": record["start"],
            "core:sample_count": record["length"],
            "core:generator": "crossbearing",
            "core:comment": comment,
            "spatial:signal_bearing": {k: v for k, v in bearing.items() if v is not None},
        }
        bandwidth_hz = record.get("bandwidth_hz", self._bandwidth_hz)
        if bandwidth_hz and record["frequency_hz"]:
            annotation["core:freq_lower_edge"] = record["frequency_hz"] - bandwidth_hz / 2
            annotation["core:freq_upper_edge"] = record["frequency_hz"] + bandwidth_hz / 2
        for name in _OUR_FIELDS:
            if (value := source.get(name, record.get(name))) is not None:
                annotation[f"crossbearing:{name}"] = value
        return annotation


def _clockwise(azimuth_deg: float) -> float:
    """SigMF's azimuth, in [0, 360) from the boresight."""
    return -azimuth_deg % 360 % 360  # the first remainder can round up to 360
