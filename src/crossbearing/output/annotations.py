"""Results as SigMF metadata, with one annotation for each source in each block."""

import json
from collections import deque

from crossbearing.output.records import Record, Results
from crossbearing.output.text import Format
from crossbearing.recordings.sigmf_writer import SPATIAL

_UNDESCRIBED: Record = {
    "global": {"core:datatype": "cf32_le"},
    "captures": [{"core:sample_start": 0}],
}


class Annotations(Format):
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
        self._opening = opening.removesuffix("\n}") + ',\n  "annotations": ['
        self._comma = ""
        self._earlier = deque(metadata.get("annotations", []))
        self._bandwidth_hz = bandwidth_hz

    def text(self, results: Results) -> str:
        entries = []
        for record in results.records():
            while self._earlier and self._earlier[0].get("core:sample_start", 0) <= record["start"]:
                entries.append(self._earlier.popleft())
            entries += [self._annotation(record, source) for source in record["sources"]]
        return self._listed(entries)

    def ending(self) -> str:
        return self._listed(list(self._earlier)) + "\n  ]\n}\n"

    def _listed(self, entries: list[Record]) -> str:
        parts, self._opening = [self._opening], ""
        for entry in entries:
            parts.append(f"{self._comma}\n    {json.dumps(entry)}")
            self._comma = ","
        return "".join(parts)

    def _annotation(self, record: Record, source: Record) -> Record:
        bearing = {
            "azimuth": _clockwise(source["azimuth_deg"]),
            "elevation": source["elevation_deg"],
            "az_error": source["azimuth_std_deg"],
            "el_error": source["elevation_std_deg"],
        }
        comment = f"{record['method']}: {record['status']}; errors are standard deviations"
        for az, el in zip(source["alias_azimuth_deg"], source["alias_elevation_deg"], strict=True):
            comment += f"; ({_clockwise(az):.2f}, {el:z.2f}) fits equally"
        annotation = {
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


def _clockwise(azimuth_deg: float) -> float:
    """SigMF's azimuth, in [0, 360) from the boresight."""
    return -azimuth_deg % 360 % 360  # the first remainder can round up to 360
