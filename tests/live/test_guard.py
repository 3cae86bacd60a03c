"""Only headers are judged here. Nothing is connected to."""

import pytest

from crossbearing.live.guard import refusal

OWN = "192.0.2.7"  # an address that is reserved for examples


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "localhost:9000"},
        {"Host": "[::1]:8081", "Origin": "http://[::1]:8081", "Sec-Fetch-Site": "same-origin"},
        {"Host": f"{OWN}:8081", "Referer": f"http://{OWN}:8081/"},
        {"Host": "Hill.local.", "Sec-Fetch-Site": "none"},
    ],
)
def test_the_users_own_requests_are_answered(headers):
    assert refusal(headers, OWN, {"hill.local"}) is None


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({}, "another host"),
        ({"Host": "other.example:8081"}, "another host"),
        ({"Host": "192.0.2.8:8081"}, "another host"),
        ({"Host": "localhost.other.example"}, "another host"),
        ({"Host": "other.example@localhost"}, "another host"),
        ({"Host": "[::1"}, "malformed"),
        ({"Host": "localhost:8081", "Origin": "null"}, "another site"),
        ({"Host": "localhost:8081", "Origin": "http://localhost:3000"}, "another site"),
        ({"Host": OWN, "Referer": "https://other.example/"}, "another site"),
        ({"Host": "localhost", "Sec-Fetch-Site": "cross-site"}, "another site"),
        ({"Host": "localhost", "Sec-Fetch-Site": "same-site"}, "another site"),
    ],
)
def test_others_are_refused(headers, cause):
    assert cause in refusal(headers, OWN, {"hill.local"})
