import io

import numpy as np
import pytest
import soundfile
from recording_files import scene

import crossbearing as cb

X = scene(255).real[:3]


@pytest.fixture
def piped(monkeypatch):
    def piped(data, length=None, **options):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        return list(cb.open_recording("-", **options).blocks(length))

    return piped


def wav(subtype="PCM_16", kind="WAV", x=X, title=None):
    with soundfile.SoundFile(data := io.BytesIO(), "w", 8000, len(x), subtype, format=kind) as file:
        file.write(x.T)
        if title:
            file.title = title
    return data.getvalue()


@pytest.mark.parametrize("length", [None, 85])
@pytest.mark.parametrize("title", [None, "A title that is written after the samples"])
@pytest.mark.parametrize("kind", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_24", "FLOAT"])
@pytest.mark.filterwarnings("error")
def test_a_piped_file_gives_the_files_samples(piped, subtype, kind, title, length):
    data = wav(subtype, kind, title=title)
    blocks = piped(data, length)
    expected = soundfile.read(io.BytesIO(data), dtype="float32")[0].T
    np.testing.assert_array_equal(np.hstack([block.samples for block in blocks]), expected)
    assert blocks[0].sample_rate == 8000


@pytest.mark.parametrize("stated", [0, 600, 2**31 - 4096, 2**32 - 1])
def test_the_length_in_a_streams_header_is_not_believed(piped, stated):
    data = bytearray(wav())
    data[4:8] = data[40:44] = stated.to_bytes(4, "little")
    np.testing.assert_allclose(np.hstack([b.samples for b in piped(data, 5)]), X, atol=2**-14)


def test_pairs_of_channels_are_i_and_q(piped):
    x = scene()[:2]
    data = wav("FLOAT", x=np.array([x[0].real, x[0].imag, x[1].real, x[1].imag]))
    np.testing.assert_allclose(piped(data, iq=True)[0].samples, x, atol=1e-6)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (wav()[:30], "ends inside"),
        (wav()[:16] + b"\xff\xff\xff\x7f" + wav()[20:], "over 16 MiB"),
        (wav()[:22] + bytes(2) + wav()[24:], "damaged"),
        (wav("IMA_ADPCM", x=X[:2]), "compressed|damaged"),
    ],
    ids=["short", "absurd", "no channels", "compressed"],
)
def test_a_bad_header_is_refused(piped, data, cause):
    with pytest.raises(cb.InputError, match=cause):
        piped(data)
