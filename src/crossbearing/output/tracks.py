"""The fields that ``--track`` adds to each source."""

import numpy as np

from crossbearing.output.records import Columns, Results
from crossbearing.recordings.recording import Block
from crossbearing.tracking.filters import wrapped
from crossbearing.tracking.tracker import Tracker

_READ = ("azimuth_deg", "bearing_deg", "azimuth_std_deg", "elevation_deg", "elevation_std_deg")
_ADDED = ("track", "track_azimuth_deg", "track_bearing_deg", "track_std_deg", "track_rate_deg_s")


class TrackFields:
    """Follows compass bearings where there are any, so that the station may turn."""

    def __init__(self) -> None:
        self._tracker = Tracker()
        self._by_compass = False
        self._file: tuple[str, str | None] | None = None
        self._file_began_s = self._ended_s = 0.0

    def added_to(self, results: Results) -> Results:
        blocks, sources = results.of_block, len(results.of_source["source"])
        read = np.array([results.of_source.get(name, [None] * sources) for name in _READ], float)
        added: Columns = {name: [] for name in _ADDED}
        bandwidths = blocks.get("bandwidth_hz", [0.0] * len(results.blocks))
        end = 0
        for block, count, bandwidth in zip(
            results.blocks, blocks["count"], bandwidths, strict=True
        ):
            end += count
            azimuth, bearing, std, elevation, elevation_std = read[:, end - count : end]
            if self._by_compass != (by_compass := block.attitude is not None):
                self._by_compass = by_compass
                self._tracker.end_all()
            time_s = self._middle_s(block)
            tracks = self._tracker.update(
                bearing if by_compass else azimuth,
                std,
                time_s,
                elevation_deg=elevation,
                elevation_std_deg=elevation_std,
                frequency_hz=block.frequency or 0.0,
                bandwidth_hz=bandwidth,
            )
            smoothed, unknown = tracks.azimuth_deg, [None] * count
            turned = azimuth + bearing - smoothed if by_compass else smoothed
            added["track"] += tracks.number.tolist()
            added["track_azimuth_deg"] += map(wrapped, turned.tolist())
            added["track_bearing_deg"] += (smoothed % 360 % 360).tolist() if by_compass else unknown
            added["track_std_deg"] += tracks.std_deg.tolist()
            added["track_rate_deg_s"] += unknown if time_s is None else tracks.rate_deg_s.tolist()
        if "bearing_deg" not in results.of_source:
            del added["track_bearing_deg"]
        return results.adding({}, added)

    def _middle_s(self, block: Block) -> float | None:
        """Files that have no clock are taken to follow one another."""
        if block.time_s is None:
            return None
        if self._file != (block.file, block.variable):
            self._file, self._file_began_s = (block.file, block.variable), self._ended_s
        began = block.utc.timestamp() if block.utc else self._file_began_s + block.time_s
        self._ended_s = began + (block.duration_s or 0.0)
        return (began + self._ended_s) / 2
