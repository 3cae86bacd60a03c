"""Results as SigMF metadata, with one annotation for each source in each block."""

import json
from collections import deque
from typing import Any

from crossbearing.arrays.compass import Attitude, bearing_deg
from crossbearing.output.records import Record, Results
from crossbearing.recordings.sigmf_writer import SPATIAL

_UNDESCRIBED: Record = {
    "global": {"core:datatype": "cf32_le", "core:version": "1.2.0"},
    "captures": [{"core:sample_start": 0}],
}


class Annotations:
    """A copy of the recording's own `metadata`, if it has any, with the results added."""

    def __init__(self, metadata: Record | None, channels: int, bandwidth_hz: float | None) -> None:
        metadata = metadata or _UNDESCRIBED
        header = {"core:num_channels": channels, "core:version": "1.2.0"} | metadata["global"]
        header = {"spatial:num_elements": channels, "spatial:channel_index": 0} | header
        others = [e for e in header.get("core:extensions", []) if e.get("name") != SPATIAL["name"]]
        header["core:extensions"] = [*others, SPATIAL]
        if "core:dataset" not in header:
            header["core:metadata_only"] = True
        opening = json.dumps({"global": header, "captures": metadata.get("captures", [])}, indent=2)
        self._next = opening.removesuffix("\n}") + ',\n  "annotations": [\n    '
        self._earlier = deque(metadata.get("annotations", []))
        self._bandwidth_hz = bandwidth_hz
        self._began = False

    def text(self, results: Results) -> str:
        entries = []
        for record in results.records:
            while self._earlier and self._earlier[0].get("core:sample_start", 0) <= record["start"]:
                entries.append(self._earlier.popleft())
            entries += [self._annotation(record, source) for source in record["sources"]]
        return self._joined(entries)

    def ending(self) -> str:
        return (
            self._joined(list(self._earlier)) + ("" if self._began else self._next) + "\n  ]\n}\n"
        )

    def _joined(self, entries: list[Record]) -> str:
        if not entries:
            return ""
        before, self._next, self._began = self._next, ",\n    ", True
        return before + self._next.join(map(json.dumps, entries))

    def _annotation(self, record: Record, source: Record) -> Record:
        bearing = {  # SigMF's azimuth runs clockwise from the boresight
            "azimuth": float(bearing_deg(source["azimuth_deg"], 0, Attitude(0))),
            "elevation": source["elevation_deg"],
            "az_error": source["azimuth_std_deg"],
            "el_error": source["elevation_std_deg"],
        }
        comment = f"{record['method']}: {record['status']}; errors are standard deviations"
        if aliases := source["alias_azimuth_deg"]:
            clockwise = bearing_deg(aliases, 0, Attitude(0))
            pairs = zip(clockwise, source["alias_elevation_deg"], strict=True)
            comment += "; fits equally: " + " ".join(f"({az:.2f}, {el:.2f})" for az, el in pairs)
        annotation: dict[str, Any] = {
            "core:sample_start": record["start"],
            "core:sample_count": record["length"],
            "core:generator": "crossbearing",
            "core:comment": comment,
            "spatial:signal_bearing": {k: v for k, v in bearing.items() if v is not None},
        }
        if self._bandwidth_hz and record["frequency_hz"]:
            annotation["core:freq_lower_edge"] = record["frequency_hz"] - self._bandwidth_hz / 2
            annotation["core:freq_upper_edge"] = record["frequency_hz"] + self._bandwidth_hz / 2
        return annotation
