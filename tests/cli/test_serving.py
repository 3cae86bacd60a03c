import json
from urllib.request import ProxyHandler, build_opener
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
from commands import page_of, running, told
from receiver_servers import ARRAY, STALL, counted_frame, receiver, waves
from typer import BadParameter

from crossbearing.cli.serving import endpoint


def fetch(address):
    with build_opener(ProxyHandler({})).open(address, timeout=10) as response:
        return response.read().decode()


def test_a_receivers_bearing_reaches_the_output_and_the_kraken_tools():
    frames = [counted_frame(waves(40, length=20_000), index) for index in (0, 1, 2, 5)]
    options = f"--array {ARRAY} --elevation 0 --heading 270 --position 51.5,-0.12 --station Hill"
    with (
        receiver("heimdall", [[*frames, STALL]]) as (address, _),
        running(f"estimate {address} {options} --format json --serve 0") as run,
    ):
        page = page_of(run)
        records = [json.loads(run.stdout.readline()) for _ in frames]
        line, xml = fetch(f"{page}DOA_value.html").split(", "), fromstring(fetch(f"{page}doa.xml"))
        note = json.loads(fetch(f"{page}state"))["note"]
    assert page.startswith("http://127.0.0.1:")
    bearings = [record["sources"][0]["bearing_deg"] for record in records]
    bearings += [270 + float(line[1]) - 360, 270 - float(xml.findtext("DOA"))]
    np.testing.assert_allclose(bearings, 230, atol=0.5)
    assert np.array(line[17:], float).argmax() == 40
    assert line[:1] + line[4:11] == [
        *("1700000000050", "433000000", "UCA", "8", "Hill", "51.5", "-0.12", "270.0")
    ]
    assert "lost: 2" in note
    assert run.returncode == 130
    assert run.err.endswith(f"warning: {address}: frames used: 4, lost: 2\n")


def test_a_replayed_scan_leaves_its_results_whole_and_its_page_up(tmp_path):
    tone = waves(-70, length=1, noise=0) * np.exp(0.2j * np.arange(120_000))
    (tmp_path / "a.iq").write_bytes(counted_frame(waves([], length=120_000) + tone, 0))
    line = f"scan --array {ARRAY} --elevation 0 --serve 0 -o"
    with running(line, tmp_path / "a.json", tmp_path / "a.iq") as run:
        page = page_of(run)
        told(run, "the recording has ended")
        state = json.loads(fetch(f"{page}state"))
        (record,) = map(json.loads, (tmp_path / "a.json").read_text().splitlines())
    (signal,) = state["signals"]
    assert (state["state"], state["file"], run.returncode) == ("ended", "a.iq", 0)
    assert signal["frequency_hz"] == record["frequency_hz"]
    assert signal["sources"][0]["dial_deg"] == pytest.approx(70, abs=0.5)
    assert np.argmax(signal["spectrum_db"]) == 290


@pytest.mark.parametrize(
    ("text", "meant"),
    [("8081", ("127.0.0.1", 8081)), ("0.0.0.0:80", ("0.0.0.0", 80)), ("[::1]:0", ("::1", 0))],
)
def test_only_a_host_that_is_named_opens_the_server_to_others(text, meant):
    assert endpoint(text) == meant


@pytest.mark.parametrize("text", [":8081", "65536", "a.wav", "http://localhost:8081", ""])
def test_what_is_no_port_is_refused(text):
    with pytest.raises(BadParameter):
        endpoint(text)


def test_a_command_that_must_read_to_the_end_refuses_a_receiver(command):
    with receiver("heimdall", [[]]) as (address, server):
        outcome = command(f"calibrate {address} --array {ARRAY} -o c.json")
    assert outcome.status == 1 and "recording that ends" in outcome.err and server.heard == []
