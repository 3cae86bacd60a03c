import numpy as np
import pytest
import soundfile
from receiver_servers import counted_frame, waves

import crossbearing as cb
from crossbearing.recordings.replay import replayed


class Time:
    """Stands in for the `time` module."""

    now = 100.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def played(monkeypatch):
    """The blocks of a file, and when each came if the reader works for `work_s` on each."""
    monkeypatch.setattr("crossbearing.recordings.replay.time", clock := Time())

    def played(path, work_s=(0.01,) * 9):
        blocks, times = [], []
        for block, seconds in zip(replayed(cb.open_recording(path)).blocks(), work_s, strict=False):
            blocks.append(block)
            times.append(clock.now - 100)
            clock.sleep(seconds)
        return blocks, pytest.approx(times)

    return played


def test_sound_comes_as_a_stream_with_the_files_samples(played, tmp_path):
    x = np.random.default_rng(0).uniform(-1, 1, (40_000, 2)).astype("f4")
    soundfile.write(tmp_path / "a.wav", x, 8000, "FLOAT")
    blocks, times = played(tmp_path / "a.wav")
    assert times == [2, 4, 5]
    np.testing.assert_array_equal(np.hstack([block.samples for block in blocks]), x.T)


def test_frames_keep_their_gaps_and_a_long_delay_is_not_made_up_for(played, tmp_path):
    frames = [counted_frame(waves(0), index) for index in (0, 1, 1000, 1001)]
    (tmp_path / "a.iq").write_bytes(b"".join(frames))
    assert played(tmp_path / "a.iq", [0, 0, 20, 0])[1] == [0.001, 0.002, 1.001, 21.002]


def test_blocks_without_a_rate_come_at_ten_a_second(played, tmp_path):
    np.save(tmp_path / "a.npy", np.ones((3, 4, 50), complex))
    assert played(tmp_path / "a.npy")[1] == [0.1, 0.2, 0.3]
