"""Only the text is parsed here. Nothing is connected to."""

from pathlib import Path

import pytest

import crossbearing as cb
from crossbearing.recordings.receivers.address import parse_address


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("heimdall://localhost", "heimdall://localhost:5000"),
        ("Heimdall2://127.0.0.1/", "heimdall2://127.0.0.1:8091"),
        (Path("zmq://[::1]:5001"), "zmq://[::1]:5001"),
        ("C:/recordings/a.wav", "None"),
        ("12:00:00.wav", "None"),
    ],
)
def test_addresses_and_file_names_are_told_apart(text, meant):
    assert str(parse_address(text)) == meant


@pytest.mark.parametrize(
    "text",
    [
        *("zmq://localhost", "tcp://localhost:5555", "zmq://*:5555", "heimdall://:5000"),
        *("heimdall://localhost:0", "heimdall://localhost:70000", "zmq://tcp://localhost:5555"),
        *("heimdall://a..b", "heimdall://localhost/frames"),
    ],
)
def test_a_malformed_address_gets_the_forms(text):
    with pytest.raises(cb.InputError, match="give heimdall://HOST:5000"):
        parse_address(text)


@pytest.mark.parametrize("text", ["heimdall://localhost:5001", "heimdall2://localhost:8092"])
def test_a_control_port_is_refused(text):
    with pytest.raises(cb.InputError, match="control port"):
        parse_address(text)
