"""The page, for records that are given to it directly."""

from urllib.parse import urlsplit

import numpy as np
import pytest
from live_records import Clock, seen, source
from playwright.sync_api import expect

from crossbearing.live.board import Board
from crossbearing.live.server import serving

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
MARKUP = "<img src=x onerror=\"document.title='ran'\"><b>Hill"
BLUE, ORANGE = (0x1F, 0x77, 0xD0), (0xE0, 0x70, 0x0B)  # of the first two tracks
PIXELS = """canvas => [canvas.width, canvas.height,
    Array.from(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data,
        byte => String.fromCharCode(byte)).join("")]"""


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def board(clock):
    return Board(MARKUP, clock)


@pytest.fixture
def address(board):
    with serving(board, "127.0.0.1", 0) as address:
        yield address


def painted(page, canvas, colour=None):
    """Where a canvas has a colour, in pixels right of and up from its centre.

    Without a colour, where it has the spectrum's translucent grey.
    """
    width, height, data = page.locator(canvas).evaluate(PIXELS)
    pixels = np.frombuffer(data.encode("latin-1"), "u1").reshape(height, width, 4).astype(int)
    if colour:
        found = (np.abs(pixels[..., :3] - colour).max(-1) < 8) & (pixels[..., 3] > 150)
    else:
        found = (pixels[..., 3] == round(0.18 * 255)) & (pixels[..., 2] < 130)
    down, right = np.nonzero(found)
    assert len(down)
    return right + 0.5 - width / 2, height / 2 - down - 0.5


def clockwise_deg(right, up):
    return np.degrees(np.arctan2(right.mean(), up.mean())) % 360


@pytest.mark.parametrize(
    ("heading_deg", "shown", "dial_deg"),
    [
        (None, ["40.0° ± 2.0°", "−100.0° ± 2.0°"], 320),
        (200, ["160.0° ± 2.0°", "300.0° ± 2.0°"], 160),
    ],
)
def test_the_compass_the_table_and_the_history_agree(
    board, address, visit, heading_deg, shown, dial_deg
):
    page = visit(address)
    sources = source(40, track=0), source(-100, track=1)
    board.add([seen(*sources, heading_deg=heading_deg)], 0.1)
    expect(page.locator("td.angle")).to_have_text(shown)
    for colour, turn in ((BLUE, 0), (None, 0), (ORANGE, 140)):
        drawn = clockwise_deg(*painted(page, "#compass", colour))
        assert drawn == pytest.approx((dial_deg + turn) % 360, abs=3)
    first, second = (painted(page, "#history", colour)[1].mean() for colour in (BLUE, ORANGE))
    pixels = (280 - 32) / 360
    assert second - first == pytest.approx((140 if heading_deg else -140) * pixels, abs=2)


def test_a_source_in_doubt_is_marked_and_explained(board, address, visit):
    board.add([seen(source(10, std_deg=None, status="weak"))], 0.1)
    page = visit(address)
    expect(page.locator("td.doubtful")).to_have_text("weak")
    expect(page.locator("#meanings")).to_contain_text("no clearer than noise")


def test_it_says_when_data_stop_and_recovers_when_the_server_is_back(board, clock, visit):
    with serving(board, "127.0.0.1", 0) as address:
        page = visit(address)
        state = page.get_by_role("status")
        expect(state).to_have_text("Waiting for data")
        board.add([seen(source(40))], 0.1)
        expect(state).to_have_text("Live")
        clock.now = 7
        expect(state).to_have_text("No data for 7 s")
    expect(state).to_have_text("No connection to crossbearing")
    with serving(again := Board(None), "127.0.0.1", urlsplit(address).port):
        again.add([seen(source(-20))], 0.1)
        again.end()
        expect(state).to_have_text("The recording has ended")
        expect(page.locator("td.angle")).to_have_text(["−20.0° ± 2.0°"])


def test_names_with_markup_stay_text(board, address, visit):
    board.add([seen(source(40), file=f"{MARKUP}.iq")], 0.1)
    board.note(MARKUP)
    page = visit(address)
    expect(page.locator("#station, #file, #note")).to_have_text([MARKUP, f"{MARKUP}.iq", MARKUP])
    assert page.locator("img, b").count() == 0 and page.title() == MARKUP
    page.goto(f"{address}DOA_value.html")
    assert page.locator("img, b").count() == 0 and MARKUP in page.inner_text("body")


def test_on_a_phone_all_fits_and_a_tap_chooses_the_spectrum(board, address, visit):
    signals = [
        seen(source(azimuth, power=power, status=status), frequency_hz=hertz, bandwidth_hz=1e4)
        for azimuth, power, status, hertz in (
            (-170, 1, "ok", 1090e6),
            (90, 0.1, "unresolved", 2.4e9),
        )
    ]
    board.add(signals, 0.1)
    page = visit(address, **PHONE)
    expect(page.locator("#signals tr")).to_have_count(2)
    for box in ("html", ".scrolling"):
        assert page.locator(box).evaluate(
            "box => box.scrollWidth <= Math.min(box.clientWidth, 360)"
        )
    assert clockwise_deg(*painted(page, "#compass")) == pytest.approx(170, abs=3)
    page.locator("#signals tr").last.tap()
    assert clockwise_deg(*painted(page, "#compass")) == pytest.approx(270, abs=3)


def test_a_page_of_another_origin_gets_nothing(board, address, visit):
    board.add([seen(source(40))], 0.1)
    with serving(Board(None), "127.0.0.1", 0) as other:
        page = visit("about:blank").context.new_page()
        page.goto(f"{other}doa.xml")
        with page.expect_response(f"{address}state") as answer:
            page.evaluate("address => { location = address + 'state' }", address)
    assert answer.value.status == 403
