"""Records as the page and the Kraken tools are given them, written out in full."""

import numpy as np

from crossbearing.live.sighting import Sighting

END_UNIX_S = 1_700_000_000.5


def source(azimuth_deg, std_deg=1.0, power=0.01, status="ok", **more):
    fields = {"azimuth_deg": azimuth_deg, "azimuth_std_deg": std_deg, "elevation_deg": 0.0}
    return fields | {"power": power, "source_status": status, "alias_azimuth_deg": []} | more


def seen(*sources, heading_deg=None, **more):
    """Its spectrum falls by a fifth of a decibel a degree from the first source."""
    record = {"file": "a.iq", "block": 0, "time_s": 0.0, "utc": None, "frequency_hz": 433.92e6}
    record |= {"status": sources[0]["source_status"] if sources else "no-source"}
    if heading_deg is not None:
        record["heading_deg"] = heading_deg
        sources = [s | {"bearing_deg": (heading_deg - s["azimuth_deg"]) % 360} for s in sources]
    peak = sources[0]["azimuth_deg"] if sources else 0
    spectrum_db = -0.2 * np.abs((np.arange(360) - peak + 180) % 360 - 180)
    return Sighting(
        record | {"sources": list(sources)} | more, spectrum_db, "UCA", END_UNIX_S, 0.437
    )


class Clock:
    now = 0.0

    def __call__(self):
        return self.now
