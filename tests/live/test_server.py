import json
import threading
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from live_records import seen, source

import crossbearing as cb
from crossbearing.live.board import Board
from crossbearing.live.server import serving


@pytest.fixture
def board():
    return Board("<b>Hill</b>")


@pytest.fixture
def port(board):
    with serving(board, "127.0.0.1", 0, ["Hill.example"]) as address:
        yield urlsplit(address).port


@pytest.fixture
def ask(port):
    def ask(path, method="GET", **headers):
        with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    return ask


def test_the_kraken_pages_follow_the_board_and_are_never_html(board, ask):
    board.add([seen(source(40))], 0.1)
    board.add([seen()], 0.1)  # a silence leaves the last bearing, with its time
    line = ask("/DOA_value.html")
    assert line.text.startswith("1700000000500, 320.0, ")
    assert line.headers["Content-Type"].startswith("text/plain")
    assert line.headers["X-Content-Type-Options"] == "nosniff"
    assert "&lt;b&gt;Hill" in ask("/doa.xml").text and "<DOA>40.0<" in ask("/doa.xml").text


def test_the_state_waits_for_news(board, ask, monkeypatch):
    monkeypatch.setattr("crossbearing.live.server._HEARTBEAT_S", 60)
    first = json.loads(ask("/state").text)
    threading.Timer(0.1, board.add, [[seen(source(40))], 0.1]).start()
    later = json.loads(ask(f"/state?run={first['run']}&after={first['version']}").text)
    assert (first["state"], later["state"]) == ("waiting", "live")
    for query in (f"run=earlier&after={later['version']}", f"run={first['run']}&after=²"):
        assert json.loads(ask("/state?" + query.replace("²", "%C2%B2")).text)["points"]


@pytest.mark.parametrize("path", ["/", "/state", "/doa.xml", "/DOA_value.html"])
def test_every_page_is_guarded_and_takes_no_commands(ask, path):
    assert ask(path).status == ask(path, Host="hill.example").status == 200
    assert ask(path, Host="other.example").status == 403
    assert ask(path, Origin="http://other.example").status == 403
    assert {ask(path, method).status for method in ("POST", "PUT", "DELETE")} == {405}


def test_no_other_file_is_served(ask, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.html").write_text("private")
    for path in ("/notes.html", f"/{tmp_path}/notes.html", "/../server.py", "/%2e%2e/server.py"):
        assert ask(path).status == 404


def test_a_malformed_request_is_refused_quietly(ask, caplog):
    assert ask("/", **{"Content-Length": "many"}).status == 400
    assert ask("/").status == 200 and not caplog.records


def test_a_port_that_is_taken_gets_one_line(board, port):
    with pytest.raises(cb.InputError, match="already in use"), serving(board, "127.0.0.1", port):
        pass
