import signal
import warnings
from contextlib import closing
from itertools import islice
from typing import NamedTuple

import numpy as np
import pytest
from receiver_servers import ARRAY

import crossbearing as cb


class Received(NamedTuple):
    blocks: list
    warnings: str

    def check_bearings(self, *azimuth_deg):
        fits = [
            cb.estimate(block.samples, block.array, frequency=block.frequency, elevation_deg=0)
            for block in self.blocks
        ]
        assert [(fit.status, fit.count) for fit in fits] == [("ok", 1)] * len(azimuth_deg)
        np.testing.assert_allclose([fit.azimuth_deg[0] for fit in fits], azimuth_deg, atol=1)


@pytest.fixture
def receive(monkeypatch):
    """Read the first blocks from an address, with less patience than a user's run has."""
    for module in ("tcp", "heimdall", "zeromq"):
        monkeypatch.setattr(f"crossbearing.recordings.receivers.{module}.PATIENCE_S", 0.5)
    monkeypatch.setattr("crossbearing.recordings.receivers.link._RETRY_S", 0.02)

    def receive(address, count, length=None, each=lambda block: None, **options):
        signal.alarm(30)  # a receiver is waited for without end, and so a failure would hang
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            recording = cb.open_recording(address, cb.parse_array(ARRAY), **options)
            with closing(recording.blocks(length)) as blocks:
                found = [each(block) or block for block in islice(blocks, count)]
        signal.alarm(0)
        times = [block.time_s for block in found]
        assert times == sorted(set(times))
        return Received(found, "\n".join(str(warning.message) for warning in caught))

    before = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("too few blocks came"))
    yield receive
    signal.alarm(0)
    signal.signal(signal.SIGALRM, before)
